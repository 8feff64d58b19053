"""The flags and help of `bench` and `report`."""

from typing import Any

import click

import pipeline
from pipeline.cli.definition import Definition, prints_a_summary
from pipeline.cli.interrupts import resumable
from pipeline.cli.options import CONFIG, HTML, INPUTS, OVERWRITE, flags, output
from pipeline.errors import KnightshiftError
from pipeline.settings.execution import StorageSettings
from pipeline.settings.search import Settings


def bench() -> Definition:
    """Compare heuristics and worker counts on the same boards. The same command again resumes.

    Each combination of --heuristic, --memory, --pruning and --workers is a case: an ordinary run.
    """
    from pipeline.commands.bench import bench_and_report
    from pipeline.measures.benchmark.agreement import Disagreement
    from pipeline.measures.benchmark.cases import BenchSettings

    def run(**given: Any) -> Any:
        try:
            with resumable():
                return bench_and_report(**given)
        except Disagreement as error:
            raise KnightshiftError(str(error)) from None  # without the advice to resume

    settings = [*flags(BenchSettings), *flags(Settings, without=BenchSettings.declared())]
    parameters = [INPUTS, output(), *settings, CONFIG, OVERWRITE, HTML]
    return prints_a_summary(run, parameters, _fail_for_crashes)


def report() -> Definition:
    """Summarise a run, a dataset, grades or a benchmark, finished or not."""
    folder = click.Argument(["folder"], metavar="DIR")
    figures = click.Option(
        ["--figures"], metavar="DIR", help="Also write each chart as PDF, and its numbers as CSV."
    )
    overwrite = click.Option(
        ["--overwrite"], is_flag=True, help="With --figures, replace other files of those names."
    )
    parameters = [folder, HTML, figures, overwrite, *flags(StorageSettings)]
    return prints_a_summary(pipeline.report, parameters)


def _fail_for_crashes(report: Any) -> None:
    if crashed := [case["cell"] for case in report.as_dict()["cells"] if case["errors"]]:
        raise KnightshiftError(
            f"boards kept crashing a worker in {', '.join(crashed)}; see the rows with the "
            "status error there"
        )
