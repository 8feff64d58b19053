"""The goals of some rows: of an input, a frame or a stored folder. One goal is the plain case."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from pipeline.settings.search import puzzle_of
from pipeline.store.manifest import MIXED, Manifest
from pipeline.store.parts import GOAL_KEY
from solver.board.puzzle import BoardError, Puzzle

Positions = NDArray[np.intp]

OTHER = "other"  # in statistics, all goals but the commonest
GOALS_APART = 20  # how many have statistics of their own
_GOALS_RECORDED = 100  # in a manifest


@dataclass(frozen=True)
class Goals:
    default: Puzzle  # of every row; if the goals are mixed, of the rows that name none
    mixed: bool = False
    counts: Mapping[Puzzle, int] = field(default_factory=dict)  # if mixed; the commonest first
    foreign_column: bool = False  # a column called goal holds something else, and keeps its name

    @staticmethod
    def of(manifest: Manifest) -> "Goals":
        """A manifest lists only the commonest goals. A dataset's lists all, but counts no rows."""
        details = manifest.details
        recorded = details.get("goal_rows") or dict.fromkeys(details.get("by_goal", ()), 0)
        counts = {puzzle_of(goal): rows for goal, rows in recorded.items()}
        if manifest.goal == MIXED or len(counts) > 1:
            return Goals(puzzle_of(None), True, counts)
        return Goals(puzzle_of(manifest.goal))

    @property
    def only(self) -> Puzzle | None:
        return None if self.mixed else self.default

    @property
    def puzzles(self) -> list[Puzzle]:
        """The commonest first, and at least one."""
        return list(self.counts) or [self.default]

    @property
    def name(self) -> str:
        """For a reader: classic, a board's text, or mixed."""
        return MIXED if self.mixed else self.default.name

    @property
    def text(self) -> str:
        """For a manifest's `goal`: a board's text, or mixed."""
        return MIXED if self.mixed else self.default.goal

    @property
    def setting(self) -> str | None:
        """The `--goal` that gives these goals again."""
        return None if self.mixed else self.default.name

    @property
    def metadata(self) -> dict[bytes, str]:
        """For the schema of a Parquet file."""
        return {} if self.mixed else {GOAL_KEY: self.default.goal}

    def details(self) -> dict[str, Any]:
        """For a manifest's `details`."""
        commonest = islice(self.puzzles, _GOALS_RECORDED)
        rows = {puzzle.goal: self.counts.get(puzzle, 0) for puzzle in commonest}
        return {"goal_rows": rows} if self.mixed else {}

    def own_columns(self, schema: pa.Schema) -> pa.Schema:
        """An output's own columns, less `goal` if the input keeps that name."""
        return schema.remove(schema.get_field_index("goal")) if self.foreign_column else schema

    def labels(self) -> list[str]:
        """Under which statistics are kept apart: the commonest goals' names, then OTHER."""
        return [*(p.name for p in self.puzzles[:GOALS_APART]), OTHER] if self.mixed else []

    def by_label(self, rows: pa.Table | pa.RecordBatch) -> Iterator[tuple[str, Positions]]:
        """The positions of each label's stored rows. One goal has no labels, and yields nothing."""
        if labels := self.labels():
            texts = pa.array(puzzle.goal for puzzle in self.puzzles[:GOALS_APART])
            numbers = pc.index_in(rows["goal"], texts).fill_null(len(texts))
            yield from ((labels[number], at) for number, at in grouped(np.asarray(numbers)))

    def by_puzzle(self, rows: pa.Table | pa.RecordBatch) -> Iterator[tuple[Puzzle, Positions]]:
        """The positions of each goal's stored rows. Those whose `goal` is no goal are left out."""
        if not self.mixed:
            yield self.default, np.arange(len(rows))
            return
        texts = pc.unique(rows["goal"])
        for number, at in grouped(np.asarray(pc.index_in(rows["goal"], texts))):
            with suppress(BoardError):
                yield Puzzle.from_goal(texts[number].as_py() or ""), at


def grouped(keys: NDArray[np.integer]) -> list[tuple[int, Positions]]:
    """Each key with its positions, in the order in which the keys first appear."""
    order = np.argsort(keys, kind="stable")
    groups = np.split(order, np.flatnonzero(np.diff(keys[order])) + 1) if len(keys) else []
    return [(int(keys[rows[0]]), rows) for rows in sorted(groups, key=lambda rows: rows[0])]
