"""Goals with other rules: whole commands, with compiled code but no table in the cache."""

import os
import random
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path
from unittest.mock import patch

import pyarrow as pa
import pyarrow.parquet as pq

import pipeline
from benchmarks.harness import CommandRun, Figure, Harness, reference, require
from solver.board.puzzle import BoardError, Puzzle

_BISHOPS = "0000/****/****/****/1111+bishop+white-first+no-attack"
_OWN_GOALS = 2000
_PIECES = ("", "+bishop", "+rook", "+queen", "+king")
_TURNS = ("", "+white-first", "+black-first")


def other_rules(harness: Harness) -> Iterator[Figure]:
    known = reference("rules")
    bishops = next(row for row in known if row["goal"] == _BISHOPS)
    with patch.dict(os.environ, KNIGHTSHIFT_CACHE=(cache := tempfile.mkdtemp(dir=harness.scratch))):
        _solve(harness, known, Path(cache))  # compiles
        for work, rows in {
            f"`solve`, the {len(known)} puzzles of `tests/reference/rules.csv`": known,
            f"`solve`, {_OWN_GOALS:,} small puzzles, each with a goal of its own": _small_puzzles(),
        }.items():
            run = _solve(harness, rows, Path(cache))
            yield Figure(
                work, f"{run.seconds:.1f} s; largest process {run.largest_megabytes:.0f} MB"
            )
        shutil.rmtree(Path(cache, "tables"), ignore_errors=True)
        cold, warm = (
            harness.knightshift("show", bishops["board"], "--goal", bishops["goal"], "--json")
            for _ in range(2)
        )
    require(cold.summary()["length"] == _length(bishops), "the bishops' length is wrong")
    yield Figure(
        "`show`, the bishops' exchange, against the same with its table in the cache",
        f"{cold.seconds:.2f} s",
        f"{warm.seconds:.2f} s",
        f"{cold.seconds / warm.seconds:.2f}",
    )


def _length(row: dict[str, str]) -> int | None:
    return int(row["true_length"]) if row["true_length"] else None


def _solve(harness: Harness, rows: list[dict[str, str]], cache: Path) -> CommandRun:
    file, output = harness.scratch / "rules.parquet", harness.scratch / "rules"
    pq.write_table(pa.Table.from_pylist(rows), file)
    shutil.rmtree(cache / "tables", ignore_errors=True)
    run = harness.knightshift("solve", file, "-o", output, "--overwrite", "--json")
    for row in pq.read_table(output / "results").to_pylist():
        require(row["status"] in ("solved", "unsolvable"), f"a row is {row['status']}")
        if "true_length" in row:
            require(row["length"] == _length(row), f"the length of {row['board']} is wrong")
    require(pipeline.verify(output).ok, "a solution is wrong")
    return run


def _small_puzzles() -> list[dict[str, str]]:
    """Grids of 3x3 to 4x4, with up to 3 holes and 3 pieces of each colour, and some rule."""
    rng, boards = random.Random(1), dict[str, str]()
    while len(boards) < _OWN_GOALS:
        rows, columns = rng.randint(3, 4), rng.randint(3, 4)
        holes = rng.sample(range(rows * columns), rng.randint(0, 3))
        pieces = "0" * rng.randint(1, 3) + "1" * rng.randint(1, 3)
        squares = pieces.ljust(rows * columns - len(holes), "*")
        board, goal = (_placed(rng.sample(squares, len(squares)), holes, columns) for _ in range(2))
        rules = rng.choice(_PIECES) + rng.choice(_TURNS) + rng.choice(("", "+no-attack"))
        try:
            Puzzle.from_goal(goal + rules).parse(board)
        except BoardError:  # no empty square, or an attack
            continue
        if rules:
            boards[goal + rules] = board
    return [{"board": board, "goal": goal} for goal, board in boards.items()]


def _placed(cells: list[str], holes: list[int], columns: int) -> str:
    for hole in sorted(holes):
        cells.insert(hole, "#")
    return "/".join("".join(cells[at : at + columns]) for at in range(0, len(cells), columns))
