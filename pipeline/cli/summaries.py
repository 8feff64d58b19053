"""How `solve` and `retry` end."""

import shlex

import click

from pipeline.errors import KnightshiftError
from pipeline.runs.summary import RunSummary
from pipeline.terminal import counted, print_json


def finish_run(summary: RunSummary, as_json: bool) -> None:
    if as_json:
        print_json(summary.as_dict())
    else:
        click.echo(summary)
    if errors := summary.statuses["error"]:
        again = shlex.join(["knightshift", "retry", summary.output, "-o", f"{summary.output}-2"])
        raise KnightshiftError(
            f"{counted(errors, 'board')} kept crashing a worker; see the rows with the status "
            f"error. To try again: {again}"
        )
