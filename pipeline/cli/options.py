"""Flags that several commands share."""

import shlex
import sys
from collections.abc import Collection, Iterator
from contextlib import contextmanager

import click

from pipeline.cli import interrupts
from pipeline.errors import KnightshiftError, ShortOfMemory, UsageError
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


@contextmanager
def resumable() -> Iterator[None]:
    """If the work stops half-way, the message ends with the command that goes on with it."""
    interrupts.last_words[:] = [_how_to_resume(has_begun=True)]
    try:
        yield
    except (KeyboardInterrupt, KnightshiftError, OSError) as stop:
        if not isinstance(stop, UsageError | ShortOfMemory):
            stop.add_note(_how_to_resume(has_begun=getattr(stop, "work_has_begun", False)))
        raise


def _how_to_resume(has_begun: bool) -> str:
    # Until the old output is gone, --overwrite is still needed; after that it would do harm.
    arguments = [word for word in sys.argv[1:] if not (has_begun and word == "--overwrite")]
    return f"Finished work is kept. To resume: {shlex.join(['knightshift', *arguments])}"
