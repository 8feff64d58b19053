"""Makes a certificate for each solution and checks it, for `verify --optimal` and `export`."""

import math
import socket
import time
from collections import defaultdict
from collections.abc import Generator, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa

from pipeline.errors import Fault, KnightshiftError
from pipeline.execution.job import FrameSource, GiveUp, Job, Output
from pipeline.execution.runtime import Runtime
from pipeline.settings.execution import ExecutionSettings
from pipeline.settings.options import option
from pipeline.store.locations import Location
from pipeline.store.parquet import gathered
from solver.certificates import CertificateMaker, NoProof, WrongSolution, check, warm_up

CHECKER = "check.py"
SOLUTIONS = pa.schema(
    {"row": pa.int64(), "length": pa.int32()}
    | dict.fromkeys(["board", "goal", "moves"], pa.string())
)

_ROWS_AT_ONCE = 100_000  # so that a run's size does not matter to memory
_REPORT_SECONDS = 0.2
_ROWS_NAMED = 100  # for one reason, in a message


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
            failures = runtime.collect(job, FrameSource(rows)).to_pylist()
            result.certified += len(rows) - len(failures)
            for each in failures:
                faults = result.wrong if each["is_wrong"] else result.uncertified
                faults.append(Fault(each["row"], each["message"]))
    return result


def certificate_name(row: int) -> str:
    return f"row-{row}.json"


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
        if self._folder and not (self._folder / CHECKER).exists():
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
        file = self._folder and self._folder / certificate_name(row)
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
