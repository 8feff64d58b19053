"""What the shell offers on Tab. A parameter's metavar says what it takes."""

import click
from click.shell_completion import CompletionItem

_PLACES = {
    "FILE": "file",
    "INPUT": "file",
    "INPUT...": "file",
    "DIR": "dir",
    "RUN": "dir",
    "NEW": "dir",
}


class _Text(click.types.StringParamType):
    """Unlike click.Path and click.Choice it checks nothing, since other values are valid too."""

    def __init__(self, takes: str) -> None:
        self._takes = takes

    def shell_complete(
        self, ctx: click.Context, param: click.Parameter, incomplete: str
    ) -> list[CompletionItem]:
        from solver.board.puzzle import GOALS
        from solver.settings import HEURISTIC_NAMES

        if self._takes in _PLACES:
            return [CompletionItem(incomplete, type=_PLACES[self._takes])]
        names = {"GOAL": tuple(GOALS), "HEURISTIC": HEURISTIC_NAMES}.get(self._takes, ())
        return [CompletionItem(name) for name in names if name.startswith(incomplete)]


def add_completions(command: click.Command) -> None:
    for parameter in command.params:
        if parameter.type is click.STRING:
            parameter.type = _Text(parameter.metavar or parameter.human_readable_name)
