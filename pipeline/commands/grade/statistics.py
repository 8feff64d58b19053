"""Rates, their intervals and pass@k, from the rows of a folder of grades."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable
from functools import lru_cache
from math import comb, sqrt
from statistics import NormalDist
from typing import TypeVar

from pipeline.commands.dataset.columns import TIERS
from pipeline.commands.grade.tallies import AnswerTally, read_answers, tally_boards
from pipeline.commands.measures.distribution import Figures
from pipeline.store.goals import GOALS_APART, OTHER
from pipeline.store.locations import Location
from pipeline.store.manifest import Manifest
from solver.board.puzzle import Puzzle

Key = TypeVar("Key", bound=Hashable)

_Z = NormalDist().inv_cdf(0.975)
_KS = (*range(1, 11), 16, 20, 25, 32, 50, 64, 100, 128, 200, 256, 500, 512, 1000, 1024)


def grade_statistics(folder: Location, manifest: Manifest) -> Figures:
    """Of the rows that are there so far. docs/grading.md describes the result."""
    path = manifest.details.get("group_column")
    answers = read_answers(folder, path)
    pooled, grouped = tally_boards(answers, False), tally_boards(answers, True) if path else []
    sizes = Counter[str]()
    for tally in pooled:
        sizes[tally.goal] += tally.boards * tally.answers
    commonest = sorted(sizes, key=lambda goal: (-sizes[goal], goal))[:GOALS_APART]
    names = {goal: Puzzle(goal).name for goal in commonest if len(sizes) > 1}
    pools, groups = (_split(each, lambda t: names.get(t.goal, OTHER)) for each in (pooled, grouped))
    return {
        "group_by": manifest.settings.get("group_by"),
        **_with_groups(pooled, grouped),
        "by_goal": {
            name: _with_groups(pools[name], groups[name])
            for name in [*names.values(), OTHER]
            if names and name in pools
        },
    }


def _split(
    tallies: list[AnswerTally], key: Callable[[AnswerTally], Key]
) -> dict[Key, list[AnswerTally]]:
    parts = defaultdict(list)
    for tally in tallies:
        parts[key(tally)].append(tally)
    return parts


def _with_groups(pooled: list[AnswerTally], grouped: list[AnswerTally]) -> Figures:
    groups = _split(grouped, lambda tally: str(tally.group))
    return {
        **_with_lengths(pooled),
        "by_group": {name: _with_lengths(groups[name]) for name in sorted(groups, key=_natural)},
    }


def _natural(name: str) -> tuple[float, str]:
    """Numbers, such as training steps, sort as numbers, and tiers from easy to hard."""
    if name in TIERS:
        return float("inf"), str(TIERS.index(name))
    is_number = name.isascii() and name.removeprefix("-").replace(".", "", 1).isdigit()
    return float(name) if is_number else float("inf"), name


def _with_lengths(tallies: list[AnswerTally]) -> Figures:
    lengths = _split(tallies, lambda tally: tally.length)
    known = sorted(length for length in lengths if length is not None)
    return {"all": figures(tallies), "by_length": {n: figures(lengths[n]) for n in known}}


def figures(tallies: list[AnswerTally]) -> Figures:
    def rate(count: Callable[[AnswerTally], int]) -> Figures | None:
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


def _passing(tallies: list[AnswerTally], k: int) -> Figures:
    def mean(count: Callable[[AnswerTally], int]) -> Figures | None:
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
    """The mean over answers, with Wilson's interval at the effective sample size.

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
    # As many independent right-or-wrong answers as would vary as much as the boards are seen to.
    size, most = float(boards), mean * (1 - mean) * answers**2 * (boards - 1) / boards
    if most > 0:
        size = max(boards, most / max(residue, most / answers))
    centre = (size * mean + _Z**2 / 2) / (size + _Z**2)
    reach = _Z * sqrt(max(size * mean * (1 - mean), 0) + _Z**2 / 4) / (size + _Z**2)
    low, high = min(max(centre - reach, 0.0), mean), max(min(centre + reach, 1.0), mean)
    return {"value": mean, "low": low, "high": high}
