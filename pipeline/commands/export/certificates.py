"""`export --format certificate`: a proof for each solved row, and the program that checks them."""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.commands.certifying import (
    CHECKER,
    SOLUTIONS,
    CertifySettings,
    certify,
    describe_uncertified,
)
from pipeline.errors import KnightshiftError, UsageError
from pipeline.inputs import Inputs, decode_rows
from pipeline.store.locations import Location
from pipeline.terminal import counted, notify
from solver.certificates import check

_CERTIFICATE_FILE = re.compile(r"row-(0|[1-9][0-9]*)\.json")
_FAULTS_NAMED = 10


def save_certificates(
    source: Inputs, folder: Location, settings: CertifySettings, progress: bool
) -> None:
    """Certificates that are there already are kept if they prove their rows."""
    if not source.own_lengths or len(source.places) > 1:
        raise UsageError(
            "--format certificate takes one run or dataset, under its own goal; "
            "`knightshift solve` makes a run of any boards"
        )
    checker, program = folder / CHECKER, Path(check.__file__).read_bytes()
    if checker.exists() and not checker.read_bytes().startswith(program.splitlines()[0]):
        raise UsageError(f"{folder} holds another {CHECKER}; name another folder")
    names = (_CERTIFICATE_FILE.fullmatch(child.base_name) for child in folder.children())
    stale = {int(name[1]): name[0] for name in names if name}
    for solutions in _solutions(source):  # which finds any fault before anything is written
        for row in solutions["row"].to_pylist():
            stale.pop(row, None)
    for name in stale.values():
        (folder / name).remove()
    checker.write_bytes(program)
    result = certify(_solutions(source), settings, progress, folder)
    if progress:
        notify(f"{folder} holds {counted(result.certified, 'certificate')} and {CHECKER}.")
    uncertified = list(describe_uncertified(result.uncertified))
    if result.wrong:
        named = map(str, result.wrong[:_FAULTS_NAMED])
        heading = f"found {counted(len(result.wrong), 'wrong solution')}"
        raise KnightshiftError("\n".join([heading, *named, *uncertified]))
    if uncertified:
        heading = f"{counted(len(result.uncertified), 'solved row')} got no certificate"
        advice = "With a higher --timeout, the same command tries just those again."
        raise UsageError("\n".join([heading, *uncertified, advice]))


def _solutions(source: Inputs) -> Iterator[pa.Table]:
    """A run's rows have their own numbers, which skip some while it is unfinished."""
    is_run, next_row = source.layouts[0].schema.names[0] == "row", 0
    for table in filter(len, source.batches()):
        decoded = decode_rows(source.goals.default, table)
        if goal := next((goal for goal in decoded.puzzles if goal.has_rules), None):
            raise UsageError(
                f"certificates are only for knights with no other rules, and the goal {goal.name} "
                "has some; `knightshift verify --optimal` checks its lengths by the exact table"
            )
        numbers = table["row"] if is_run else np.arange(next_row, next_row + len(table))
        columns = [numbers, table["length"], decoded.text, decoded.goal, table["moves"]]
        try:
            rows = pa.table(columns, SOLUTIONS.names).cast(SOLUTIONS)
        except pa.ArrowException:
            raise UsageError(f"{source.name}: row and length must be whole numbers") from None
        if not (np.diff(rows["row"], prepend=next_row - 1) > 0).all():
            raise UsageError(f"{source.name}: the rows are not in order, as those of one run are")
        next_row = rows["row"][-1].as_py() + 1
        solved = rows.filter(rows["length"].is_valid())
        yield solved.set_column(4, "moves", pc.fill_null(solved["moves"], ""))
