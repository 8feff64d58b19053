"""Certificates for boards that their maker was not tuned on, in two processes."""

import shutil
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from statistics import median
from typing import NamedTuple

import pyarrow.parquet as pq

from benchmarks.harness import Figure, Harness, reference
from solver.certificates import CertificateMaker, NoProof, check, warm_up

SEED = 20_261_229


class BoardSet(NamedTuple):
    name: str
    goals: list[str]
    boards: int  # for each goal
    solve_seconds: int  # for all of a goal's boards
    timeout: int  # for one certificate


class Cost(NamedTuple):
    make_seconds: float
    check_seconds: float
    kilobytes: float


def _board_sets() -> Iterator[BoardSet]:
    yield BoardSet("classic", ["classic"], 1000, 15, 60)
    yield BoardSet("6x6", ["6x6"], 300, 15, 60)
    yield BoardSet("7x7", ["7x7"], 100, 15, 60)
    yield BoardSet("8x8", ["8x8"], 100, 60, 20)
    goals = sorted({row["goal"] for row in reference("several_empty")})
    yield BoardSet("several empty squares", goals, 10, 5, 5)


def _solved(harness: Harness, boards: BoardSet) -> Iterator[dict[str, str]]:
    for goal in boards.goals:
        folder = harness.scratch / "certificates"
        shutil.rmtree(folder, ignore_errors=True)
        sample = "-n", boards.boards, "--goal", goal, "--seed", SEED
        harness.knightshift("generate", *sample, "-o", folder / "boards")
        search = "--heuristic", "flow", "--time-limit", boards.solve_seconds
        harness.knightshift("solve", folder / "boards", "-o", folder / "run", *search)
        rows = pq.read_table(folder / "run" / "results", columns=["board", "goal", "moves"])
        yield from rows.drop_null().to_pylist()


def _cost(row: dict[str, str], timeout: float) -> Cost | None:
    """A wrong solution or a refused proof raises, and so fails the benchmark."""
    began = time.process_time()
    try:
        certificate = CertificateMaker(row["board"], row["goal"], row["moves"]).advance(timeout)
    except NoProof:
        return None
    if not certificate:
        return None
    made = time.process_time()
    check.check(certificate)
    return Cost(made - began, time.process_time() - made, len(certificate) / 1000)


def certificates(harness: Harness) -> Iterator[Figure]:
    """Times are of the processor, for the rows that got a certificate."""
    warm_up()
    with ProcessPoolExecutor(2, get_context("spawn"), warm_up) as pool:
        for boards in _board_sets():
            rows = list(_solved(harness, boards))
            costs = filter(None, pool.map(partial(_cost, timeout=boards.timeout), rows))
            making, checking, sizes = zip(*costs, strict=True)
            yield Figure(
                f"Certificates, {boards.name}, within {boards.timeout} s each",
                f"{len(sizes):,} of {boards.boards * len(boards.goals):,} ({len(rows):,} solved); "
                f"make: median {median(making) * 1000:.0f} ms, most {max(making):.2f} s; "
                f"check: {median(checking) * 1000:.0f} ms, {max(checking):.2f} s; "
                f"size: {median(sizes):.1f} kB, {max(sizes):,.0f} kB",
            )
