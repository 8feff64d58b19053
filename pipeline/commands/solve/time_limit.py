"""`--time-limit`: how long the short searches are, and the schedule of the longer ones."""

import heapq
import math
import time
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, replace
from functools import cache
from itertools import takewhile

from pipeline.commands.solve.checkpoints import Checkpoints, SavedRow
from pipeline.commands.solve.open_board import OpenBoard, priority
from pipeline.commands.solve.summary import count_proofs, describe_proofs
from pipeline.execution.attempts import Attempt, Setback, Work
from pipeline.execution.job import Totals
from pipeline.execution.planner import LONGEST_SLICE, shortest_slice
from pipeline.execution.runtime import Runtime
from pipeline.execution.tasks import Request, Task, TaskReport, report_interval
from pipeline.searching.runner import SearchJob, task_timeout
from pipeline.settings.search import Settings, puzzle_of
from pipeline.store import outages
from pipeline.terminal.progress import progress_bar
from solver.heuristics import EXACT
from solver.settings import SearchSettings

SHORT_SHARE = 0.2  # of the workers' time, were every board to use all of its short search
SHORTEST_SEARCH = 0.05
LONGEST_SHORT_SEARCH = 0.4  # it cannot be shared, and only its bounds and its solution are kept
MOST_OPEN_BOARDS = 20_000  # in the driver's memory
SAVE_SECONDS = 10.0
GRACE_SECONDS = 2.0  # after the deadline, for running searches to say what is left
LAST_SAVE_SECONDS = 3.0  # if saving takes longer, the searches end that much earlier
SHORTEST_REPORT = 0.25
FIRST_SHARED_REPORT = 0.1  # idle workers get their shares from what others report
KEEP_FACTOR = 2.0  # a worker keeps its board until another's priority is this much better


def shorten(job: SearchJob, settings: Settings, runtime: Runtime, rows: int) -> None:
    """Makes the job's searches the short ones."""
    workers = runtime.expected_workers()
    seconds = SHORT_SHARE * workers * (runtime.deadline - time.monotonic()) / max(rows, 1)
    seconds = min(max(seconds, SHORTEST_SEARCH), LONGEST_SHORT_SEARCH)
    seconds = min(seconds, settings.timeout or math.inf, (settings.task_timeout or math.inf) / 2)
    job.search = replace(job.search, timeout=seconds)
    job.task_timeout = task_timeout(replace(settings, timeout=seconds))


def search_longer(
    runtime: Runtime,
    work: Work,
    settings: Settings,
    job: SearchJob,
    checkpoints: Checkpoints,
    totals: Totals,
    until: float,
) -> bool:
    """Searches the `timeout` rows until none is left, or no time. True if it was the time."""
    limits, saver = settings.search(), Saver(checkpoints, totals, until)
    rows = round(sum(count for name, count in totals.items() if name.startswith("status:")))
    proven, shown = count_proofs(totals)[0], runtime.progress
    with progress_bar(proven, rows, unit="proven", shown=shown, deadline=runtime.deadline) as show:
        try:
            while saver.seconds_left() > SHORTEST_SEARCH:
                boards, cutoff = _most_promising(checkpoints, saver, job, limits)
                schedule = BoardSchedule(boards, cutoff, saver, job.task_timeout, show)
                if schedule.goes_on(()):
                    runtime.run_schedule(work, job, schedule)
                saver.flush()
                if cutoff == math.inf:
                    break
        except KeyboardInterrupt:
            with outages.retry_timeout(0):
                saver.start()  # leaving the checkpoints waits for it
            raise
    return saver.seconds_left() <= SHORTEST_SEARCH


def _most_promising(
    checkpoints: Checkpoints, saver: "Saver", job: SearchJob, limits: SearchSettings
) -> tuple[list[OpenBoard], float]:
    """As many as are held in memory, and the best priority among the others."""

    def candidates() -> Iterator[tuple[float, SavedRow]]:
        for saved in takewhile(lambda _: saver.seconds_left() > 0, checkpoints.timeouts()):
            values = saved.values
            seconds, bounds = (
                values["seconds"] or 0.0,
                (values["lower_bound"], values["upper_bound"]),
            )
            has_time = seconds < (limits.timeout or math.inf)
            if has_time and values["heuristic"] != EXACT and saved.row not in saver.given_up:
                yield priority(seconds, *bounds, limits.max_length), saved

    chosen = heapq.nsmallest(MOST_OPEN_BOARDS + 1, candidates(), key=lambda each: each[0])
    cutoff = chosen.pop()[0] if len(chosen) > MOST_OPEN_BOARDS else math.inf
    goal_of = cache(lambda text: puzzle_of(text) if text else job.goals.default)
    boards = [
        OpenBoard(saved, goal_of(saved.values["goal"] if job.goals.mixed else None), limits)
        for _, saved in chosen
    ]
    return boards, cutoff


class Saver:
    """Writes the boards that have changed, beside the driver's loop, and counts their statuses."""

    def __init__(self, checkpoints: Checkpoints, totals: Totals, deadline: float) -> None:
        self._checkpoints, self._deadline = checkpoints, deadline
        self.totals = Counter[str](totals)
        self.given_up: set[int] = set()
        self._changed: dict[int, OpenBoard] = {}
        self._writing: list[Future[None]] = []
        self._began, self._took = time.monotonic(), 0.0

    def seconds_left(self) -> float:
        """For searching. One save may be under way at the end, and another must follow it."""
        return self._deadline - max(2 * self._took - LAST_SAVE_SECONDS, 0) - time.monotonic()

    def note(self, board: OpenBoard) -> None:
        self._changed[board.row] = board
        self.totals[f"status:{board.counted_as}"] -= 1
        board.counted_as = board.status
        self.totals[f"status:{board.counted_as}"] += 1
        if board.give_up:
            self.given_up.add(board.row)

    def tick(self) -> None:
        while self._writing and self._writing[-1].done():
            self._writing.pop().result()
            self._took = time.monotonic() - self._began
        if time.monotonic() > self._began + SAVE_SECONDS:
            self.start()

    def start(self) -> None:
        """Unless the last save is still under way."""
        if self._changed and not self._writing:
            self._began, changed, self._changed = time.monotonic(), self._changed, {}
            self._writing += self._checkpoints.save([changed[r].saved() for r in sorted(changed)])

    def flush(self) -> None:
        while self._writing or self._changed:
            self.start()
            while self._writing:
                self._writing.pop().result()


@dataclass(eq=False, kw_only=True)
class ShareAttempt(Attempt):
    board: OpenBoard
    report_restarts_timeout = True  # it may rightly run until the time limit


class BoardSchedule:
    """Gives each worker a board of its own while there are enough, and shares them after that.

    It ends early if the boards that are not in memory, whose best priority is `cutoff`, are due.
    """

    def __init__(
        self,
        boards: Sequence[OpenBoard],
        cutoff: float,
        saver: Saver,
        task_timeout: float | None,
        show: Callable[[int, str], None],
    ) -> None:
        self._boards = {board.row: board for board in boards}
        self._cutoff, self._saver, self._show = cutoff, saver, show
        self._task_timeout = task_timeout
        self._waiting = [(board.priority, board.row) for board in boards if board.wants_worker]
        heapq.heapify(self._waiting)  # those without a worker, but for `_last`
        self._last: OpenBoard | None = None  # whose task ended last: the next goes to its worker
        self._running: set[OpenBoard] = set()
        self._tasks = 0
        for board in boards:
            if board.status != "timeout":
                saver.note(board)

    def next_attempt(self, number: int, workers: int) -> ShareAttempt | None:
        left = self._saver.seconds_left()
        board = self._choose(workers) if left > SHORTEST_SEARCH else None
        if board is None:
            return None
        self._running.add(board)
        self._tasks += 1
        boards = len(self._running) + len(self._waiting)
        seconds = min(_seconds_for(board, boards, workers), left)
        request = board.assign(number, seconds, sharers := math.ceil(workers / boards))
        timeout = self._task_timeout
        report_every = min(report_interval(workers, SHORTEST_REPORT), (timeout or math.inf) / 4)
        order = Request(request, FIRST_SHARED_REPORT if sharers > 1 else math.inf)
        task, rows = Task(number, order, report_every), range(board.row, board.row + 1)
        return ShareAttempt(task, rows, board.history, timeout, board=board)

    def on_report(self, attempt: ShareAttempt, report: TaskReport) -> None:
        if report.found is not None:
            attempt.board.absorb(attempt.task.attempt, report.found)
            self._saver.note(attempt.board)

    def on_end(self, attempt: ShareAttempt, setback: Setback | None) -> None:
        board = attempt.board
        board.release(attempt.task.attempt, setback)
        self._saver.note(board)
        self._tasks -= 1
        if board is not self._last:
            self._shelve_last()
        self._last = board
        if not board.requests:
            self._running.discard(board)

    def goes_on(self, attempts: Collection[ShareAttempt]) -> bool:
        self._saver.tick()
        self._show(count_proofs(self._saver.totals)[0], describe_proofs(self._saver.totals))
        left = self._saver.seconds_left()
        if left <= SHORTEST_SEARCH:
            at_work = (each.board for each in attempts if each.started)
            return left > -GRACE_SECONDS and any(each.status == "timeout" for each in at_work)
        if self._is_due(self._best_waiting()) or self._is_due(self._last_priority()):
            return True
        return any(board.status == "timeout" for board in self._running)

    def _choose(self, workers: int) -> OpenBoard | None:
        last, best = self._last, self._best_waiting()
        if self._is_due(own := self._last_priority()) and own <= KEEP_FACTOR * best:
            self._last = None
            return last
        self._shelve_last()
        if self._is_due(self._best_waiting()):
            return self._boards[heapq.heappop(self._waiting)[1]]
        # A task that waits in a cluster's queue would hold back its share of the tree.
        if self._tasks >= workers:
            return None
        return min(
            (board for board in self._running if board.wants_worker),
            key=lambda board: (len(board.requests), board is not last, board.priority),
            default=None,
        )

    def _is_due(self, priority: float) -> bool:
        return priority < KEEP_FACTOR * self._cutoff

    def _best_waiting(self) -> float:
        return self._waiting[0][0] if self._waiting else math.inf

    def _last_priority(self) -> float:
        """Infinite unless it is without a worker, and wants one."""
        last = self._last
        return last.priority if last and not last.requests and last.wants_worker else math.inf

    def _shelve_last(self) -> None:
        if self._last and (priority := self._last_priority()) < math.inf:
            heapq.heappush(self._waiting, (priority, self._last.row))
        self._last = None


def _seconds_for(board: OpenBoard, boards: int, workers: int) -> float:
    shortest = shortest_slice(workers)
    if not board.can_share:  # each search of it starts its bound again
        return math.inf if boards <= workers else max(2 * board.seconds, shortest)
    # With many workers reports are rare, so searches shorten as workers are about to join.
    return max(min(board.seconds, shortest * boards / workers, LONGEST_SLICE), shortest)
