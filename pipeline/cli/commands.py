"""Each command's flags and help. A function here imports its command only when it is called."""

import shlex
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import IO, Any, NamedTuple, Protocol

import click

import pipeline
from pipeline.cli.interrupts import resumable
from pipeline.cli.options import CONFIG, HTML, INPUTS, JSON, OVERWRITE, flags, output
from pipeline.errors import KnightshiftError, UsageError
from pipeline.settings.execution import StorageSettings
from pipeline.settings.search import RunSettings, Settings, SolveSettings
from pipeline.terminal import counted, notify, print_json


class Definition(NamedTuple):
    run: Callable[..., None]
    parameters: list[click.Parameter]


def solve() -> Definition:
    """Solve every board of the inputs, on Ray. The same command again resumes.

    An INPUT is a file, a folder or a pattern, on a disk or at s3://.
    """
    parameters = [INPUTS, output("RUN"), *flags(SolveSettings)]
    return _writes_a_folder(pipeline.solve, parameters, _fail_for_crashes)


def retry() -> Definition:
    """Make a full new run from RUN, searching only what it left open.

    Rows that are timeout, node_limit, too_long, error or missing are searched from their
    bounds, under the options given here and the defaults for the rest. No solution is lost.
    Other rows are copied.
    """
    settings = flags(RunSettings, without=["board_column", "goal_column"])
    parameters = [click.Argument(["run"]), output("NEW"), *settings]
    return _writes_a_folder(pipeline.retry, parameters, _fail_for_crashes)


def verify() -> Definition:
    """Check a run without the search code: rows complete, every solution replayed.

    RUN may also be a dataset, or a folder that generate wrote. The exit code is 1 for any fault,
    and 2 if a row could not be checked.
    """
    from pipeline.commands.certifying import CertifySettings

    folder = click.Argument(["folder"], metavar="RUN")
    optimal = click.Option(
        ["--optimal"],
        is_flag=True,
        help="Also check that lengths are shortest: by the exact table, or else by certificates.",
    )
    run = partial(pipeline.verify, progress=True)
    return _prints_a_summary(run, [folder, optimal, *flags(CertifySettings)], _fail_for_faults)


def generate() -> Definition:
    """Write uniform random boards, or every board of a small puzzle, as Parquet parts."""
    from pipeline.commands.generate import GenerateSettings

    return _writes_a_folder(pipeline.generate, [output(), *flags(GenerateSettings)])


def dataset() -> Definition:
    """Write boards at each optimal length, with proven labels, splits and a dataset card."""
    from pipeline.commands.dataset.settings import DatasetSettings

    return _writes_a_folder(pipeline.dataset, [output(), *flags(DatasetSettings)])


def grade() -> Definition:
    """Judge someone else's solutions, and sum them up by optimal length.

    Each is optimal, suboptimal, incomplete, illegal, unparsable or missing, and has a score from
    0 to 1. Wrong answers are no failure: the exit code is 0. The same command again resumes.
    """
    from pipeline.commands.grade.settings import NOT_FOR_GRADING, OF_ANSWERS, GradeSettings

    of_answers = flags(GradeSettings, only=OF_ANSWERS)
    others = flags(GradeSettings, without=[*NOT_FOR_GRADING, *OF_ANSWERS])
    return _writes_a_folder(pipeline.grade, [INPUTS, *of_answers, output(), *others])


def export() -> Definition:
    """Write boards, a run or a dataset as judge input, CSV, JSON Lines, PDDL or certificates.

    scoi and uva hold the boards alone; csv and jsonl hold every column; pddl is a planning
    problem for each row; certificate is a proof for each solved row that no solution is shorter.
    """
    from pipeline.commands.certifying import CertifySettings
    from pipeline.commands.export.exporting import FORMATS

    form = click.Option(
        ["--format"], required=True, type=click.Choice(FORMATS, case_sensitive=False)
    )
    file = click.Option(
        ["-o", "--output"],
        metavar="FILE",
        help="Write here; for pddl and certificate, a folder.  [default: standard output]",
    )
    columns = flags(Settings, only=["goal", "board_column", "goal_column"])
    run = partial(pipeline.export, progress=True)
    return Definition(run, [INPUTS, form, file, *columns, *flags(CertifySettings)])


def census() -> Definition:
    """Count the boards at each optimal length, and list the hardest."""
    from pipeline.commands.census import CensusSettings

    return _prints_a_summary(pipeline.census, [*flags(CensusSettings), CONFIG])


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
            _print(publish(describe_benchmark(comparison), page), as_json, html)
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
    return _prints_a_summary(pipeline.report, [folder, HTML, *flags(StorageSettings)])


def show() -> Definition:
    """Solve one board and draw its moves.

    BOARD is in any accepted spelling, such as 10110/01*11/10111/01001/00000. Put it in quotes.
    """
    from pipeline.commands.show import DEFAULT_LIMIT, show

    settings = flags(Settings, only=["goal", "timeout", "max_length", "max_nodes", "memory"])
    svg = click.Option(
        ["--svg"],
        type=click.Path(dir_okay=False, path_type=Path),
        help="Also write the solution to this file, as an animated picture.",
    )
    every = click.Option(
        ["--all", "every"], is_flag=True, help="List the optimal solutions, and count them."
    )
    limit = click.Option(
        ["--limit"],
        type=click.IntRange(0, sys.maxsize),
        metavar="N",
        help=f"With --all, list at most so many.  [default: {DEFAULT_LIMIT}]",
    )
    return Definition(show, [click.Argument(["board"]), *settings, every, limit, svg, JSON])


def judge() -> Definition:
    """Answer a contest problem, from FILE or standard input to standard output.

    scoi is SCOI2005 Knight's Spirit: the length if it is at most 15, else -1. uva is UVa 10422
    and Kattis knightsfen, with a cap of 10 moves. The input is a count, then five rows a board.
    """
    from pipeline.commands.judge import judge
    from pipeline.inputs.contests import CONTESTS

    def run(problem: str, file: IO[bytes]) -> None:
        name = getattr(file, "name", "<stdin>")
        answers = judge(CONTESTS[problem], file, "standard input" if name == "<stdin>" else name)
        sys.stdout.writelines(f"{answer}\n" for answer in answers)

    problem = click.Argument(["problem"], type=click.Choice(list(CONTESTS), case_sensitive=False))
    return Definition(run, [problem, click.Argument(["file"], type=click.File("rb"), default="-")])


class _Summary(Protocol):
    def as_dict(self) -> dict[str, Any]: ...


def _print(summary: _Summary, as_json: bool, html: str | None = None) -> None:
    if as_json:
        print_json(summary.as_dict())
    else:
        click.echo(summary)
    if html is not None:
        notify(f"Wrote {html}")


def _prints_a_summary(
    command: Callable[..., _Summary],
    parameters: list[click.Parameter],
    check: Callable[[Any], None] | None = None,
) -> Definition:
    """`check` is given the summary once it is printed, and may fail the command."""

    def run(as_json: bool, **given: Any) -> None:
        summary = command(**given)
        _print(summary, as_json, given.get("html"))
        if check:
            check(summary)

    return Definition(run, [*parameters, JSON])


def _writes_a_folder(
    command: Callable[..., _Summary],
    parameters: list[click.Parameter],
    check: Callable[[Any], None] | None = None,
) -> Definition:
    run = resumable()(partial(command, progress=True))
    return _prints_a_summary(run, [*parameters, CONFIG, OVERWRITE], check)


def _fail_for_faults(result: Any) -> None:
    if result.faults:
        first = result.faults[0]
        raise KnightshiftError(f"{counted(result.fault_count, 'fault')}; the first: {first}")
    if result.uncertified:
        raise UsageError(f"{counted(len(result.uncertified), 'row')} could not be checked")


def _fail_for_crashes(run: Any) -> None:
    if errors := run.statuses["error"]:
        again = shlex.join(["knightshift", "retry", run.output, "-o", f"{run.output}-2"])
        raise KnightshiftError(
            f"{counted(errors, 'board')} kept crashing a worker; see the rows with the status "
            f"error. To try again: {again}"
        )
