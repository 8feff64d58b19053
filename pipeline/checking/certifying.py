"""Makes a certificate for each solution and checks it, for `verify --optimal` and `export`."""

import math
import re
import socket
import time
from collections import defaultdict
from collections.abc import Generator, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from pipeline.errors import Fault, KnightshiftError, UsageError
from pipeline.execution.job import FrameSource, GiveUp, Job, Output
from pipeline.execution.runtime import Runtime
from pipeline.inputs.inspection import Inputs
from pipeline.settings.execution import ExecutionSettings
from pipeline.settings.options import option
from pipeline.store.locations import Location
from pipeline.store.parquet import gathered
from pipeline.terminal import counted, notify
from solver.certificates import CertificateMaker, NoProof, WrongSolution, check, warm_up

_CHECKER = "check.py"
SOLUTIONS = pa.schema(
    {"row": pa.int64(), "length": pa.int32()}
    | dict.fromkeys(["board", "goal", "moves"], pa.string())
)

_ROWS_AT_ONCE = 100_000  # so that a run's size does not matter to memory
_REPORT_SECONDS = 0.2
_ROWS_NAMED = 100  # for one reason, in a message
_CERTIFICATE_FILE = re.compile(r"row-(0|[1-9][0-9]*)\.json")
_FAULTS_NAMED = 10


@dataclass(frozen=True, kw_only=True)
class CertifySettings(ExecutionSettings):
    timeout: float = option(
        60.0, "The time to look for one row's certificate; 0 is no limit.", metavar="SECONDS"
    )


@dataclass
class Certification:
    certified: int = 0
    wrong: list[Fault] = field(default_factory=list)  # solutions that are shown not to be optimal
    uncertified: list[Fault] = field(default_factory=list)  # of which nothing is known

    def add_failures(self, failures: pa.Table) -> None:
        """From the output of a job."""
        for each in failures.to_pylist():
            faults = self.wrong if each["is_wrong"] else self.uncertified
            faults.append(Fault(each["row"], each["message"]))


def certify(
    solutions: Iterable[pa.Table],
    settings: CertifySettings,
    progress: bool,
    folder: Location | None = None,
) -> Certification:
    """The tables are of SOLUTIONS. If `folder` is given, the certificates are kept there."""
    job, result = CertifyJob(settings.timeout or math.inf, folder), Certification()
    with Runtime(settings, progress=progress) as runtime:
        for rows in map(pa.concat_tables, gathered(filter(len, solutions), _ROWS_AT_ONCE)):
            failures = runtime.collect(job, FrameSource(rows))
            result.certified += len(rows) - len(failures)
            result.add_failures(failures)
    return result


def save_certificates(
    source: Inputs, folder: Location, settings: CertifySettings, progress: bool
) -> None:
    """`export --format certificate`. Those that are there are kept if they prove their rows."""
    if not source.own_lengths or len(source.places) > 1:
        raise UsageError(
            "--format certificate takes one run or dataset, under its own goal; "
            "`knightshift solve` makes a run of any boards"
        )
    if folder.is_file():
        raise UsageError(f"{folder} is a file; name a folder")
    checker, program = folder / _CHECKER, Path(check.__file__).read_bytes()
    if checker.exists() and not checker.read_bytes().startswith(program.splitlines()[0]):
        raise UsageError(f"{folder} holds another {_CHECKER}; name another folder")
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
        notify(f"{folder} holds {counted(result.certified, 'certificate')} and {_CHECKER}.")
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
        decoded = source.decode(table)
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
        yield solved.set_column(4, "moves", solved["moves"].fill_null(""))


def describe_uncertified(uncertified: Sequence[Fault]) -> Iterator[str]:
    """A line for each reason, with its rows."""
    by_reason = defaultdict(list)
    for row, message in uncertified:
        by_reason[message].append(str(row))
    for message, rows in by_reason.items():
        more = f" and {len(rows) - _ROWS_NAMED:,} more" * (len(rows) > _ROWS_NAMED)
        named = f"row{'s' * (len(rows) > 1)} {', '.join(rows[:_ROWS_NAMED])}{more}"
        yield f"Not certified, as {message}: {named}."


class CertifyJob(Job):
    """Its output is the rows that fail."""

    schema = pa.schema({"row": pa.int64(), "is_wrong": pa.bool_(), "message": pa.string()})
    memory = 256

    def __init__(self, timeout: float, folder: Location | None) -> None:
        self._timeout, self._folder = timeout, folder

    def prepare(self) -> None:
        if self._folder and not (self._folder / _CHECKER).exists():
            raise KnightshiftError(
                f"the worker on {socket.gethostname()} cannot see {self._folder}. Name a folder "
                "that every node mounts at the same path, or one on s3://."
            )
        warm_up()

    def work(self, rows: pa.Table, first: int, start_until: float) -> Iterator[Output]:
        for at in range(len(rows)):
            if at and time.monotonic() > start_until:
                return
            [solution] = rows[at : at + 1].to_pylist()
            try:
                yield from self._certify(solution)
            except (WrongSolution, NoProof) as error:
                yield Output(1, self._failed(solution, isinstance(error, WrongSolution), error))
            else:
                yield Output(1)

    def give_up(self, rows: pa.Table, first: int, reason: GiveUp) -> pa.Table:
        return pa.concat_tables(
            self._failed(row, False, reason.message) for row in rows.to_pylist()
        )

    def _certify(self, solution: dict[str, Any]) -> Iterator[Output]:
        row, length, board, goal, moves = solution.values()
        if length != len(moves.split()):
            raise WrongSolution(f"length is {length}, but there are {len(moves.split())} moves")
        file = self._folder and self._folder / f"row-{row}.json"
        if file and file.exists():  # from an earlier export, which may have been of another run
            if _proves(file.read_bytes(), board, goal, moves):
                return
            file.remove()
        certificate = yield from self._made(CertificateMaker(board, goal, moves))
        if not _proves(certificate, board, goal, moves):
            raise NoProof("the checker refused the proof that was found")
        if file:
            file.write_bytes(certificate, make_parents=False)

    def _made(self, maker: CertificateMaker) -> Generator[Output, None, bytes]:
        deadline = time.monotonic() + self._timeout
        while not (made := maker.advance(min(_REPORT_SECONDS, deadline - time.monotonic()))):
            if time.monotonic() > deadline:
                raise NoProof(f"no proof was found within the --timeout of {self._timeout:g} s")
            yield Output(0)
        return made

    def _failed(self, solution: dict[str, Any], is_wrong: bool, reason: object) -> pa.Table:
        return pa.table([[solution["row"]], [is_wrong], [str(reason)]], schema=self.schema)


def _proves(certificate: bytes, board: str, goal: str, moves: str) -> bool:
    try:
        return check.check(certificate) == (board, goal, moves.split())
    except check.Refused:
        return False
