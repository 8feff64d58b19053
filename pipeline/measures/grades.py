"""Rates, their intervals and pass@k, from the rows of a folder of grades."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable
from functools import lru_cache
from math import comb, sqrt
from typing import NamedTuple, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from pipeline.answers.texts import values_as_text
from pipeline.inputs.arrays import one_array, string_buffers
from pipeline.inputs.columns import ColumnPath, find_path
from pipeline.measures.differences import MOST_COMPARED, BoardMeans, Z, paired_differences
from pipeline.measures.distribution import Figures
from pipeline.store.datasets import TIERS
from pipeline.store.goals import GOALS_APART, OTHER
from pipeline.store.grades import GRADE_SCHEMA, VERDICTS
from pipeline.store.layout import RESULTS
from pipeline.store.locations import Location
from pipeline.store.manifest import Manifest
from pipeline.store.parts import list_parts
from pipeline.store.reader import StoredRows, open_rows
from solver.board.puzzle import Puzzle

Key = TypeVar("Key", bound=Hashable)

_KS = (*range(1, 11), 16, 20, 25, 32, 50, 64, 100, 128, 200, 256, 500, 512, 1000, 1024)
_READ = ["goal", "board", "verdict", "optimal_length", "answer_length", "score", "truncated"]
_WEIGHTS = np.random.default_rng(0).integers(2**63, size=40) | 1


class AnswerTally(NamedTuple):
    """Boards that are alike in all but their scores. The counts are those of each one."""

    goal: str
    group: str | None
    length: int | None
    answers: int
    solved: int
    optimal: int
    unparsable: int
    truncated: int | None  # older grades do not say
    boards: int
    score: float | None  # summed over the boards' answers
    score_squared: float | None  # the squares of the boards' sums, summed


def grade_statistics(folder: Location, manifest: Manifest) -> Figures:
    """Of the rows that are there so far. docs/grading.md describes the result."""
    path = manifest.details.get("group_column")
    answers = _read_answers(folder, path)
    pooled, grouped = _tally_boards(answers, False), _tally_boards(answers, True) if path else []
    sizes = Counter[str]()
    for tally in pooled:
        sizes[tally.goal] += tally.boards * tally.answers
    commonest = sorted(sizes, key=lambda goal: (-sizes[goal], goal))[:GOALS_APART]
    names = {goal: Puzzle(goal).name for goal in commonest if len(sizes) > 1}
    pools, groups = (_split(each, lambda t: names.get(t.goal, OTHER)) for each in (pooled, grouped))
    overall = _with_groups(pooled, grouped)
    for group, verdicts in _verdicts_by_group(answers).items() if path else ():
        overall["by_group"][group]["verdicts"] = verdicts
    return {
        "group_by": manifest.settings.get("group_by"),
        **overall,
        "differences": _differences(answers, list(overall["by_group"])),
        "by_goal": {
            name: _with_groups(pools[name], groups[name])
            for name in [*names.values(), OTHER]
            if names and name in pools
        },
    }


def _verdicts_by_group(answers: pa.Table) -> dict[str, dict[str, int]]:
    found: dict[str, dict[str, int]] = defaultdict(lambda: dict.fromkeys(VERDICTS, 0))
    counts = answers.group_by(["group", "verdict"], use_threads=False).aggregate(
        [([], "count_all")]
    )
    for row in counts.to_pylist():
        found[row["group"]][row["verdict"]] = row["count_all"]
    return found


def _differences(answers: pa.Table, groups: list[str]) -> list[Figures]:
    if len(groups) < 2:
        return []
    keys = answers["board"].to_numpy() + _codes(answers["goal"]) * _WEIGHTS[-1]
    columns = {"optimal_rate": "optimal", "solve_rate": "solved", "mean_score": "score"}
    values = {figure: answers[name].to_numpy() for figure, name in columns.items()}
    names, codes = one_array(answers["group"]).dictionary.to_pylist(), _codes(answers["group"])
    means = {}
    for group in groups[:MOST_COMPARED]:
        rows = np.flatnonzero(codes == names.index(group))
        means[group] = BoardMeans.of(
            keys[rows], {name: each[rows] for name, each in values.items()}
        )
    return paired_differences(means)


def _codes(column: pa.ChunkedArray) -> NDArray[np.int32]:
    return np.asarray(one_array(column).indices)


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

    knows_truncated = all(tally.truncated is not None for tally in tallies)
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
        "unparsable_rate": rate(lambda tally: tally.unparsable),
        "truncated_rate": rate(lambda tally: tally.truncated or 0) if knows_truncated else None,
        "pass_at_k": {k: _passing([t for t in tallies if t.answers >= k], k) for k in ks},
    }


def truncated_answers(figures: Figures) -> int | None:
    rate = figures["truncated_rate"]
    return round(rate["value"] * figures["answers"]) if rate else None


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
    squared_error = sum(
        squares - 2 * mean * each * total + count * (mean * each) ** 2
        for count, each, total, squares in rows
    )
    # As many independent right-or-wrong answers as would vary as much as the boards are seen to.
    size, most = float(boards), mean * (1 - mean) * answers**2 * (boards - 1) / boards
    if most > 0:
        size = max(boards, most / max(squared_error, most / answers))
    centre = (size * mean + Z**2 / 2) / (size + Z**2)
    half_width = Z * sqrt(max(size * mean * (1 - mean), 0) + Z**2 / 4) / (size + Z**2)
    low, high = min(max(centre - half_width, 0.0), mean), max(min(centre + half_width, 1.0), mean)
    return {"value": mean, "low": low, "high": high}


def _read_answers(folder: Location, group_path: str | None) -> pa.Table:
    """A few bytes for each answer that was judged."""
    tables = [_answers(GRADE_SCHEMA.empty_table(), None)]
    for part in list_parts(folder / RESULTS):
        with open_rows(part.location, GRADE_SCHEMA) as stored:
            column = _group_column(stored, group_path, part.location) if group_path else None
            for batch in stored.batches([*{*_READ, column.root}] if column else _READ):
                rows = pa.table(batch)
                tables.append(_answers(rows, column.of(rows) if column else None))
    return pa.concat_tables(tables).unify_dictionaries()


def _group_column(stored: StoredRows, path: str, place: Location) -> ColumnPath | None:
    """An input's column is renamed if grades have since gained a column of its name."""
    renamed = dict(zip(stored.input_names, stored.schema.names[len(GRADE_SCHEMA) :], strict=True))
    return find_path(stored.schema, renamed.get(path, path), place)


def _answers(rows: pa.Table, groups: pa.Array | None) -> pa.Table:
    verdict = rows["verdict"]
    is_optimal, is_valid = pc.equal(verdict, "optimal"), pc.not_equal(verdict, "invalid")
    # An unproven claim that there is no solution has no length.
    at_goal = pc.is_in(verdict, pa.array(["suboptimal", "unproven"]))
    groups = pa.nulls(len(rows)) if groups is None else groups
    columns = {
        "goal": rows["goal"].dictionary_encode(),
        "group": values_as_text(groups).fill_null("null").dictionary_encode(),
        "length": rows["optimal_length"],
        "board": _fingerprints(pc.if_else(is_valid, rows["board"], "")),
        "solved": pc.or_(is_optimal, pc.and_(at_goal, rows["answer_length"].is_valid())),
        "verdict": verdict.dictionary_encode(),
        "optimal": is_optimal,
        "unparsable": pc.equal(verdict, "unparsable"),
        "truncated": rows["truncated"],
        "score": rows["score"],
    }
    return pa.table(columns).filter(is_valid)


def _fingerprints(boards: pa.ChunkedArray) -> NDArray[np.int64]:
    """A hash of each text: its four-byte words, with random weights. Padding adds nothing."""
    words = (pc.max(pc.binary_length(boards)).as_py() or 0) // 4 + 1
    padded = string_buffers(one_array(pc.ascii_rpad(boards, 4 * words, "\0")))[1]
    sums: NDArray[np.int64] = padded.view(np.uint32).reshape(-1, words) @ _WEIGHTS[:words]
    return sums


def _tally_boards(answers: pa.Table, by_group: bool) -> list[AnswerTally]:
    keys = answers["board"].to_numpy() + answers["length"].fill_null(-1).to_numpy() * _WEIGHTS[-1]
    names = ["goal", "group"] if by_group else ["goal"]
    for name, weight in zip(names, _WEIGHTS[-3:-1], strict=False):
        keys += _codes(answers[name]) * weight
    _, firsts, board_of, sizes = np.unique(keys, True, True, True)
    boards = answers.select([*names, "length"]).take(firsts).append_column("answers", [sizes])
    counted = ["solved", "optimal", "unparsable", "truncated"]
    for name in counted:
        sums = np.bincount(board_of[answers[name].fill_null(False).to_numpy()], None, len(firsts))
        known = pa.nulls(len(sums), pa.int64()) if answers[name].null_count else pa.array(sums)
        boards = boards.append_column(name, known)
    alike = boards.column_names
    # The first release's grades have no score.
    scores = np.bincount(board_of, answers["score"].to_numpy(), len(firsts))
    for name, values in ("score", scores), ("squared", scores**2):
        boards = boards.append_column(name, pa.array(values, mask=np.isnan(values)))
    totals = [([], "count_all"), ("score", "sum"), ("squared", "sum")]
    fields = ["goal", "group", "length", "answers", *counted]
    return [
        AnswerTally._make(map(row.get, [*fields, "count_all", "score_sum", "squared_sum"]))
        for row in boards.group_by(alike, use_threads=False).aggregate(totals).to_pylist()
    ]
