"""The jobs of `dataset`: they work out what decides the choice of boards, and the labels."""

import time
from collections.abc import Iterator, Mapping
from dataclasses import replace
from enum import IntEnum

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.answers.prompts import prompt_for
from pipeline.answers.steps import (
    NO_SOLUTION_REPLY,
    as_lists,
    boards_of,
    completions,
    optimal_moves,
    optimal_moves_along,
    states_along,
)
from pipeline.execution.job import Job, Output
from pipeline.inputs.arrays import one_array, repeated, row_strings, strings
from pipeline.sampling.jobs import boards_in
from pipeline.settings.dataset import DatasetSettings
from pipeline.store.datasets import UNSOLVABLE, dataset_schema, rows_at_once, tiers_of
from pipeline.store.goals import grouped
from solver.analysis.counting import NO_LIMIT, Integers, SolutionGraph
from solver.analysis.estimates import estimates
from solver.board.notation import format_boards
from solver.board.puzzle import Boards, Puzzle
from solver.board.symmetry import canonical
from solver.exact import Table
from solver.results import UNKNOWN, Status
from solver.search.kept import kept_searcher
from solver.search.searcher import Searcher
from solver.settings import DEFAULT_MEMORY, SearchSettings

_BOARDS_AT_ONCE = 1024  # where a table makes each one quick
_EFFORTS_AT_ONCE = 32
_FLOW = SearchSettings("flow", timeout=0)
_OF_A_SOLUTION = ("length", "moves", "flow_estimate", "search_effort", "states", "optimal_moves")
_IF_UNSOLVABLE = {"optimal_solutions": 0, "completion": NO_SOLUTION_REPLY}
_SINGLE_COLUMNS = {"screening": pa.int8(), "moves": pa.string(), "search_effort": pa.int64()}


class Screening(IntEnum):
    """Whether a board is kept, or why not."""

    KEPT = 0
    UNPROVEN = 1
    TOO_MANY_SOLUTIONS = 2


class Labeller:
    """For one goal. Without a table, give it one board at a time.

    `screening`, `moves` and `search_effort` each give that column for solvable boards.
    """

    def __init__(self, puzzle: Puzzle, table: Table | None, settings: DatasetSettings) -> None:
        self._puzzle, self._settings = puzzle, settings
        self._graph = SolutionGraph(puzzle, table, settings.max_nodes)
        # What screening has proven within the budget is proven again without one.
        self._unlimited = replace(self._graph, budget=NO_LIMIT)
        self._exact = table and Searcher(puzzle, SearchSettings("exact"), table)

    def screening(self, boards: Boards, lengths: Integers) -> pa.Array:
        found = np.full(len(boards), Screening.KEPT, np.int8)
        if most := self._settings.max_solutions:
            counts = self._graph.count(boards, lengths, most)
            found[counts == UNKNOWN] = Screening.UNPROVEN
            found[counts > most] = Screening.TOO_MANY_SOLUTIONS
        if self._settings.steps and not self._exact and not found.any():
            texts = row_strings(format_boards(self._puzzle, boards))
            states = states_along(self._puzzle, texts, self.moves(boards, lengths), lengths)
            if optimal_moves_along(self._graph, states, lengths) is None:
                found[:] = Screening.UNPROVEN
        return pa.array(found)

    def moves(self, boards: Boards, lengths: Integers) -> pa.Array:
        if self._exact:
            solved = self._exact.solve(boards)
        else:
            with kept_searcher(self._puzzle, _FLOW) as searcher:
                solved = searcher.solve(boards, lengths.astype(np.int32))
        return strings(solved.move_offsets, solved.move_text)

    def search_effort(self, boards: Boards, _lengths: Integers) -> pa.Array:
        puzzle, limits = self._puzzle, replace(_FLOW, max_nodes=self._settings.max_nodes)
        least = boards_of(puzzle, canonical(puzzle, format_boards(puzzle, boards)))
        with kept_searcher(puzzle, limits) as searcher:
            results = searcher.solve(least)
        return pa.array(results.nodes_expanded, pa.int64(), mask=results.status != Status.SOLVED)

    def label(self, boards: Boards, lengths: Integers, moves: pa.Array) -> dict[str, pa.Array]:
        """Where `moves` are known they are kept, since the choice of other boards rests on them."""
        puzzle, unsolvable = self._puzzle, lengths == UNSOLVABLE
        # The goal stands in for each unsolvable board, and most of its labels are then dropped.
        solvable = np.where(unsolvable[:, np.newaxis], puzzle.goal_board, boards)
        if moves.null_count:
            moves = pc.coalesce(moves, self.moves(solvable, lengths.clip(0)))
        columns = self._solution_labels(solvable, lengths.clip(0), moves)
        if unsolvable.any():
            rows = pa.array(np.arange(len(boards)), mask=unsolvable)
            columns |= {name: columns[name].take(rows) for name in columns.keys() & _OF_A_SOLUTION}
            for name in columns.keys() & _IF_UNSOLVABLE:
                columns[name] = pc.if_else(unsolvable, _IF_UNSOLVABLE[name], columns[name])
        texts = format_boards(puzzle, boards)
        goal = np.frombuffer(puzzle.board_text.encode(), np.uint8)
        columns |= {
            "board": row_strings(texts),
            "misplaced": ((texts != goal) & (texts != ord("*"))).sum(axis=1, dtype=np.int32),
            "tier": tiers_of(lengths),
            "canonical": row_strings(canonical(puzzle, texts)),
            "goal": repeated(puzzle.goal, len(boards)),
        }
        if self._settings.prompts:
            columns["prompt"] = [prompt_for(puzzle, text) for text in columns["board"].to_pylist()]
        return columns

    def _solution_labels(
        self, boards: Boards, lengths: Integers, moves: pa.Array
    ) -> dict[str, pa.Array]:
        puzzle, settings = self._puzzle, self._settings
        counts = (self._unlimited if settings.max_solutions else self._graph).count(boards, lengths)
        flows = [None] * len(boards) if puzzle.has_rules else estimates("flow", puzzle, boards)
        graph = self._unlimited if settings.steps else self._graph
        first_moves = optimal_moves(graph, boards, lengths, np.zeros_like(lengths))
        columns = {
            "length": pa.array(lengths, pa.int32()),
            "moves": moves,
            "optimal_solutions": pa.array(counts, mask=counts == UNKNOWN),
            "optimal_first_moves": pa.nulls(len(boards)) if first_moves is None else first_moves,
            "flow_estimate": pa.array(flows, pa.int32()),
        }
        if settings.has_effort():
            columns["search_effort"] = self.search_effort(boards, lengths)
        if settings.steps:
            texts = row_strings(format_boards(puzzle, boards))
            states = states_along(puzzle, texts, moves, lengths)
            columns["states"] = as_lists(lengths + 1, row_strings(states))
            columns["optimal_moves"] = as_lists(
                lengths, optimal_moves_along(graph, states, lengths)
            )
        if settings.steps and settings.prompts:
            columns["completion"] = completions(columns["states"], moves, lengths)
        return columns


class LabelJob(Job):
    """Its source has the rows of a `Choice`, and the place of each one's `goal` in `tables`."""

    def __init__(self, tables: Mapping[Puzzle, Table | None], settings: DatasetSettings) -> None:
        self._tables, self._settings = dict(tables), settings
        self.schema = dataset_schema(settings.identity())
        self.max_rows = rows_at_once(self.schema)
        self.memory = DEFAULT_MEMORY * (settings.has_effort() or not all(tables.values()))

    def prepare(self) -> None:
        self._labellers = [Labeller(*each, self._settings) for each in self._tables.items()]
        for puzzle, labeller in zip(self._tables, self._labellers, strict=True):
            labeller.label(np.array([puzzle.goal_board]), np.array([0]), pa.nulls(1, pa.string()))

    def work(self, rows: pa.Table, first: int, start_until: float) -> Iterator[Output]:
        is_searched = np.array([table is None for table in self._tables.values()])
        most = _EFFORTS_AT_ONCE if self._settings.has_effort() else _BOARDS_AT_ONCE
        while len(rows):
            searched = np.flatnonzero(is_searched[rows["goal"][:most]])
            piece = rows[: searched[0] + 1 if len(searched) else most]  # one search at most
            groups = grouped(piece["goal"].to_numpy())
            tables = [self._output(self._labellers[goal], piece.take(at)) for goal, at in groups]
            table = pa.concat_tables(tables)
            if len(groups) > 1:
                table = table.take(np.concatenate([at for _, at in groups]).argsort())
            yield Output(len(piece), table)
            rows = rows[len(piece) :]
            if time.monotonic() > start_until:
                return

    def _output(self, labeller: Labeller, rows: pa.Table) -> pa.Table:
        lengths, moves = rows["length"].to_numpy(), one_array(rows["moves"])
        columns = labeller.label(boards_in(rows), lengths, moves)
        columns |= {name: rows[name] for name in ("split", "sampling", "on_training_solution")}
        return pa.table(columns, schema=self.schema)


class ColumnJob(LabelJob):
    """Gives one of a `Labeller`'s single columns."""

    def __init__(
        self, name: str, puzzle: Puzzle, table: Table | None, settings: DatasetSettings
    ) -> None:
        super().__init__({puzzle: table}, settings)
        self.schema = pa.schema({name: _SINGLE_COLUMNS[name]})

    def _output(self, labeller: Labeller, rows: pa.Table) -> pa.Table:
        column = getattr(labeller, self.schema.names[0])(boards_in(rows), rows["length"].to_numpy())
        return pa.table([column], schema=self.schema)
