from typing import Any

import click

from pipeline.cli import options
from pipeline.cli.summaries import finish_run
from pipeline.commands.solve.running import retry
from pipeline.settings.search import Settings


@click.command()
@click.argument("run")
@options.output_option("NEW")
@options.settings_options(Settings, without=["board_column", "goal_column"])
@options.config_option
@options.overwrite_option
@options.json_option
def command(run: str, output: str, as_json: bool, **given: Any) -> None:
    """Make a full new run from RUN, searching only what it left open.

    Rows that are timeout, node_limit, too_long, error or missing are searched from their
    bounds, under the options given here and the defaults for the rest. No solution is lost.
    Other rows are copied.
    """
    with options.resumable():
        summary = retry(run, output, progress=True, **given)
    finish_run(summary, as_json)
