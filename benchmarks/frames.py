"""Frames, mixed goals and small runs, each against the plainer way to the same answers."""

import os
import random
import statistics
import timeit
from collections.abc import Iterator, Sequence
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

import pipeline
from benchmarks.harness import CLASSIC, Figure, Harness, reference_boards, require
from solver.host import cache_folder


def frames(harness: Harness) -> Iterator[Figure]:
    few = reference_boards("classic")[:64]
    pipeline.solve_table(few)
    calls = timeit.repeat(lambda: pipeline.solve_table(few), number=1, repeat=200)
    yield Figure(
        "`solve_table`, 64 classic boards, warm", f"{1000 * statistics.median(calls):.2f} ms"
    )
    folder = harness.random_input(1_000_000)
    table, output = pq.read_table(folder), harness.scratch / "from-file"
    in_memory = timeit.timeit(lambda: pipeline.solve_table(table), number=1)
    from_file = pipeline.solve(folder, output, overwrite=True).seconds
    yield Figure(
        "`solve_table`, a million classic boards, against `pipeline.solve`",
        f"{in_memory:.2f} s",
        f"{from_file:.2f} s",
        f"{in_memory / from_file:.2f}",
    )


def _shuffled_goals(count: int) -> list[str]:
    cells, rng = CLASSIC.goal.replace("/", ""), random.Random(1)
    return ["".join(rng.sample(cells, len(cells))) for _ in range(count)]


def _with_goals(harness: Harness, goals: Sequence[str], is_sorted: bool = False) -> Path:
    table = pq.read_table(harness.random_input(len(goals))).replace_schema_metadata()
    table, file = table.append_column("goal", pa.array(goals)), harness.scratch / "goals.parquet"
    pq.write_table(table.sort_by("goal") if is_sorted else table, file)
    return file


def mixed_goals(harness: Harness) -> Iterator[Figure]:
    harness.solve(
        harness.random_input(10), "--in-process", "--heuristic", "flow"
    )  # warms the cache
    tables = set(cache_folder().rglob("*"))
    run = harness.solve(_with_goals(harness, _shuffled_goals(10_000)), "--in-process")
    new = [
        file for file in set(cache_folder().rglob("*")) - tables if os.path.getsize(file) > 2**22
    ]
    require(not new, f"tables were left in the cache: {new[:3]}")
    yield Figure(
        "`solve --in-process`, 10,000 rows with 10,000 goals of 5x5", f"{run.seconds:.1f} s"
    )
    for heuristic, rows in ("exact", 1_000_000), ("flow", 10_000):
        goals, options = (
            _shuffled_goals(4) * (rows // 4),
            ["--in-process", "--heuristic", heuristic],
        )
        _, interleaved, in_order = (
            harness.solve(_with_goals(harness, goals, is_sorted), *options).summary()["seconds"]
            for is_sorted in (False, False, True)  # the first builds the tables
        )
        yield Figure(
            f"`{heuristic}`, {rows:,} rows of four interleaved goals, against the same rows sorted",
            f"{interleaved:.1f} s",
            f"{in_order:.1f} s",
            f"{interleaved / in_order:.2f}",
        )


def small_run(harness: Harness) -> Iterator[Figure]:
    boards = harness.random_input(100)
    default, in_process = (
        min(harness.solve(boards, *options).seconds for _ in range(3))
        for options in ([], ["--in-process"])
    )
    yield Figure(
        "`solve`, 100 classic boards, against `--in-process`",
        f"{default:.2f} s",
        f"{in_process:.2f} s",
        f"{default / in_process:.2f}",
    )
