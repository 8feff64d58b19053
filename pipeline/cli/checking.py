"""The flags and help of `verify` and `export`."""

from functools import partial
from typing import Any

import click

import pipeline
from pipeline.cli.definition import Definition, prints_a_summary
from pipeline.cli.options import INPUTS, flags
from pipeline.errors import KnightshiftError, UsageError
from pipeline.settings.search import Settings
from pipeline.terminal import counted


def verify() -> Definition:
    """Check a run without the search code: rows complete, every solution replayed.

    RUN may also be a dataset, or a folder that generate wrote. The exit code is 1 for any fault,
    and 2 if a row could not be checked.
    """
    from pipeline.checking.certifying import CertifySettings

    folder = click.Argument(["folder"], metavar="RUN")
    optimal = click.Option(
        ["--optimal"],
        is_flag=True,
        help="Also check every length, lower bound and unsolvable board: by a table, or a proof.",
    )
    run = partial(pipeline.verify, progress=True)
    return prints_a_summary(run, [folder, optimal, *flags(CertifySettings)], _fail_for_faults)


def export() -> Definition:
    """Write boards, a run or a dataset as judge input, CSV, JSON Lines, PDDL or certificates.

    scoi and uva hold the boards alone; csv and jsonl hold every column; pddl is a planning
    problem for each row; certificate is a proof for each solved row that no solution is shorter.
    A benchmark becomes csv or jsonl, with a row for each case and board.
    """
    from pipeline.checking.certifying import CertifySettings
    from pipeline.commands.export.exporting import FORMATS

    form = click.Option(
        ["--format"], required=True, type=click.Choice(FORMATS, case_sensitive=False)
    )
    file = click.Option(
        ["-o", "--output"],
        metavar="FILE",
        help="Write here; for pddl and certificate, a folder.  [default: standard output]",
    )
    overwrite = click.Option(
        ["--overwrite"],
        is_flag=True,
        help="In a folder, replace the files of another export, and any others of their names.",
    )
    columns = flags(Settings, only=["goal", "board_column", "goal_column"])
    run = partial(pipeline.export, progress=True)
    return Definition(run, [INPUTS, form, file, overwrite, *columns, *flags(CertifySettings)])


def _fail_for_faults(result: Any) -> None:
    if result.faults:
        first = result.faults[0]
        raise KnightshiftError(f"{counted(result.fault_count, 'fault')}; the first: {first}")
    if result.uncertified:
        raise UsageError(f"{counted(len(result.uncertified), 'row')} could not be checked")
