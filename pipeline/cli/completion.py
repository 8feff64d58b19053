"""What the shell offers on Tab. A parameter's metavar says what it takes."""

import click
from click.shell_completion import CompletionItem

_FILES, _FOLDERS = ("FILE", "INPUT..."), ("DIR", "RUN", "NEW", "FOLDER")


class _Goal(click.types.StringParamType):
    def shell_complete(
        self, ctx: click.Context, param: click.Parameter, incomplete: str
    ) -> list[CompletionItem]:
        from solver.board.puzzle import GOALS

        return [CompletionItem(name) for name in GOALS if name.startswith(incomplete.lower())]


class _Place(click.types.StringParamType):
    """Unlike click.Path, it checks nothing: the place may be a pattern, or on S3."""

    def __init__(self, kind: str) -> None:
        self._kind = kind

    def shell_complete(
        self, ctx: click.Context, param: click.Parameter, incomplete: str
    ) -> list[CompletionItem]:
        return [CompletionItem(incomplete, type=self._kind)]


def add_completions(command: click.Command) -> None:
    for parameter in command.params:
        takes = parameter.metavar or parameter.human_readable_name
        if parameter.type is click.STRING and takes == "GOAL":
            parameter.type = _Goal()
        elif parameter.type is click.STRING and takes in _FILES + _FOLDERS:
            parameter.type = _Place("file" if takes in _FILES else "dir")
