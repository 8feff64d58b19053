"""The flags and help of `bench` and `report`."""

from typing import Any

import click

import pipeline
from pipeline.cli.definition import Definition, print_summary, prints_a_summary
from pipeline.cli.interrupts import resumable
from pipeline.cli.options import CONFIG, HTML, INPUTS, JSON, OVERWRITE, flags, output
from pipeline.errors import KnightshiftError
from pipeline.settings.execution import StorageSettings
from pipeline.settings.search import Settings


def bench() -> Definition:
    """Compare heuristics and worker counts on the same boards. The same command again resumes.

    Each combination of --heuristic, --memory, --pruning and --workers is a case: an ordinary run.
    """
    from pipeline.commands.bench.agreement import Disagreement
    from pipeline.commands.bench.cases import BenchSettings, load_settings
    from pipeline.commands.bench.running import compare
    from pipeline.commands.report.benchmark import describe_benchmark
    from pipeline.commands.report.reports import page_location, publish
    from pipeline.commands.solve.summary import caveat
    from pipeline.store.outages import retry_timeout

    def run(
        inputs: tuple[str, ...], output: str, html: str | None, as_json: bool, **given: Any
    ) -> None:
        config, overwrite = given.pop("config"), given.pop("overwrite")
        varied, shared = load_settings(config, given)
        with retry_timeout(shared.storage_timeout):
            page = page_location(html, shared.s3_endpoint)  # a bad name must not show an hour later
            try:
                with resumable():
                    comparison = compare(inputs, output, varied, shared, overwrite, progress=True)
            except Disagreement as error:
                suspects = filter(None, map(caveat, varied.heuristic))
                raise KnightshiftError("\n".join([str(error), *suspects])) from None  # no resume
            print_summary(publish(describe_benchmark(comparison), page), as_json, html)
        if crashed := [each.case.name for each in comparison.measured if each.row["errors"]]:
            raise KnightshiftError(
                f"boards kept crashing a worker in {', '.join(crashed)}; see the rows with the "
                "status error there"
            )

    settings = [*flags(BenchSettings), *flags(Settings, without=BenchSettings.declared())]
    return Definition(run, [INPUTS, output(), *settings, CONFIG, OVERWRITE, HTML, JSON])


def report() -> Definition:
    """Summarise a run, a dataset, grades or a benchmark, finished or not."""
    folder = click.Argument(["folder"], metavar="DIR")
    return prints_a_summary(pipeline.report, [folder, HTML, *flags(StorageSettings)])
