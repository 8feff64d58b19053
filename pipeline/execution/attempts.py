"""The driver's record of each task, and the sums over all of them."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

from pipeline.execution.messages import TaskState
from pipeline.execution.planner import Span
from pipeline.store.manifest import Session

PHASES = ("warm_up", "read", "search", "write")


@dataclass
class Attempt:
    number: int
    span: Span
    published_until: int
    kept_until: int
    report: TaskState | None = None  # the latest
    deadline: float = math.inf  # on the driver's clock, were there no reading and writing
    submitted: float = field(default_factory=time.time)

    @property
    def started(self) -> float | None:
        return self.report.started if self.report else None

    @property
    def done_until(self) -> int:
        return self.report.done_until if self.report else self.span.first

    @property
    def storage_seconds(self) -> float:
        seconds = self.report.seconds if self.report else {}
        return seconds.get("read", 0.0) + seconds.get("write", 0.0)

    @property
    def left(self) -> Span:
        """The rows that it still answers for."""
        return replace(self.span, first=self.published_until, end=self.kept_until)


class Ledger:
    """Writes each attempt that ends to the task log and into the session's figures."""

    def __init__(self, session: Session, log: Callable[[dict[str, Any]], None]) -> None:
        self._session, self._log = session, log
        self._nodes: set[str] = set()
        self._working: set[int] = set()
        self._first_start: float | None = None
        self._earlier_work = session.work_seconds

    def note_start(self, attempt: Attempt, report: TaskState) -> None:
        self._first_start = self._first_start or time.monotonic()
        self._nodes.add(report.node)
        self._working.add(attempt.number)
        self._session.nodes = max(self._session.nodes, len(self._nodes))
        self._session.workers = max(self._session.workers, len(self._working))

    def note_warm_up(self, report: TaskState) -> None:
        seconds = report.seconds.get("warm_up", 0.0)
        self._session.warm_up_seconds = max(self._session.warm_up_seconds, seconds)

    def note_end(self, attempt: Attempt, outcome: str, message: str | None = None) -> None:
        report, rows = attempt.report, attempt.published_until - attempt.span.first
        self._working.discard(attempt.number)
        self._session.rows += rows
        if self._first_start is not None:
            self._session.work_seconds = self._earlier_work + time.monotonic() - self._first_start
        row = {
            "first_row": attempt.span.first,
            "end_row": attempt.span.end,
            "rows": rows,
            "outcome": outcome,
            "message": message,
            "submitted": attempt.submitted,
            "ended": time.time(),
        }
        if report is not None:
            self.note_warm_up(report)
            row |= {"node": report.node, "host": report.host, "worker": report.worker}
            row |= {"started": report.started, "ended": report.ended or row["ended"]}
            row |= {f"{phase}_seconds": report.seconds.get(phase, 0.0) for phase in PHASES}
        self._log(row)
