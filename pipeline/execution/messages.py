"""What the driver and a task say to each other."""

from dataclasses import dataclass, field
from typing import NamedTuple

from pipeline.errors import KnightshiftError
from pipeline.execution.job import Slice, Totals, Verdict
from pipeline.store.locations import Location


class Pace(NamedTuple):
    """Seconds, from the start of the search."""

    start_for: float  # after this no row is started, and the unstarted ones are given back
    hold_for: float  # after this finished rows are written, even if a slow one is still running
    report_every: float


@dataclass(frozen=True)
class Order:
    attempt: int
    first: int
    end: int
    rows: Slice | None  # None asks only for a warm-up
    staging: Location | None  # without one, parts are sent to the driver
    pace: Pace
    verdict: Verdict | None = None  # if the one row is to be given up, not tried


class StagedPart(NamedTuple):
    name: str
    end: int  # it starts where the task's last part ended
    totals: Totals
    stream: bytes = b""  # its rows as Arrow IPC, if there is no staging folder


class Failure(NamedTuple):
    phase: str
    message: str
    kind: type[KnightshiftError] = KnightshiftError
    may_pass: bool = False


@dataclass
class TaskState:
    """The driver gets one whenever there is news."""

    node: str
    host: str
    worker: int
    done_until: int  # rows before this are finished, though maybe not yet written
    kept_until: int  # rows from this on are given back
    memory_kills: int = 0  # by the node's kernel, before this task
    started: float | None = None  # Unix time; None during the warm-up
    ended: float | None = None
    seconds: dict[str, float] = field(default_factory=dict)  # by phase
    note: str = ""  # about the row in hand
    compiling: str = ""  # the notice of that
    outage: str | None = None  # while it waits for S3: "", or the notice of an outage
    part: StagedPart | None = None
    failure: Failure | None = None
