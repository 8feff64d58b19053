"""Finds the attempts that are stuck: their worker is silent, or their task is overdue.

A worker sends heartbeats from a thread of its own, also while it compiles or waits for storage. So
silence means that its process is stopped, frozen or cut off, whatever the job.
"""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto

from pipeline.execution import pools
from pipeline.execution.attempts import Attempt
from pipeline.execution.pools import WorkerMonitor
from pipeline.execution.tasks import TaskReport

LOOK_SECONDS = 0.25
LONGEST_TICK = 5.0  # a longer pause, as after Ctrl-Z, is the driver's and no task's
SHORTEST_SILENCE = 5.0
MISSED_HEARTBEATS = 3
LONGEST_LEARNT_SILENCE = 60.0
PATIENCE_GROWTH = 4  # for work that has met silence before, as it may be slow and not stuck


class Stuck(Enum):
    UNCLAIMED = auto()  # there is a worker for it, but none has been heard from
    SILENT = auto()
    OVERDUE = auto()


@dataclass
class _Watch:
    heard: float  # on the listening clock
    since: float | None = None  # when a worker took it up, and later when its timeout began
    age: float = 0.0  # from then until it was last heard from


class Watchdog:
    def __init__(self, monitor: WorkerMonitor) -> None:
        self._monitor = monitor
        self._watches: dict[Attempt, _Watch] = {}  # the oldest first
        self._clock, self._next_look, self._ticked = 0.0, 0.0, time.monotonic()
        self._listened = 0.0
        self._longest_silence = 0.0  # after which a worker spoke again

    def tick(self, listened: float) -> None:
        """Only time spent waiting for news is silence, so a slow driver blames no worker."""
        now = time.monotonic()
        self._clock, self._ticked = self._clock + min(now - self._ticked, LONGEST_TICK), now
        self._listened += listened

    def watch(self, attempt: Attempt) -> None:
        self._watches[attempt] = _Watch(self._listened)

    def forget(self, attempt: Attempt) -> None:
        del self._watches[attempt]

    def silence(self, attempt: Attempt) -> float:
        return self._listened - self._watches[attempt].heard

    def hear(self, attempt: Attempt, report: TaskReport | None) -> None:
        """A heartbeat, or a report that is not yet the attempt's latest."""
        watch = self._watches[attempt]
        if watch.since is not None:
            self._longest_silence = max(self._longest_silence, self.silence(attempt))
        is_timed_anew = attempt.started is None or attempt.report_restarts_timeout
        if watch.since is None or (report and report.started and is_timed_anew):
            watch.since = self._clock
        watch.heard, watch.age = self._listened, self._clock - watch.since

    def stuck(self) -> Iterator[tuple[Attempt, Stuck]]:
        if self._clock < self._next_look:
            return
        self._next_look = self._clock + LOOK_SECONDS
        running = sum(watch.since is not None for watch in self._watches.values())
        room = self._monitor.workers() - running if self._monitor.has_room() else 0
        is_warm = self._monitor.has_idle_worker(running)
        start_seconds = 2 * SHORTEST_SILENCE if is_warm else pools.WORKER_START_SECONDS
        for attempt, watch in list(self._watches.items()):
            if watch.since is not None:
                if verdict := self._verdict(attempt, self._clock - watch.since, watch.age):
                    yield attempt, verdict
            elif (room := room - 1) < 0:  # it waits its turn
                watch.heard = self._listened
            elif self.silence(attempt) > self._patience(attempt, start_seconds):
                yield attempt, Stuck.UNCLAIMED

    def _verdict(self, attempt: Attempt, age: float, age_when_heard: float) -> Stuck | None:
        silence = self.silence(attempt)
        # The more that a kill would lose, the longer the wait.
        if silence > max(self._patience(attempt), age_when_heard / 2):
            return Stuck.SILENT
        report, timeout = attempt.report, attempt.timeout
        if not (timeout and report and report.started) or report.outage is not None:
            return None
        if age <= timeout + attempt.seconds_in("read", "write"):
            return None
        # The first time, it may be the worker that has stopped, and not the work that is slow.
        may_be_stopped = silence > attempt.task.heartbeat * 1.5 and not attempt.history.silences
        return Stuck.SILENT if may_be_stopped else Stuck.OVERDUE

    def _patience(self, attempt: Attempt, at_least: float = 0.0) -> float:
        """On a loaded machine workers come back from silences, which teaches it to wait longer."""
        usual = max(SHORTEST_SILENCE, MISSED_HEARTBEATS * attempt.task.heartbeat, at_least)
        learnt = min(2 * self._longest_silence, LONGEST_LEARNT_SILENCE)
        return float(max(usual * PATIENCE_GROWTH**attempt.history.silences, learnt))
