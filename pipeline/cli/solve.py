from typing import Any

import click

from pipeline.cli import options
from pipeline.cli.summaries import finish_run
from pipeline.commands.solve.running import solve
from pipeline.settings.search import SolveSettings


@click.command()
@click.argument("inputs", metavar="INPUT...", nargs=-1, required=True)
@options.output_option("RUN")
@options.settings_options(SolveSettings)
@options.config_option
@options.overwrite_option
@options.json_option
def command(inputs: tuple[str, ...], output: str, as_json: bool, **given: Any) -> None:
    """Solve every board of the inputs, on Ray. The same command again resumes.

    An INPUT is a file, a folder or a pattern, on a disk or at s3://.
    """
    with options.resumable():
        summary = solve(inputs, output, progress=True, **given)
    finish_run(summary, as_json)
