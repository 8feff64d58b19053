"""Datasets with steps and prompts, and the first of a board's many solutions."""

import time
from collections.abc import Iterator

import numpy as np

import solver
from benchmarks.harness import CommandRun, Figure, Harness, reference_boards, require
from solver.analysis.counting import SolutionGraph
from solver.board.puzzle import Puzzle

_STEPS = "--steps", "--prompts"


def _dataset(harness: Harness, rows: int, *flags: str) -> CommandRun:
    """At short lengths the other labels cost least, so steps and prompts weigh most."""
    place = "-o", harness.scratch / "steps", "--overwrite", "--in-process", "--json"
    run = harness.knightshift(
        "dataset", "--lengths", "12..21", "--per-length", rows // 10, *flags, *place
    )
    require(run.summary()["rows"] == rows, "a length was not filled")
    return run


def _cost(run: CommandRun) -> str:
    return f"{run.seconds:.1f} s, {run.largest_megabytes:,.0f} MB"


def steps(harness: Harness, rows: int = 100_000) -> Iterator[Figure]:
    _dataset(harness, 10, *_STEPS)  # warms the cache
    plain, full = _dataset(harness, rows), _dataset(harness, rows, *_STEPS)
    harness.knightshift("verify", harness.scratch / "steps")
    yield Figure(
        f"`dataset --steps --prompts`, {rows:,} classic boards of 12 to 21 moves, in one process",
        _cost(full),
        f"{_cost(plain)} without the flags",
        f"{full.seconds / plain.seconds:.2f}",
    )
    large = _dataset(harness, 10 * rows, *_STEPS)
    yield Figure(
        f"The same with {10 * rows:,} boards",
        _cost(large),
        f"{_cost(full)} for {rows:,}",
        f"{large.seconds / full.seconds:.1f}",
    )


def first_solution(_: Harness, count: int = 10) -> Iterator[Figure]:
    puzzle, seconds, found = Puzzle.from_goal("6x6"), np.zeros(2), 0
    next(solver.solutions(puzzle.goal, puzzle.goal))  # warms the cache
    for board in reference_boards("6x6")[:count]:
        began = time.process_time()
        first = next(solver.solutions(board, "6x6"))
        between = time.process_time()
        boards, lengths = np.array([puzzle.parse(board)]), np.array([len(first)])
        found += int(SolutionGraph(puzzle, None).count(boards, lengths)[0])
        seconds += between - began, time.process_time() - between
        require(solver.play(board, first, "6x6") == puzzle.goal, "the moves are no solution")
    yield Figure(
        f"`solver.solutions`, the first solution of each of {count} 6x6 boards",
        f"{seconds[0]:.2f} s",
        f"{seconds[1]:.2f} s only to count all {found:,}",
        f"{seconds[0] / seconds[1]:.2f}",
    )
