"""`--time-limit` on two workers, on boards that the search was not tuned on."""

import heapq
import math
import shutil
import statistics
from collections.abc import Iterator
from itertools import product
from pathlib import Path

from benchmarks.harness import CommandRun, Figure, Harness, require
from pipeline.execution.planner import SHORTEST_SLICE, shortest_slice
from pipeline.store.locations import Location
from pipeline.store.manifest import read_manifest
from solver.board.puzzle import Puzzle
from solver.results import Status
from solver.search.searcher import Searcher
from solver.settings import SearchSettings
from solver.sharing import Assignment, Finding, SharedBoard

SEED = 20_261_227
# A board of seed 20261229 whose refutation takes several seconds.
_REFUTED_BOARD = "00010100/10000101/11101001/11000101/01100100/10011111/01101101/0011101*"
_REFUTED_BOUND = 82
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
    nodes = _simulated_seconds(1, None)
    for workers, seconds in product((16, 256), (60, 600)):
        elapsed = _simulated_seconds(workers, nodes / seconds)
        yield Figure(
            f"Projected: {workers} workers, were its {nodes:,.0f} nodes {seconds} s of work",
            f"{elapsed:.1f} s",
            f"{seconds} s on 1",
            f"{seconds / elapsed:.1f}",
        )


def _simulated_seconds(workers: int, nodes_a_second: float | None) -> float:
    """Until the bound is refuted. Without a rate, one task does it all, at a node a second."""
    puzzle = Puzzle.from_goal("8x8")
    searcher = Searcher(puzzle, SearchSettings(max_length=_REFUTED_BOUND))
    shared = SharedBoard(puzzle.parse(_REFUTED_BOARD), _REFUTED_BOUND, None, _REFUTED_BOUND)
    running: list[tuple[float, int, Assignment, Finding | None]] = []
    clock, total = 0.0, 0
    while shared.status == Status.TIMEOUT:
        while len(running) < workers:
            assignment, finding = shared.assign(workers, total), None
            seconds = SHORTEST_SLICE if assignment.is_urgent else shortest_slice(workers)
            if assignment.share is not None:  # a worker without one refutes nothing
                most = math.ceil(seconds * nodes_a_second) if nodes_a_second else None
                searcher.limit(_REFUTED_BOUND, most)
                *_, finding = searcher.work_on(assignment, math.inf)
                nodes = sum(finding.nodes_by_bound.values())
                total, seconds = total + nodes, nodes / (nodes_a_second or 1)
            end = clock + _TASK_SECONDS + seconds
            heapq.heappush(running, (end, assignment.seed, assignment, finding))
        clock, _, assignment, finding = heapq.heappop(running)
        if finding:
            shared.absorb(assignment, finding)
    return clock


def _refutation_seconds(harness: Harness, board: Path, *options: object) -> float:
    require(_solve(harness, board, *options).summary()["statuses"]["too_long"], "not refuted")
    [session] = read_manifest(Location.of(harness.scratch / "run")).sessions
    return session.work_seconds
