"""The schedule that has every worker load its code before the work, so that timings are fair."""

from collections.abc import Callable, Collection

from pipeline.execution.attempts import Attempt, History, Setback
from pipeline.execution.tasks import Task, TaskReport, report_interval
from pipeline.store.locations import Location

MOST_ROUNDS = 4  # one worker may take two of a round's tasks


class WarmUpSchedule:
    def __init__(self, workers: Callable[[], int], staging: Location | None) -> None:
        self._workers, self._staging = workers, staging
        self._warm: set[tuple[str, int]] = set()
        self._rounds = self._tasks_left = 0
        self._history = History()

    def next_attempt(self, number: int, workers: int) -> Attempt | None:
        if not self._tasks_left:
            return None
        self._tasks_left -= 1
        task = Task(number, None, report_interval(workers), self._staging)
        return Attempt(task, history=self._history)

    def on_report(self, attempt: Attempt, report: TaskReport) -> None:
        if report.started is not None:
            self._warm.add((report.node, report.worker))

    def on_end(self, attempt: Attempt, setback: Setback | None) -> None:
        if setback:
            self._history = setback.history

    def goes_on(self, attempts: Collection[Attempt]) -> bool:
        if attempts or self._tasks_left:
            return True
        self._rounds, self._tasks_left = self._rounds + 1, self._workers()
        return self._rounds <= MOST_ROUNDS and len(self._warm) < self._workers()
