"""Rates, their intervals and pass@k, from the rows of a folder of grades."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from functools import lru_cache
from math import comb, sqrt
from statistics import NormalDist
from typing import Any, NamedTuple, TypeVar

import pyarrow as pa
import pyarrow.compute as pc

from pipeline.commands.grade.schema import GRADE_SCHEMA
from pipeline.inputs.paths import find_path
from pipeline.store.layout import RESULTS
from pipeline.store.locations import Location
from pipeline.store.manifest import Manifest
from pipeline.store.parts import list_parts
from pipeline.store.reader import open_rows
from solver.board.puzzle import Puzzle

Figures = dict[str, Any]
Key = TypeVar("Key", bound=Hashable)

_Z = NormalDist().inv_cdf(0.975)
_KS = (*range(1, 11), 16, 20, 25, 32, 50, 64, 100, 128, 200, 256, 500, 512, 1000, 1024)
_GOALS_APART = 20  # the commonest; the rest are taken together
_READ = ["goal", "board", "verdict", "optimal_length", "answer_length", "score"]


class Tally(NamedTuple):
    """Boards that are alike in all but their scores. The counts are those of each one."""

    goal: str
    group: str | None
    length: int | None
    answers: int
    solved: int
    optimal: int
    boards: int
    score: float | None  # summed over the boards' answers
    score_squared: float | None  # the squares of the boards' sums, summed


def grade_statistics(folder: Location, manifest: Manifest) -> Figures:
    """Of the rows that are there so far. docs/grading.md describes the result."""
    path = manifest.details.get("group_column")
    answers = [_answers(GRADE_SCHEMA.empty_table(), None), *_read(folder, path)]
    rows = pa.concat_tables(answers)
    pooled = _tallies(rows, ["goal", "length"])
    grouped = _tallies(rows, ["goal", "length", "group"]) if path else []
    sizes = Counter[str]()
    for tally in pooled:
        sizes[tally.goal] += tally.boards * tally.answers
    commonest = sorted(sizes, key=lambda goal: (-sizes[goal], goal))[:_GOALS_APART]
    names = {goal: Puzzle(goal).name for goal in commonest if len(sizes) > 1}
    pools, groups = (
        _split(each, lambda t: names.get(t.goal, "other")) for each in (pooled, grouped)
    )
    return {
        "group_by": manifest.settings.get("group_by"),
        **_with_groups(pooled, grouped),
        "by_goal": {
            name: _with_groups(pools[name], groups[name])
            for name in [*names.values(), "other"]
            if names and name in pools
        },
    }


def _read(folder: Location, path: str | None) -> Iterator[pa.Table]:
    for part in list_parts(folder / RESULTS):
        with open_rows(part.location, GRADE_SCHEMA) as stored:
            column = find_path(stored.schema, path, part.location) if path else None
            for batch in stored.batches([*{*_READ, column.root}] if column else _READ):
                rows = pa.table(batch).filter(pc.field("verdict") != "invalid")
                yield _answers(rows, column.of(rows) if column else None)


def _answers(rows: pa.Table, groups: pa.Array | None) -> pa.Table:
    verdict = rows["verdict"]
    is_optimal = pc.equal(verdict, "optimal")
    # An unproven claim that there is no solution has no length.
    at_goal = pc.is_in(verdict, pa.array(["suboptimal", "unproven"]))
    is_solved = pc.or_(is_optimal, pc.and_(at_goal, rows["answer_length"].is_valid()))
    return pa.table(
        {
            "goal": rows["goal"],
            "group": pa.nulls(len(rows), pa.string())
            if groups is None
            else groups.cast(pa.string()),
            "length": rows["optimal_length"],
            "board": rows["board"],
            "solved": is_solved,
            "optimal": is_optimal,
            "score": rows["score"],
        }
    )


def _tallies(answers: pa.Table, keys: list[str]) -> list[Tally]:
    sums = [([], "count_all"), ("solved", "sum"), ("optimal", "sum"), ("score", "sum")]
    boards = answers.group_by([*keys, "board"], use_threads=False).aggregate(sums)
    boards = boards.append_column("squared", pc.power(boards["score_sum"], 2))
    counts = ["count_all", "solved_sum", "optimal_sum"]
    alike = boards.group_by([*keys, *counts], use_threads=False).aggregate(
        [("board", "count"), ("score_sum", "sum"), ("squared", "sum")]
    )
    values = [*counts, "board_count", "score_sum_sum", "squared_sum"]
    return [
        Tally(row["goal"], row.get("group"), row["length"], *map(row.get, values))
        for row in alike.to_pylist()
    ]


def _split(tallies: list[Tally], key: Callable[[Tally], Key]) -> dict[Key, list[Tally]]:
    parts = defaultdict(list)
    for tally in tallies:
        parts[key(tally)].append(tally)
    return parts


def _with_groups(pooled: list[Tally], grouped: list[Tally]) -> Figures:
    groups = _split(grouped, lambda tally: "null" if tally.group is None else tally.group)
    return {
        **_with_lengths(pooled),
        "by_group": {name: _with_lengths(groups[name]) for name in sorted(groups, key=_natural)},
    }


def _natural(name: str) -> tuple[float, str]:
    """Numbers, such as training steps, sort as numbers."""
    is_number = name.isascii() and name.removeprefix("-").replace(".", "", 1).isdigit()
    return float(name) if is_number else float("inf"), name


def _with_lengths(tallies: list[Tally]) -> Figures:
    lengths = _split(tallies, lambda tally: tally.length)
    known = sorted(length for length in lengths if length is not None)
    return {"all": figures(tallies), "by_length": {n: figures(lengths[n]) for n in known}}


def figures(tallies: list[Tally]) -> Figures:
    def rate(count: Callable[[Tally], int]) -> Figures | None:
        return _estimate(
            (t.boards, t.answers, t.boards * count(t), t.boards * count(t) ** 2) for t in tallies
        )

    most = max((tally.answers for tally in tallies), default=0)
    ks = sorted({most, *(k for k in _KS if k < most)}) if most > 1 else []
    return {
        "answers": sum(tally.boards * tally.answers for tally in tallies),
        "boards": sum(tally.boards for tally in tallies),
        "solve_rate": rate(lambda tally: tally.solved),
        "optimal_rate": rate(lambda tally: tally.optimal),
        "mean_score": _estimate(
            (t.boards, t.answers, t.score, t.score_squared)
            for t in tallies
            if t.score is not None and t.score_squared is not None
        ),
        "pass_at_k": {k: _passing([t for t in tallies if t.answers >= k], k) for k in ks},
    }


def _passing(tallies: list[Tally], k: int) -> Figures:
    def mean(count: Callable[[Tally], int]) -> Figures | None:
        chances = ((t.boards, _pass_at(k, t.answers, count(t))) for t in tallies)
        return _estimate((boards, 1, boards * p, boards * p * p) for boards, p in chances)

    return {
        "boards": sum(tally.boards for tally in tallies),
        "solved": mean(lambda tally: tally.solved),
        "optimal": mean(lambda tally: tally.optimal),
    }


@lru_cache(maxsize=2**16)
def _pass_at(k: int, answers: int, right: int) -> float:
    """The chance that k of a board's answers, drawn without replacement, hold a right one."""
    return 1 - comb(answers - right, k) / comb(answers, k)


def _estimate(terms: Iterable[tuple[int, int, float, float]]) -> Figures | None:
    """The mean over answers, with Wilson's interval for the variance that is seen between boards.

    A term is some boards, the answers of each, and the sum and sum of squares of their totals.
    """
    if not (rows := list(terms)):
        return None
    boards, answers = sum(row[0] for row in rows), sum(row[0] * row[1] for row in rows)
    mean = sum(row[2] for row in rows) / answers
    residue = sum(
        squares - 2 * mean * each * total + count * (mean * each) ** 2
        for count, each, total, squares in rows
    )
    variance = max(residue, 0) * boards / answers**2
    centre = (boards * mean + _Z**2 / 2) / (boards + _Z**2)
    reach = _Z * sqrt(boards * variance + _Z**2 / 4) / (boards + _Z**2)
    low, high = min(max(centre - reach, 0.0), mean), max(min(centre + reach, 1.0), mean)
    return {"value": mean, "low": low, "high": high}
