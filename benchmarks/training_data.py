"""Datasets: with a table and without, with steps and prompts, and a board's first solution."""

import time
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

import solver
from benchmarks.harness import (
    HERE,
    CommandRun,
    Figure,
    Harness,
    reference,
    reference_boards,
    require,
)
from pipeline.settings.lengths import spans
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


def _sampled(harness: Harness, *flags: object) -> tuple[CommandRun, pa.Table]:
    """On two workers, once the code is compiled. The rows are verified."""
    folder = harness.scratch / "sampled"
    command = "dataset", *flags, "-o", folder, "--overwrite", "--json"
    harness.knightshift(*command, "--lengths", 14, "--per-length", 1, "--in-process")
    run = harness.knightshift(*command, "--workers", 2)
    harness.knightshift("verify", folder)
    return run, pq.read_table(folder / "data")


def _filled(run: CommandRun) -> str:
    summary = run.summary()
    short, nulls = spans(summary["unfilled_lengths"]), sum(summary["null_labels"].values())
    return "; ".join(
        [
            f"{_cost(run)} for {summary['rows']:,} boards",
            f"short at length {short}" if short else "no length unfilled",
            f"{nulls:,} null labels",
        ]
    )


def dataset_configs(harness: Harness) -> Iterator[Figure]:
    for goal in "classic", "6x6":
        run, _ = _sampled(harness, "--config", HERE.parent / "configs" / f"dataset-{goal}.toml")
        yield Figure(f"`dataset`, configs/dataset-{goal}.toml, 2 workers", _filled(run))


def dataset_fairness(harness: Harness, per_length: int = 200) -> Iterator[Figure]:
    """On a goal that `dataset` makes no table for, against the figures from a full one."""
    layers = reference("layers")
    flags = "--goal", layers[0]["goal"], "--lengths", "1..", "--per-length", per_length
    run, rows = _sampled(harness, *flags, "--seed", 1)
    lengths, misplaced = np.asarray(rows["length"]), np.asarray(rows["misplaced"])
    require(lengths.max() < len(layers), "a board is longer than the longest")
    errors, short = [], []
    for length, truth in enumerate(layers):
        own = misplaced[lengths == length]
        require(len(own) <= int(truth["boards"]), f"length {length} has more boards than exist")
        if int(truth["boards"]) < per_length:
            continue
        if len(own) < per_length:
            short.append(length)
        else:
            standard_error = float(truth["misplaced_sd"]) / per_length**0.5
            errors.append((own.mean() - float(truth["misplaced_mean"])) / standard_error)
    yield Figure(
        f"`dataset`, {per_length} boards at each length of a 4x7 goal, 2 workers",
        f"{_cost(run)}; {len(errors)} lengths full, to {lengths.max()} moves"
        + (f"; short at length {spans(short)}" if short else ""),
        f"{len(errors) + len(short)} have so many, to {len(layers) - 1} moves",
    )
    spread = np.sqrt(np.mean(np.square(errors)))
    yield Figure(
        "Its mean of `misplaced` at each length, in standard errors from the truth",
        f"{spread:.2f} as a root mean square, {np.abs(errors).max():.1f} at worst",
        "1 for independent uniform boards",
        f"{spread:.2f}",
    )


def dataset_seven_by_seven(
    harness: Harness, longest: int = 70, nodes: int = 1_500_000
) -> Iterator[Figure]:
    """The default budget would go mostly into counts of solutions that are out of its reach."""
    flags = "--goal", "7x7", "--lengths", f"1..{longest}", "--per-length", 20, "--seed", 1
    run, _ = _sampled(harness, *flags, "--max-nodes", nodes)
    work = f"`dataset --max-nodes {nodes}`, 20 boards of 7x7 at each length to {longest}, 2 workers"
    yield Figure(work, _filled(run))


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
