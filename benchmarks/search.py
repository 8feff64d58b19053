"""The search alone, on one core, beside the C baseline."""

import time
from collections.abc import Iterator, Sequence
from contextlib import chdir
from itertools import groupby, product
from typing import Any

import numpy as np

from benchmarks.harness import CLASSIC, HERE, Figure, Harness, reference, reference_boards, require
from solver.analysis.sampling import random_boards
from solver.board.puzzle import Puzzle
from solver.exact.table import build_table, load_table
from solver.heuristics import load_estimate
from solver.results import Results, Status
from solver.search.searcher import Searcher
from solver.settings import DEFAULT_MEMORY, PRUNING_NAMES, SearchSettings

FRESH_SEED = 2027  # no setting was tried on these boards
_TWO_EMPTY = "11111111/01111111/00111111/000*1111/0000*111/00000011/00000001/00000000"
_FRESH = {
    "6x6": ("6x6", 2000),
    "7x7": ("7x7", 200),
    "8x8": ("8x8", 100),
    "8x8 (two empty squares)": (_TWO_EMPTY, 50),
}


def _search(puzzle: Puzzle, texts: Sequence[str], **settings: Any) -> Results:
    boards = np.array([puzzle.parse(text) for text in texts])
    return Searcher(puzzle, SearchSettings(**settings)).solve(boards)


def _fresh(puzzle: Puzzle, count: int) -> list[str]:
    return [puzzle.format(*row) for row in random_boards(puzzle, FRESH_SEED, 0, count).tolist()]


def _agree(results: Results, lengths: Sequence[int]) -> None:
    for ours, theirs in zip(results.length, lengths, strict=True):
        require(ours == theirs or min(ours, theirs) < 0, f"a length of {ours}, not {theirs}")


def _faster(work: str, seconds: float, baseline: float) -> Figure:
    return Figure(work, f"{seconds:.2f} s", f"{baseline:.2f} s", f"{baseline / seconds:,.2f}x")


def _solved(results: Results) -> str:
    return f"{np.sum(results.status == Status.SOLVED)} of {len(results)}"


def classic(harness: Harness) -> Iterator[Figure]:
    boards, baseline = reference_boards("classic"), harness.classic_baseline
    results = _search(CLASSIC, boards, heuristic="flow")
    _agree(results, baseline.lengths)
    yield _faster("`flow`, 2,000 classic boards", results.seconds.sum(), baseline.seconds)

    short = [row["board"] for row in reference("classic_random") if int(row["true_length"]) < 23]
    plain = harness.baseline("misplaced", CLASSIC, short)
    results = _search(CLASSIC, short, heuristic="misplaced", memory=0)
    _agree(results, plain.lengths)
    ours, theirs = results.nodes_expanded.sum() / results.seconds.sum(), plain.nodes / plain.seconds
    yield Figure(
        "`misplaced --memory 0`, nodes a second",
        f"{ours / 1e6:.0f} million",
        f"{theirs / 1e6:.0f} million",
        f"{ours / theirs:.2f}x",
    )

    build_table(Puzzle.from_goal("guarini"))  # loads the compiled code
    began = time.perf_counter()
    build_table(CLASSIC)
    yield _faster("Building the classic table", time.perf_counter() - began, baseline.seconds)


def agreement(harness: Harness) -> Iterator[Figure]:
    boards = random_boards(CLASSIC, FRESH_SEED, 0, 100_000)
    results = Searcher(CLASSIC, SearchSettings("flow")).solve(boards)
    require(np.array_equal(results.length, load_table(CLASSIC).lengths(boards)), "flow is wrong")
    yield Figure("`flow` equals the exact table, classic boards", _solved(results))


def six_by_six(harness: Harness) -> Iterator[Figure]:
    puzzle, boards = Puzzle.from_goal("6x6"), reference_boards("6x6")
    baseline, results = harness.baseline("flow", puzzle, boards), _search(puzzle, boards)
    _agree(results, baseline.lengths)
    yield _faster("100 boards of 6x6", results.seconds.sum(), baseline.seconds)


def seven_by_seven(harness: Harness) -> Iterator[Figure]:
    puzzle, boards = Puzzle.from_goal("7x7"), reference_boards("7x7")
    baseline = harness.baseline("flow", puzzle, boards, timeout=2)
    results = _search(puzzle, boards, timeout=2)
    _agree(results, baseline.lengths)
    yield Figure(
        "30 boards of 7x7, solved within 2 s each",
        f"{_solved(results)}, in {results.seconds.sum():.1f} s together",
        f"{sum(length >= 0 for length in baseline.lengths)} of {len(boards)}",
    )


def _by_goal(name: str) -> list[tuple[Puzzle, list[dict[str, str]]]]:
    groups = groupby(reference(name), key=lambda row: row["goal"])
    return [(Puzzle.from_goal(goal), list(rows)) for goal, rows in groups]


def _hard_cases() -> Iterator[tuple[str, list[tuple[Puzzle, list[dict[str, str]]]]]]:
    yield "8x8", [(Puzzle.from_goal("8x8"), reference("8x8_random"))]
    yield "several empty squares", _by_goal("several_empty")
    yield "hard.csv", _by_goal("hard")


def _within_bounds(cases: list[tuple[Puzzle, list[dict[str, str]]]], timeout: float) -> Results:
    pieces = []
    for puzzle, rows in cases:
        results = _search(puzzle, [row["board"] for row in rows], timeout=timeout)
        for row, low, high in zip(rows, results.lower_bound, results.upper_bound, strict=True):
            require(int(row["at_least"]) <= high, f"{row['board']} has no solution, or a false one")
            require(low <= int(row["at_most"] or high), f"{row['board']} has a false bound")
        pieces.append(results)
    return Results.concatenate(pieces)


def hard_boards(harness: Harness) -> Iterator[Figure]:
    for name, cases in _hard_cases():
        results = _within_bounds(cases, 10)
        yield Figure(f"{name}, proven within 10 s each", _timings(results))
        results = _within_bounds(cases, 1)
        gaps = results.upper_bound - results.lower_bound
        yield Figure(
            f"{name}, 1 s each: all have a solution",
            f"{_solved(results)} proven; mean gap {gaps.mean():.2f}, "
            f"{gaps.sum() / max(np.count_nonzero(gaps), 1):.2f} if unproven, at most {gaps.max()}",
        )


def _timings(results: Results) -> str:
    median, mean = np.median(results.seconds) * 1000, np.mean(results.seconds) * 1000
    return f"{_solved(results)}; median {median:,.1f} ms, mean {mean:,.1f} ms"


def fresh_boards(harness: Harness) -> Iterator[Figure]:
    for name, (goal, count) in _FRESH.items():
        puzzle = Puzzle.from_goal(goal)
        results = _search(puzzle, _fresh(puzzle, count), timeout=10)
        yield Figure(f"Seeded {name} boards, within 10 s each", _timings(results))


def counters(harness: Harness) -> Iterator[Figure]:
    """Which search of the portfolio takes the time, and which ends the boards."""
    for name, (goal, count) in _FRESH.items():
        searcher = Searcher(puzzle := Puzzle.from_goal(goal), SearchSettings("flow", timeout=1))
        seconds = searcher.solve(random_boards(puzzle, FRESH_SEED, 0, count)).seconds.sum()
        for search, its in searcher.counters().items():
            yield Figure(
                f"Seeded {name} boards, within 1 s each: {search}",
                f"{its.nodes:,} nodes in {its.seconds:.2f} s; refuted {its.bounds_refuted:,} "
                f"bounds, and ended {its.boards_ended:,} boards",
                f"{seconds:.2f} s in all, with the linear programme",
                f"{its.seconds / seconds:.2f}",
            )


def pruning(harness: Harness) -> Iterator[Figure]:
    puzzle, boards = Puzzle.from_goal("7x7"), reference_boards("7x7")
    for rules in PRUNING_NAMES:
        results = _search(puzzle, boards, pruning=rules, timeout=1)
        nodes = np.exp(np.log(results.nodes_expanded).mean())
        yield Figure(
            f"7x7 with `--pruning {rules}`, within 1 s each",
            f"{_solved(results)} in {results.seconds.sum():.1f} s; {nodes:,.0f} nodes a board",
        )


def own_heuristic(harness: Harness) -> Iterator[Figure]:
    page = (HERE.parent / "docs" / "heuristics.md").read_text(encoding="utf-8")
    (harness.scratch / "mine.py").write_text(page.split("```python")[1].split("```")[0])
    with chdir(harness.scratch):
        estimate = load_estimate("mine:misplaced")
    boards = [row["board"] for row in reference("classic_random") if int(row["true_length"]) < 22]
    for memory in 0, DEFAULT_MEMORY:
        own = _search(CLASSIC, boards, heuristic=estimate.name, estimate=estimate, memory=memory)
        built_in = _search(CLASSIC, boards, heuristic="misplaced", memory=memory)
        require(np.array_equal(own.nodes_expanded, built_in.nodes_expanded), "other nodes")
        work = f"The manual's own heuristic against `misplaced`, `--memory {memory}`"
        yield _faster(work, own.seconds.sum(), built_in.seconds.sum())


def timeouts(harness: Harness) -> Iterator[Figure]:
    puzzle, latest = Puzzle.from_goal("8x8"), 0.0
    for heuristic, timeout in product(("flow", "distance", "misplaced"), (0.05, 0.1, 0.2, 0.5, 1)):
        results = _search(
            puzzle,
            _fresh(puzzle, 10 if heuristic == "flow" else 2),
            heuristic=heuristic,
            timeout=timeout,
        )
        latest = max(latest, results.seconds.max() - timeout)
    yield Figure("Longest overrun of `--timeout`", f"{latest * 1000:.0f} ms")
