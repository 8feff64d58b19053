"""Why a reply gives no answer."""


class Unreadable(ValueError):
    """The message names the cause."""


class CutOff(Unreadable):
    """The model did not finish, so nothing that it wrote is its answer."""


class SeveralAnswers(Unreadable):
    def __init__(self) -> None:
        super().__init__("it is a list that may be several answers, which --samples grades apart")
