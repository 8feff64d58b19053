"""The flags and help of the commands that make and solve boards."""

import sys
from pathlib import Path
from typing import IO, Any

import click

import pipeline
from pipeline.cli.definition import Definition, writes_a_folder
from pipeline.cli.options import INPUTS, JSON, flags, output
from pipeline.errors import KnightshiftError
from pipeline.settings.search import RetrySettings, Settings, SolveSettings
from pipeline.terminal import counted


def solve() -> Definition:
    """Solve every board of the inputs, on Ray. The same command again resumes.

    An INPUT is a file, a folder or a pattern, on a disk or at s3://.
    """
    parameters = [INPUTS, output("RUN"), *flags(SolveSettings)]
    return writes_a_folder(pipeline.solve, parameters, _fail_for_crashes)


def retry() -> Definition:
    """Go on with what RUN left open: in place, or with -o in a full new run.

    Rows that are timeout, node_limit, too_long, error or missing are searched from their
    bounds, under the options given here and the defaults for the rest. No solution is lost.
    """
    settings = flags(RetrySettings, without=["board_column", "goal_column"])
    new = click.Option(["-o", "--output"], metavar="NEW", help="A new run, leaving RUN as it is.")
    parameters = [click.Argument(["run"]), new, *settings]
    return writes_a_folder(pipeline.retry, parameters, _fail_for_crashes)


def generate() -> Definition:
    """Write uniform random boards, or every board of a small puzzle, as Parquet parts."""
    from pipeline.commands.generate import GenerateSettings

    return writes_a_folder(pipeline.generate, [output(), *flags(GenerateSettings)])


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


def _fail_for_crashes(run: Any) -> None:
    if errors := run.statuses["error"]:
        raise KnightshiftError(
            f"{counted(errors, 'board')} kept crashing a worker; see the rows with the status "
            f"error. To try again: {run.retry_command}"
        )
