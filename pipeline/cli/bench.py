from typing import Any

import click

from pipeline.cli import options
from pipeline.cli.report import html_option, print_report
from pipeline.commands.bench.agreement import Disagreement
from pipeline.commands.bench.cells import BenchSettings, load_settings
from pipeline.commands.bench.running import compare
from pipeline.commands.report.benchmark import describe_benchmark
from pipeline.commands.report.reports import page_location, publish
from pipeline.commands.solve.summary import caveat
from pipeline.errors import KnightshiftError
from pipeline.settings.search import Settings
from pipeline.store.outages import retry_timeout


@click.command()
@click.argument("inputs", metavar="INPUT...", nargs=-1, required=True)
@options.output_option()
@options.settings_options(BenchSettings)
@options.settings_options(Settings, without=BenchSettings.declared())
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
    config, overwrite = given.pop("config"), given.pop("overwrite")
    varied, shared = load_settings(config, given)
    with retry_timeout(shared.storage_timeout):
        page = page_location(html, shared.s3_endpoint)  # a bad name must not show an hour later
        try:
            with options.resumable():
                comparison = compare(inputs, output, varied, shared, overwrite, progress=True)
        except Disagreement as error:
            suspects = filter(None, map(caveat, varied.heuristic))
            raise KnightshiftError("\n".join([str(error), *suspects])) from None  # no resume
        print_report(publish(describe_benchmark(comparison), page), html, as_json)
    if crashed := [each.cell.name for each in comparison.measured if each.row["errors"]]:
        raise KnightshiftError(
            f"boards kept crashing a worker in {', '.join(crashed)}; see the rows with the status "
            "error there"
        )
