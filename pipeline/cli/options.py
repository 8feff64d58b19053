"""Flags that several commands share, flags for settings, and what the shell offers for them."""

from collections.abc import Collection

import click
from click.shell_completion import CompletionItem

from pipeline.settings.options import Option, Options, flag

INPUTS = click.Argument(["inputs"], metavar="INPUT...", nargs=-1, required=True)
CONFIG = click.Option(
    ["--config"], metavar="FILE", help="A TOML file with these same names; flags win."
)
JSON = click.Option(["--json", "as_json"], is_flag=True, help="Print the summary as JSON.")
HTML = click.Option(
    ["--html"], metavar="FILE", help="Also write one self-contained page, with plots."
)
OVERWRITE = click.Option(
    ["--overwrite"], is_flag=True, help="Replace what this command wrote there before."
)

# What the shell offers on Tab, by a parameter's metavar.
_PLACES = {
    "FILE": "file",
    "INPUT": "file",
    "INPUT...": "file",
    "DIR": "dir",
    "RUN": "dir",
    "NEW": "dir",
}


def output(metavar: str = "DIR") -> click.Option:
    return click.Option(
        ["-o", "--output"], required=True, metavar=metavar, help="The folder to write, or s3://..."
    )


def flags(
    settings: type[Options], *, only: Collection[str] = (), without: Collection[str] = ()
) -> list[click.Option]:
    """A flag for each setting. One that is not given arrives as None, so a TOML file shows."""
    return [
        _click_option(option)
        for name, option in settings.declared().items()
        if name not in without and (not only or name in only)
    ]


def _click_option(option: Option) -> click.Option:
    names = [*filter(None, [option.short]), flag(option.name), option.name]
    if option.kind is bool:
        return click.Option(names, is_flag=True, default=None, help=option.help)
    defaults = option.default if option.repeatable else [option.default]
    shown = ", ".join(str(value).removesuffix(".0") for value in defaults if value is not None)
    return click.Option(
        names,
        type=click.Choice(option.choices) if option.choices else option.kind,
        multiple=option.repeatable,
        metavar=option.metavar or ("N" if option.kind is int else None),
        help=option.help + (f"  [default: {shown}]" if shown else ""),
    )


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
