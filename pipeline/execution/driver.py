"""The loop that runs a schedule's tasks on a pool, and tells it of those that fail or are stuck."""

import time
from collections.abc import Collection
from dataclasses import replace
from typing import Generic, Protocol, TypeVar

from pipeline.errors import KnightshiftError, ShortOfMemory
from pipeline.execution.attempts import Attempt, AttemptLog, Crash, History, Setback, Suspicion
from pipeline.execution.pools import Loss, Pool, WorkerMonitor
from pipeline.execution.tasks import TaskReport
from pipeline.execution.watchdog import Stuck, Watchdog

POLL_SECONDS = 0.1
MOST_WARM_UP_CRASHES = 5  # in a row, for each worker

Its = TypeVar("Its", bound=Attempt)


class Schedule(Protocol[Its]):
    """What is to be done, and what a report or a setback means. The driver knows none of it."""

    def next_attempt(self, number: int, workers: int) -> Its | None:
        """None if there is nothing for one more worker just now."""

    def on_report(self, attempt: Its, report: TaskReport) -> None:
        """`attempt.report` is still the one before."""

    def on_end(self, attempt: Its, setback: Setback | None) -> None:
        """Takes back whatever the attempt has left undone."""

    def goes_on(self, attempts: Collection[Its]) -> bool:
        """Asked several times a second. Attempts that are running at the end are killed."""


class Driver(Generic[Its]):
    def __init__(
        self, pool: Pool, monitor: WorkerMonitor, schedule: Schedule[Its], log: AttemptLog
    ) -> None:
        self._pool, self._monitor, self._schedule, self._log = pool, monitor, schedule, log
        self._watchdog = Watchdog(monitor)
        self._numbers = pool.attempt_numbers
        self._attempts: dict[int, Its] = {}
        self._warm_up_crashes = 0

    def run(self) -> None:
        try:
            while self._schedule.goes_on(self._attempts.values()):
                self._step()
        finally:
            for attempt in list(self._attempts.values()):
                self._kill(attempt, "abandoned")
                self._schedule.on_end(attempt, Setback(attempt.history))

    def _step(self) -> None:
        while len(self._attempts) < self._monitor.tasks_wanted() and self._submit():
            pass
        began = time.monotonic()
        event = self._pool.next_event(POLL_SECONDS)
        self._watchdog.tick(listened=min(time.monotonic() - began, POLL_SECONDS))
        self._log.count_idle(self._monitor.workers())
        # A task that was given up for dead may still be heard from. Its work is another's now.
        if event is not None and (attempt := self._attempts.get(event[0])):
            self._on_news(attempt, event[1])
        for stuck, verdict in self._watchdog.stuck():
            attempt = self._attempts[stuck.task.attempt]
            self._schedule.on_end(attempt, self._after_kill(attempt, verdict))
        self._monitor.check_not_starved(each.report for each in self._attempts.values())

    def _submit(self) -> bool:
        attempt = self._schedule.next_attempt(next(self._numbers), self._monitor.workers_planned())
        if attempt is None:
            return False
        self._attempts[attempt.task.attempt] = attempt
        self._watchdog.watch(attempt)
        nodes = self._monitor.working_nodes() if attempt.history.needs_working_node else ()
        self._pool.submit(attempt.task, nodes)
        return True

    def _on_news(self, attempt: Its, news: TaskReport | Loss | None) -> None:
        if isinstance(news, Loss):
            self._end(attempt, news.outcome, news.message)
            self._schedule.on_end(attempt, self._after_loss(attempt, news))
            return
        self._watchdog.hear(attempt, news)
        if news is not None:
            self._on_report(attempt, news)

    def _on_report(self, attempt: Its, report: TaskReport) -> None:
        self._monitor.note_report(report)
        self._log.note_report(attempt, report)
        if report.started is not None and attempt.started is None:
            self._warm_up_crashes = 0
        self._schedule.on_report(attempt, report)
        attempt.report = report
        if failure := report.failure:
            self._end(attempt, "failed", failure.message)
            history = self._moved_to_working_node(attempt, failure.message)
            history = history or attempt.history.after_failure(failure, self._pool.is_cluster)
            self._schedule.on_end(attempt, Setback(history))
        elif report.ended is not None:
            self._end(attempt, "done")
            self._schedule.on_end(attempt, None)

    def _after_loss(self, attempt: Its, loss: Loss) -> Setback:
        if loss.outcome == "node_lost":  # which may have been the only one known to work
            return Setback(replace(attempt.history, needs_working_node=False))
        if loss.was_for_memory:
            self._monitor.forget_node(attempt.report.node if attempt.report else "")
            return Setback(attempt.history.after_memory_kill())
        if history := self._moved_to_working_node(attempt, loss.message):
            return Setback(history)
        if loss.outcome == "failed":
            raise KnightshiftError(loss.message)
        if attempt.started is None:
            self._count_warm_up_crash(loss)
        return self._after_crash(attempt, attempt.history, loss.message)

    def _after_kill(self, attempt: Its, verdict: Stuck) -> Setback:
        history = attempt.history
        if verdict is Stuck.OVERDUE:
            message = f"it overran the task timeout of {attempt.timeout:g} s"
            self._kill(attempt, "killed", message)
            return Setback(
                replace(history, overruns=history.overruns + 1), Suspicion.OVERRUN, message
            )
        history = replace(history, silences=history.silences + 1)
        if verdict is Stuck.UNCLAIMED:  # Ray gave it to a stuck worker, or to a node with none
            self._kill(attempt, "abandoned", "no worker took it up")
            return Setback(replace(history, needs_working_node=bool(self._monitor.working_nodes())))
        message = f"the worker was silent for {self._watchdog.silence(attempt):.0f} s"
        self._kill(attempt, "killed", message)
        return self._after_crash(attempt, history, message)

    def _after_crash(self, attempt: Its, history: History, message: str) -> Setback:
        """Work that had not begun is not to blame."""
        if attempt.report is None or attempt.started is None:
            return Setback(history)
        crash = Crash(attempt.report.node, attempt.report.memory_kills)
        history = history.after_crash(crash, self._pool.is_alive, self._monitor.was_for_memory)
        return Setback(history, Suspicion.CRASH, message)

    def _count_warm_up_crash(self, loss: Loss) -> None:
        self._warm_up_crashes += 1
        if self._warm_up_crashes > MOST_WARM_UP_CRASHES * self._monitor.workers():
            raise ShortOfMemory(
                f"workers keep dying before they start on a row ({loss.message}), "
                "most likely for want of memory"
            )

    def _moved_to_working_node(self, attempt: Its, fault: str) -> History | None:
        """A node that cannot start on its task stops the run only if no other serves it."""
        has_moved = attempt.history.needs_working_node
        if attempt.started or has_moved or not self._monitor.working_nodes():
            return None
        self._monitor.say_once("node", f"A node cannot serve, so others take its rows: {fault}")
        return replace(attempt.history, needs_working_node=True)

    def _kill(self, attempt: Its, outcome: str, message: str | None = None) -> None:
        self._pool.kill(attempt.task.attempt)
        self._end(attempt, outcome, message)

    def _end(self, attempt: Its, outcome: str, message: str | None = None) -> None:
        del self._attempts[attempt.task.attempt]
        self._watchdog.forget(attempt)
        self._log.note_end(attempt, outcome, message)
