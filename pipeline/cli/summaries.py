"""How commands end: with a summary, as text or as JSON."""

import shlex
from typing import Any, Protocol

import click

from pipeline.commands.solve.summary import RunSummary
from pipeline.errors import KnightshiftError
from pipeline.terminal import counted, print_json


class Summary(Protocol):
    def as_dict(self) -> dict[str, Any]: ...


def print_summary(summary: Summary, as_json: bool) -> None:
    if as_json:
        print_json(summary.as_dict())
    else:
        click.echo(summary)


def finish_run(summary: RunSummary, as_json: bool) -> None:
    print_summary(summary, as_json)
    if errors := summary.statuses["error"]:
        again = shlex.join(["knightshift", "retry", summary.output, "-o", f"{summary.output}-2"])
        raise KnightshiftError(
            f"{counted(errors, 'board')} kept crashing a worker; see the rows with the status "
            f"error. To try again: {again}"
        )
