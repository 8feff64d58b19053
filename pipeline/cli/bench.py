from typing import Any

import click

from pipeline.cli import options
from pipeline.cli.report import html_option, print_report
from pipeline.commands.bench import bench
from pipeline.commands.bench.agreement import Disagreement
from pipeline.commands.bench.grid import Grid, load_settings
from pipeline.commands.report.reports import page_location
from pipeline.errors import KnightshiftError
from pipeline.settings.search import Settings


@click.command()
@click.argument("inputs", metavar="INPUT...", nargs=-1, required=True)
@options.output_option()
@options.settings_options(Grid)
@options.settings_options(Settings, without=Grid.declared())
@options.config_option
@options.overwrite_option
@html_option
@options.json_option
def command(
    inputs: tuple[str, ...], output: str, html: str | None, as_json: bool, **given: Any
) -> None:
    """Compare heuristics and worker counts on the same boards. The same command again resumes.

    Each combination of --heuristic, --memory, --pruning and --workers is a cell: an ordinary run.
    """
    _, shared = load_settings(given["config"], {"s3_endpoint": given["s3_endpoint"]})
    if html is not None:  # a bad name should not come to light an hour later
        page_location(html, shared.s3_endpoint)
    try:
        with options.resumable():
            summary = bench(inputs, output, progress=True, **given)
    except Disagreement as error:
        raise KnightshiftError(str(error)) from None  # without the advice to resume
    print_report(output, html, shared.s3_endpoint, as_json)
    if crashed := [cell["cell"] for cell in summary.cells if cell["errors"]]:
        raise KnightshiftError(
            f"boards kept crashing a worker in {', '.join(crashed)}; see the rows with the status "
            "error there"
        )
