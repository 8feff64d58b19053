"""Whole commands, as a user runs them."""

import json
import os
import shutil
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

import pipeline
from benchmarks.harness import Figure, Harness, reference, reference_boards, require

MILLION = 1_000_000


def throughput(harness: Harness) -> Iterator[Figure]:
    baseline = len(harness.classic_baseline.lengths) / harness.classic_baseline.seconds
    harness.solve(harness.random_input(1000), "--in-process")  # warms the cache
    run = harness.solve(harness.random_input(10 * MILLION), "--workers", 2)
    rate = 10 * MILLION / run.seconds
    yield Figure(
        "`solve`, 10 million classic boards, 2 workers",
        f"{run.seconds:.1f} s, {rate:,.0f} a second; peak {run.largest_megabytes:.0f} MB",
        f"{baseline:,.0f} a second",
        f"{rate / baseline:,.0f}x",
    )


def judge(harness: Harness) -> Iterator[Figure]:
    sample = harness.scratch / "sample.in"
    sample.write_text("\n".join(["2", *reference_boards("classic")[:2]]).replace("/", "\n"))
    runs = [harness.knightshift("judge", "scoi", sample) for _ in range(2)]
    yield Figure("`judge`, two boards", f"{runs[-1].seconds:.2f} s")


def first_use(harness: Harness) -> Iterator[Figure]:
    cases = {
        "the README's board": ["10110/01*11/10111/01001/00000"],
        "a 6x6 board": [reference_boards("6x6")[0], "--goal", "6x6"],
    }
    for name, arguments in cases.items():
        with patch.dict(os.environ, KNIGHTSHIFT_CACHE=tempfile.mkdtemp(dir=harness.scratch)):
            cold, warm = (harness.knightshift("show", *arguments).seconds for _ in range(2))
        work = f"`show` on {name}, with an empty cache against a warm one"
        yield Figure(work, f"{cold:.1f} s", f"{warm:.1f} s", f"{cold / warm:.1f}")


def _layouts(harness: Harness, count: int) -> Iterator[tuple[str, Path]]:
    generated, other = harness.random_input(count), harness.scratch / "layout"
    yield "parts from `generate`", generated
    table = pq.read_table(generated)
    for name, files in ("one row group", 1), ("1,000 files", 1000):
        other.mkdir()
        rows = count // files
        for number in range(files):
            piece = table.slice(number * rows, rows)
            pq.write_table(piece, other / f"{number:04}.parquet", row_group_size=rows)
        yield name, other
        shutil.rmtree(other)


def growth(harness: Harness) -> Iterator[Figure]:
    small, large = (
        {name: harness.solve(boards, "--workers", 2) for name, boards in _layouts(harness, count)}
        for count in (MILLION, 10 * MILLION)
    )
    for name, before in small.items():
        after = large[name]
        yield Figure(
            f"From 1 to 10 million boards, {name}",
            f"{after.seconds:.1f} s, driver {after.driver_megabytes:.0f} MB",
            f"{before.seconds:.1f} s, driver {before.driver_megabytes:.0f} MB",
            f"time {after.seconds / before.seconds:.1f}x, "
            f"memory {after.driver_megabytes / before.driver_megabytes:.2f}x",
        )


def _wide_inputs(harness: Harness) -> Iterator[tuple[str, Path]]:
    """Files of a few megabytes, most of them boards, that decode to gigabytes."""
    boards = pq.read_table(harness.random_input(300_000))["board"]
    file = harness.scratch / "wide.parquet"
    for name, narrow, wide, width in (
        ("300,000 rows of 1 byte", 300_000, 0, 1),
        ("200,000 rows that share 10 KB", 0, 200_000, 10_000),
        ("3,000 rows that share 1 MB", 0, 3000, MILLION),
        ("the same after 200,000 narrow ones", 200_000, 3000, MILLION),
    ):
        codes = np.repeat(np.array([0, 1], np.int32), [narrow, wide])
        prompts = pa.DictionaryArray.from_arrays(codes, ["x", "x" * width])
        table = pa.table({"board": boards[: len(codes)], "prompt": prompts})
        pq.write_table(table, file, store_schema=False)  # so that it is read as plain text
        yield name, file


def wide_rows(harness: Harness) -> Iterator[Figure]:
    (_, narrow), *others = (
        (name, harness.solve(file, "--workers", 2)) for name, file in _wide_inputs(harness)
    )
    for name, run in others:
        require(run.largest_megabytes < 1000, f"{name}: {run.largest_megabytes:.0f} MB")
        yield Figure(
            f"`solve`, largest process, {name}; against 300,000 narrow rows",
            f"{run.largest_megabytes:.0f} MB, in {run.seconds:.0f} s",
            f"{narrow.largest_megabytes:.0f} MB, in {narrow.seconds:.0f} s",
            f"{run.largest_megabytes / narrow.largest_megabytes:.1f}x",
        )


def two_workers(harness: Harness) -> Iterator[Figure]:
    harness.solve(harness.random_input(1000), "--heuristic", "flow", "--in-process")
    seconds = []
    for workers in 1, 2:
        harness.solve(harness.random_input(100_000), "--heuristic", "flow", "--workers", workers)
        manifest = json.loads((harness.scratch / "run" / "manifest.json").read_text())
        seconds.append(manifest["sessions"][-1]["work_seconds"])
    yield Figure(
        "`flow`, 100,000 classic boards, 2 workers against 1, start-up aside",
        f"{seconds[1]:.1f} s",
        f"{seconds[0]:.1f} s",
        f"{seconds[0] / seconds[1]:.2f}x",
    )


def many_parts(harness: Harness, rows: int = 4 * MILLION) -> Iterator[Figure]:
    """What one more part costs the driver, where a task has many, as on a wide cluster."""
    boards, parts, seconds = harness.random_input(rows), [], []
    pipeline.solve_table(reference_boards("classic"), heuristic="exact")  # loads the table
    for max_rows in 250_000, 250_000, 1000:  # the first run loads Ray
        with (
            patch("pipeline.execution.job.Job.max_rows", max_rows),
            patch("pipeline.execution.planner.TASKS_A_SECOND", 4),
        ):
            began = time.process_time()
            run = pipeline.solve(boards, harness.scratch / "parts", overwrite=True, workers=2)
        seconds.append(time.process_time() - began)
        parts.append(len(list(Path(run.results).glob("part-*"))))
    each = (seconds[2] - seconds[1]) / (parts[2] - parts[1])
    yield Figure(
        f"The driver's CPU time for a part, from runs of {parts[2]:,} and {parts[1]} parts",
        f"{each * 1e3:.2f} ms, or {1 / each:,.0f} parts a second",
    )


def whole_space(harness: Harness) -> Iterator[Figure]:
    boards = harness.scratch / "all"
    generated = harness.knightshift("generate", "--all", "-o", boards, "--workers", 2)
    yield Figure("`generate --all`", f"{generated.seconds:.0f} s, {_size(boards)}")
    run, folder = harness.solve(boards, "--workers", 2), harness.scratch / "run"
    census = {row["length"]: int(row["boards"]) for row in reference("classic_census")}
    require(run.summary()["lengths"] == census, "the histogram is not the census")
    yield Figure(
        f"`solve`, all {run.summary()['rows']:,} classic boards; the histogram equals the census",
        f"{run.seconds:.0f} s, {_size(folder)}",
    )
    verified = harness.knightshift("verify", folder)
    yield Figure("`verify` of that run", f"{verified.seconds:.0f} s")


def _size(folder: Path) -> str:
    return f"{sum(file.stat().st_size for file in folder.rglob('*')) / 1e6:,.0f} MB"
