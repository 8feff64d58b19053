"""The figures of a dataset that its manifest records and its card quotes."""

from collections import defaultdict
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.inputs.arrays import value_counts
from pipeline.settings.splits import in_usual_order
from pipeline.store.datasets import ESTIMATES, UNSOLVABLE
from pipeline.store.goals import Goals
from pipeline.store.locations import Location
from pipeline.store.reader import read_folder

_WITHIN_A_BUDGET = ("optimal_solutions", "optimal_first_moves", "search_effort")
_GROUPS = ("length", "split", "sampling", *ESTIMATES)


def totals_of(labelled: Location, schema: pa.Schema, goals: Goals) -> dict[str, Any]:
    budgeted = [name for name in _WITHIN_A_BUDGET if name in schema.names]
    pieces = defaultdict[str, list[pa.Table]](list)
    for batch in read_folder(labelled, schema, [*_GROUPS, "goal", *budgeted]):
        is_null = {n: pc.and_(batch[n].is_null(), batch["length"].is_valid()) for n in budgeted}
        rows = pa.table({name: batch[name] for name in _GROUPS} | is_null)
        for puzzle, at in goals.by_puzzle(batch):
            pieces[puzzle.goal].append(rows.take(at))
    tables = {
        puzzle.goal: pa.concat_tables(pieces[puzzle.goal] or [rows[:0]]) for puzzle in goals.puzzles
    }
    by_goal = {goal: _counts(own) | {"estimates": _fits(own)} for goal, own in tables.items()}
    if not goals.mixed:
        return by_goal[goals.puzzles[0].goal]
    return _counts(pa.concat_tables(tables.values())) | {"by_goal": by_goal}


def _counts(rows: pa.Table) -> dict[str, Any]:
    by_split, splits = _by_length(rows, "split"), value_counts(rows["split"])
    unsolvable = by_split.pop(str(UNSOLVABLE), {})
    nulls = {n: pc.sum(rows[n]).as_py() for n in _WITHIN_A_BUDGET if n in rows.column_names}
    return {
        "lengths": {length: sum(own.values()) for length, own in by_split.items()},
        "splits": {name: splits[name] for name in in_usual_order(splits)},
        "lengths_by_split": by_split,
        "lengths_by_sampling": _by_length(rows.filter(rows["length"].is_valid()), "sampling"),
        "unsolvable": unsolvable,
        "null_labels": {name: count for name, count in nulls.items() if count},
    }


def _by_length(rows: pa.Table, column: str) -> dict[str, dict[str, int]]:
    keys = pa.table({"length": rows["length"].fill_null(UNSOLVABLE), column: rows[column]})
    groups = keys.group_by(keys.column_names).aggregate([([], "count_all")])
    counts = defaultdict[str, dict[str, int]](dict)
    for group in groups.sort_by([("length", "ascending"), (column, "ascending")]).to_pylist():
        counts[str(group["length"])][group[column]] = group["count_all"]
    return dict(counts)


def _fits(rows: pa.Table) -> dict[str, dict[str, float]]:
    """How well the best straight line predicts the length from each estimate alone."""
    fits = {}
    for name in ESTIMATES:
        pairs = rows.select([name, "length"]).drop_null()
        estimates, lengths = (np.asarray(column, np.float64) for column in pairs.columns)
        if len(pairs) and np.ptp(estimates) and np.ptp(lengths):
            errors = np.polyval(np.polyfit(estimates, lengths, 1), estimates) - lengths
            figures = {
                "correlation": np.corrcoef(estimates, lengths)[0, 1],
                "mean_error": np.abs(errors).mean(),
                "error_of_a_constant": np.abs(lengths - np.median(lengths)).mean(),
                "exact": np.mean(estimates == lengths),
            }
            fits[name] = {key: round(float(value), 4) for key, value in figures.items()}
    return fits
