"""A command's flags and what it runs, and how its summary is printed."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple, Protocol

import click

from pipeline.cli.interrupts import resumable
from pipeline.cli.options import CONFIG, JSON, OVERWRITE
from pipeline.terminal import notify, print_json


class Definition(NamedTuple):
    run: Callable[..., None]
    parameters: list[click.Parameter]


class _Summary(Protocol):
    def as_dict(self) -> dict[str, Any]: ...


def print_summary(summary: _Summary, as_json: bool, html: str | None = None) -> None:
    if as_json:
        print_json(summary.as_dict())
    else:
        click.echo(summary)
    if html is not None:
        notify(f"Wrote {html}")


def prints_a_summary(
    command: Callable[..., _Summary],
    parameters: list[click.Parameter],
    check: Callable[[Any], None] | None = None,
) -> Definition:
    """`check` is given the summary once it is printed, and may fail the command."""

    def run(as_json: bool, **given: Any) -> None:
        summary = command(**given)
        print_summary(summary, as_json, given.get("html"))
        if check:
            check(summary)

    return Definition(run, [*parameters, JSON])


def writes_a_folder(
    command: Callable[..., _Summary],
    parameters: list[click.Parameter],
    check: Callable[[Any], None] | None = None,
) -> Definition:
    run = resumable()(partial(command, progress=True))
    return prints_a_summary(run, [*parameters, CONFIG, OVERWRITE], check)
