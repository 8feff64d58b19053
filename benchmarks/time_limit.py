"""`--time-limit` on two workers, on boards that the search was not tuned on."""

import shutil
from collections.abc import Iterator
from pathlib import Path

import pyarrow.parquet as pq

from benchmarks.harness import CommandRun, Figure, Harness, require
from pipeline.store.locations import Location
from pipeline.store.manifest import read_manifest

SEED = 20_261_227
_REFUTATION_SECONDS = 4.0  # on one worker, at least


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


def shared_board(
    harness: Harness, count: int = 100, seconds: float = _REFUTATION_SECONDS
) -> Iterator[Figure]:
    """The first board whose lower bound takes that long to refute. Start-up is left out."""
    boards, board = _boards(harness, count), harness.scratch / "board.parquet"
    _solve(harness, boards, "--timeout", seconds / 2, "--workers", 2)
    rows = pq.read_table(harness.scratch / "run" / "results")
    for at, row in enumerate(rows.to_pylist()):
        if row["status"] != "timeout":
            continue
        pq.write_table(rows.select(["board", "goal"]).slice(at, 1), board)
        options = "--max-length", row["lower_bound"], "--time-limit", 15 * seconds
        two = _refutation_seconds(harness, board, *options, "--workers", 2)
        one = two and _refutation_seconds(harness, board, *options, "--workers", 1)
        if one and two and one >= seconds:
            work = f"Refuting {row['lower_bound']} moves for seeded 8x8 board {at}, 2 workers"
            yield Figure(work, f"{two:.1f} s", f"{one:.1f} s on 1", f"{one / two:.2f}")
            return
    require(False, "no board has a refutation of the length wanted")


def _refutation_seconds(harness: Harness, board: Path, *options: object) -> float | None:
    if not _solve(harness, board, *options).summary()["statuses"]["too_long"]:
        return None
    [session] = read_manifest(Location.of(harness.scratch / "run")).sessions
    return session.work_seconds
