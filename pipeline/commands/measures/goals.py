"""Keeps the rows of different goals apart."""

from collections.abc import Iterator, Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.commands.measures.columns import Chunk
from pipeline.commands.solve.summary import GOALS_APART
from pipeline.settings.search import puzzle_of
from pipeline.store.manifest import MIXED, Manifest

OTHER = "other"


def goal_name(manifest: Manifest) -> str:
    is_mixed = manifest.goal == MIXED or listed_goals(manifest)
    return MIXED if is_mixed else puzzle_of(manifest.goal).name


def listed_goals(manifest: Manifest) -> dict[str, str]:
    """The commonest goals' names by their board text, then the rest's. Empty for one goal."""
    recorded = manifest.details.get("by_goal" if manifest.kind == "dataset" else "goal_rows", ())
    names = {goal: puzzle_of(goal).name for goal in list(recorded)[:GOALS_APART]}
    return names | {OTHER: OTHER} if names else {}


def by_goal(chunk: Chunk, goals: Mapping[str, str]) -> Iterator[tuple[str, Chunk]]:
    if goals:
        found = pc.index_in(chunk.batch["goal"], pa.array(goals)).fill_null(len(goals) - 1)
        numbers, names = found.to_numpy(), list(goals.values())
        yield from ((names[each], chunk.where(numbers == each)) for each in np.unique(numbers))
