"""Replays moves and looks up optima, for rows that may each have a goal of their own."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from pipeline.commands.replay import Outcome, replay
from pipeline.commands.verify.findings import Mask
from pipeline.inputs.buffers import one_array, string_buffers
from solver.board.notation import parse_boards
from solver.board.puzzle import BoardError, Puzzle
from solver.exact import Table

NULL = np.iinfo(np.int32).min  # what a null is read as: unlike -1, no faulty writer would choose it

Rows = NDArray[np.intp]


def rows_by_goal(goals: pa.Array | pa.ChunkedArray) -> Iterator[tuple[Puzzle, Rows]]:
    """Rows whose goal is no goal are left out."""
    encoded = one_array(goals).fill_null("").dictionary_encode()
    codes = np.asarray(encoded.indices)
    groups = np.split(np.argsort(codes, kind="stable"), np.bincount(codes).cumsum())
    for text, rows in zip(encoded.dictionary.to_pylist(), groups, strict=False):
        with suppress(BoardError):
            yield Puzzle.from_goal(text), rows


@dataclass(frozen=True)
class Goals:
    only: Puzzle | None  # None if each row's is in the column `goal`
    tables: Mapping[Puzzle, Table]

    def replay(self, batch: pa.RecordBatch, moves: pa.Array) -> NDArray[np.int32]:
        """Three rows: each board's outcome, its number of moves, and the faulty one."""
        played = np.zeros((3, len(batch)), np.int32)
        played[0] = Outcome.NOT_A_BOARD
        for goal, rows, (boards, its_moves) in self._groups(batch, batch["board"], moves):
            its = replay(goal.goal, boards, its_moves)
            played[:, rows] = its.outcome, its.length, its.fault_at
        return played

    def optima(self, batch: pa.RecordBatch, is_board: Mask) -> NDArray[np.int32]:
        """The true lengths: -1 for unsolvable, and NULL for no board."""
        optima, numbers = np.full(len(batch), NULL, np.int32), np.arange(len(batch))
        for goal, rows, (texts,) in self._groups(batch, batch["board"]):
            if goal in self.tables:
                sound = is_board[rows]
                boards, _ = parse_boards(goal, *string_buffers(texts.filter(sound)))
                optima[numbers[rows][sound]] = self.tables[goal].lengths(boards)
        return optima

    def _groups(
        self, batch: pa.RecordBatch, *columns: pa.Array
    ) -> Iterator[tuple[Puzzle, Rows | slice, tuple[pa.Array, ...]]]:
        if self.only is not None:
            yield self.only, slice(None), columns
            return
        for goal, rows in rows_by_goal(batch["goal"]):
            yield goal, rows, tuple(column.take(rows) for column in columns)
