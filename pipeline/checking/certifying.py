"""The job that proves each row's claim without the search, for `verify --optimal` and `export`."""

import math
import time
from collections import defaultdict
from collections.abc import Generator, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa

from pipeline.checking.reachability import fewest_moves
from pipeline.errors import Fault
from pipeline.execution.job import GiveUp, Job, Output
from pipeline.settings.execution import ExecutionSettings
from pipeline.settings.options import option
from pipeline.settings.search import require_knights
from solver.board.puzzle import Puzzle
from solver.certificates import CertificateMaker, NoProof, WrongSolution, proves, warm_up

# A solved row has moves, and as many as its bound. An unsolvable row has neither.
CLAIMS = pa.schema(
    {"row": pa.int64(), "board": pa.string(), "goal": pa.string()}
    | {"moves": pa.string(), "lower_bound": pa.int32()}
)
WITH_CERTIFICATES = CLAIMS.append(pa.field("certificate", pa.large_binary()))  # null if unknown
# Why a row failed, and whether it is shown to be wrong or just not shown to be right.
FAILURES = pa.schema({"row": pa.int64(), "is_wrong": pa.bool_(), "message": pa.string()})

_REPORT_SECONDS = 0.2
_ROWS_NAMED = 100  # for one reason, in a message


@dataclass(frozen=True, kw_only=True)
class CertifySettings(ExecutionSettings):
    timeout: float = option(
        60.0, "The time to look for one row's proof; 0 is no limit.", metavar="SECONDS"
    )


@dataclass
class Failures:
    wrong: list[Fault] = field(default_factory=list)
    uncertified: list[Fault] = field(default_factory=list)  # of which nothing is known

    def add(self, rows: pa.Table) -> None:
        """From a job's output. Rows without a message have passed."""
        for each in rows.select(FAILURES.names).drop_null().to_pylist():
            faults = self.wrong if each["is_wrong"] else self.uncertified
            faults.append(Fault(each["row"], each["message"]))


def describe_uncertified(uncertified: Sequence[Fault]) -> Iterator[str]:
    """A line for each reason, with its rows."""
    by_reason = defaultdict(list)
    for row, message in uncertified:
        by_reason[message].append(str(row))
    for message, rows in by_reason.items():
        more = f" and {len(rows) - _ROWS_NAMED:,} more" * (len(rows) > _ROWS_NAMED)
        named = f"row{'s' * (len(rows) > 1)} {', '.join(rows[:_ROWS_NAMED])}{more}"
        yield f"Not certified, as {message}: {named}."


def require_certifiable(goals: Iterable[Puzzle]) -> None:
    remedy = "`knightshift verify --optimal` checks its lengths by the exact table"
    require_knights(goals, "a certificate", remedy)


def claim_of(row: Mapping[str, Any]) -> tuple[str, str, str | int]:
    """A board, its goal, and its moves or else its lower bound."""
    return row["board"], row["goal"], row["lower_bound"] if row["moves"] is None else row["moves"]


class CheckJob(Job):
    """Its source has a column `row`, and its output is the rows that fail."""

    schema = FAILURES
    unit = "rows"

    def give_up(self, rows: pa.Table, first: int, reason: GiveUp) -> pa.Table:
        failed = [self.failure(row, False, reason.message) for row in rows["row"].to_pylist()]
        return pa.concat_tables(failed)

    def failure(self, row: int, is_wrong: bool, reason: object) -> pa.Table:
        values = {"row": row, "is_wrong": is_wrong, "message": str(reason)}
        return pa.Table.from_pylist([values], self.schema)


class CertifyJob(CheckJob):
    """For CLAIMS. A row that comes with a `certificate` needs no other, if the checker agrees."""

    memory = 256
    unit = "certificates"

    def __init__(self, timeout: float, *, keeps_certificates: bool = False) -> None:
        """If it keeps them, the output also has each `row` that passes, with its `certificate`.

        It then replaces one that is refused. Otherwise that is a fault of the row.
        """
        self._timeout, self._keeps_certificates = timeout or math.inf, keeps_certificates
        if keeps_certificates:
            self.schema = FAILURES.insert(1, pa.field("certificate", pa.string()))

    def prepare(self) -> None:
        warm_up()

    def work(self, rows: pa.Table, first: int, start_until: float) -> Iterator[Output]:
        for at in range(len(rows)):
            if at and time.monotonic() > start_until:
                return
            [claim] = rows[at : at + 1].to_pylist()
            try:
                certificate = yield from self._prove(claim)
            except (WrongSolution, NoProof) as error:
                yield Output(1, self.failure(claim["row"], isinstance(error, WrongSolution), error))
            else:
                kept = [{"row": claim["row"], "certificate": certificate}]
                table = (
                    pa.Table.from_pylist(kept, self.schema) if self._keeps_certificates else None
                )
                yield Output(1, table)

    def _prove(self, row: dict[str, Any]) -> Generator[Output, None, bytes | None]:
        board, goal, moves, bound = (row[name] for name in CLAIMS.names[1:])
        if bound is None:
            yield from self._paced(_unsolvable(board, goal), "proof that it is unsolvable")
            return None
        if moves is not None and bound != len(moves.split()):
            raise WrongSolution(f"length is {bound}, but there are {len(moves.split())} moves")
        claim, sought = claim_of(row)[2], "proof of its lower bound" if moves is None else "proof"
        if (known := row.get("certificate")) is not None:
            if proves(known, board, goal, claim):
                return bytes(known)
            if not self._keeps_certificates:
                raise WrongSolution("its stored certificate does not prove it")
        made = yield from self._paced(_certificate(board, goal, claim), sought)
        if not proves(made, board, goal, claim):
            raise NoProof("the checker refused the proof that was found")
        return made

    def _paced(
        self, steps: Generator[None, None, bytes], sought: str
    ) -> Generator[Output, None, bytes]:
        """Takes the steps until they end or the time is up, and reports meanwhile."""
        began = reported = time.monotonic()
        while True:
            try:
                next(steps)
            except StopIteration as end:
                return bytes(end.value)
            if (now := time.monotonic()) > began + self._timeout:
                raise NoProof(f"no {sought} was found within the --timeout of {self._timeout:g} s")
            if now > reported + _REPORT_SECONDS:
                reported = now
                yield Output(0)


def _certificate(board: str, goal: str, claim: str | int) -> Generator[None, None, bytes]:
    maker = CertificateMaker(board, goal, claim)
    while not (made := maker.advance(0)):
        yield
    return made


def _unsolvable(board: str, goal: str) -> Generator[None, None, bytes]:
    """The visit is the proof, and leaves no certificate."""
    if (length := (yield from fewest_moves(board, goal))) is not None:
        raise WrongSolution(f"it is called unsolvable, but the optimum is {length}")
    return b""
