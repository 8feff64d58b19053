"""`--time-limit` on two workers, on boards that the search was not tuned on."""

import heapq
import math
import shutil
import statistics
from collections.abc import Iterator
from itertools import product
from pathlib import Path

from benchmarks.harness import CommandRun, Figure, Harness, require
from pipeline.commands.solve.time_limit import FIRST_SHARED_REPORT, SHORTEST_REPORT
from pipeline.execution.planner import shortest_slice
from pipeline.execution.tasks import REPORT_GROWTH, report_interval
from pipeline.store.locations import Location
from pipeline.store.manifest import read_manifest
from solver.board.puzzle import Puzzle
from solver.results import Status
from solver.search.searcher import Searcher
from solver.settings import SearchSettings
from solver.sharing import WHOLE, Assignment, Finding, SharedBoard

SEED = 20_261_227
# The first board of seed 20261229 whose refutation takes 10 to 20 seconds.
_REFUTED_BOARD = "00110101/10011111/11100010/10*11000/01010110/11100100/10010100/01000111"
_REFUTED_BOUND = 71
_TASK_SECONDS = 0.02  # assumed, to send a task and hear back


def _boards(harness: Harness, count: int) -> Path:
    folder = harness.scratch / f"fresh-8x8-{count}"
    harness.knightshift("generate", "-n", count, "--goal", "8x8", "--seed", SEED, "-o", folder)
    _solve(harness, folder, "--max-nodes", 1, "--in-process")  # warms the cache
    return folder


def _solve(harness: Harness, boards: Path, *options: object) -> CommandRun:
    shutil.rmtree(harness.scratch / "run", ignore_errors=True)
    return harness.knightshift("solve", boards, "-o", harness.scratch / "run", "--json", *options)


def _proven(run: CommandRun) -> int:
    return int(run.summary()["statuses"]["solved"])


def time_limit(
    harness: Harness, count: int = 100, limits: tuple[int, ...] = (30, 120)
) -> Iterator[Figure]:
    """Against a plain run that gives each board an equal share of the two workers' time."""
    boards = _boards(harness, count)
    for limit in limits:
        plain = _solve(harness, boards, "--timeout", 2 * limit / count, "--workers", 2)
        run = _solve(harness, boards, "--time-limit", limit, "--workers", 2)
        harness.knightshift("verify", harness.scratch / "run")
        with_moves = _proven(run) + sum(run.summary()["gaps"].values())
        yield Figure(
            f"{count} seeded 8x8 boards, `--time-limit {limit} --workers 2`",
            f"{_proven(run)} proven, {with_moves} with moves, in {run.seconds:.1f} s; idle "
            f"{run.summary()['idle_seconds']:.1f} s; peak {run.largest_megabytes:.0f} MB",
            f"{_proven(plain)} with `--timeout {2 * limit / count:g}`",
            f"{_proven(run) / max(_proven(plain), 1):.2f}",
        )


def certified(harness: Harness, count: int = 100, limit: int = 120) -> Iterator[Figure]:
    boards = _boards(harness, count)
    _solve(harness, boards, "--max-length", 0, "--certify", "--in-process")  # warms the cache
    run = _solve(harness, boards, "--time-limit", limit, "--certify", "--workers", 2)
    yield Figure(
        f"{count} seeded 8x8 boards, `--time-limit {limit} --certify --workers 2`",
        f"{_proven(run)} proven, {run.summary()['certified']} certified, in {run.seconds:.1f} s; "
        f"peak {run.largest_megabytes:.0f} MB",
    )


def shared_board(harness: Harness) -> Iterator[Figure]:
    """Start-up is left out."""
    board = harness.scratch / "board.csv"
    board.write_text(f"board\n{_REFUTED_BOARD}\n")
    options = "--goal", "8x8", "--max-length", _REFUTED_BOUND, "--time-limit", 600
    one, two = (
        statistics.median(
            _refutation_seconds(harness, board, *options, "--workers", n) for _ in range(3)
        )
        for n in (1, 2)
    )
    work = f"Refuting {_REFUTED_BOUND} moves for one 8x8 board on 2 workers, median of 3"
    yield Figure(work, f"{two:.1f} s", f"{one:.1f} s on 1", f"{one / two:.2f}")


def many_workers(harness: Harness) -> Iterator[Figure]:
    """A projection: the real shares of that refutation, searched here one after another."""
    searcher = Searcher(Puzzle.from_goal("8x8"), SearchSettings(max_length=_REFUTED_BOUND))
    whole = Assignment(searcher.puzzle.parse(_REFUTED_BOARD), _REFUTED_BOUND, None, 0, 1, WHOLE)
    *_, finding = searcher.work_on(whole, math.inf)
    nodes = sum(finding.nodes_by_bound.values())
    for workers, seconds in product((16, 256), (60, 600)):
        elapsed, messages = _simulate(workers, nodes / seconds)
        yield Figure(
            f"Projected: {workers} workers, were its {nodes:,.0f} nodes {seconds} s of work",
            f"{elapsed:.1f} s, with {messages / elapsed:,.0f} reports a second",
            f"{seconds} s on 1",
            f"{seconds / elapsed:.1f}",
        )


def _simulate(workers: int, nodes_a_second: float) -> tuple[float, int]:
    """The seconds until the bound is refuted, and the reports that the driver gets."""
    puzzle = Puzzle.from_goal("8x8")
    searcher = Searcher(puzzle, SearchSettings(max_length=_REFUTED_BOUND))
    shared = SharedBoard(puzzle.parse(_REFUTED_BOARD), _REFUTED_BOUND, None, _REFUTED_BOUND)
    news: list[tuple[float, int, int, Assignment, Finding | None]] = []  # None ends a task
    clock, total, running, heard = 0.0, 0, 0, 0
    while shared.status == Status.TIMEOUT:
        while running < workers and shared.has_share:
            running += 1
            assignment, at = shared.assign(workers, total), clock + _TASK_SECONDS
            reports = list(_reports(searcher, assignment, workers, nodes_a_second))
            for number, (nodes, finding) in enumerate(reports):
                total, at = total + nodes, at + nodes / nodes_a_second
                heapq.heappush(news, (at, assignment.seed, number, assignment, finding))
            heapq.heappush(news, (at, assignment.seed, len(reports), assignment, None))
        clock, _, _, assignment, latest = heapq.heappop(news)
        if latest:
            shared.absorb(assignment, latest)
            heard += 1
        else:
            shared.release(assignment)
            running -= 1
    return clock, heard


def _reports(
    searcher: Searcher, assignment: Assignment, workers: int, nodes_a_second: float
) -> Iterator[tuple[int, Finding]]:
    """One task's, each with the nodes since the one before."""
    left, pause, generated = shortest_slice(workers), FIRST_SHARED_REPORT, 0
    while left > 0:
        seconds = min(pause, report_interval(workers, SHORTEST_REPORT), left)
        searcher.limit(_REFUTED_BOUND, math.ceil(seconds * nodes_a_second))
        *_, finding = searcher.work_on(assignment, math.inf)
        generated += finding.nodes_generated
        yield sum(finding.nodes_by_bound.values()), finding._replace(nodes_generated=generated)
        if not finding.rest:
            return
        assignment = assignment._replace(share=finding.rest[0])
        left, pause = left - seconds, pause * REPORT_GROWTH


def _refutation_seconds(harness: Harness, board: Path, *options: object) -> float:
    require(_solve(harness, board, *options).summary()["statuses"]["too_long"], "not refuted")
    [session] = read_manifest(Location.of(harness.scratch / "run")).sessions
    return session.work_seconds
