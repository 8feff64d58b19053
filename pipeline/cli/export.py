"""`knightshift export`."""

from typing import Any

import click

from pipeline.cli.options import settings_options
from pipeline.commands.export.exporting import FORMATS, export
from pipeline.settings.search import Settings


@click.command()
@click.argument("inputs", metavar="INPUT...", nargs=-1, required=True)
@click.option("--format", required=True, type=click.Choice(FORMATS, case_sensitive=False))
@click.option(
    "-o",
    "--output",
    metavar="FILE",
    help="Write here; for pddl, a folder.  [default: standard output]",
)
@settings_options(
    Settings, only=["goal", "board_column", "goal_column", "s3_endpoint", "storage_timeout"]
)
def command(inputs: tuple[str, ...], output: str | None, **given: Any) -> None:
    """Write boards, a run or a dataset as judge input, CSV, JSON Lines or PDDL.

    scoi and uva hold the boards alone; csv and jsonl hold every column; pddl is a planning
    problem for each row.
    """
    export(inputs, output, **given)
