"""Checks of a dataset's labels, row by row, which need no search."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.answers.prompts import prompt_for
from pipeline.answers.steps import (
    NO_SOLUTION_REPLY,
    Integers,
    as_lists,
    boards_of,
    completions,
    move_lists,
    places_within,
    texts_of,
)
from pipeline.checking.replay import Outcome, replay
from pipeline.commands.verify.mirrors import least_image
from pipeline.commands.verify.rows import NULL, BatchCheck, Mask, differs, is_set, numbers
from pipeline.inputs.arrays import row_strings
from pipeline.settings.splits import Splits
from pipeline.store.datasets import APPROXIMATE, GIVEN, TRAIN, UNIFORM, UNSOLVABLE, tiers_of
from pipeline.store.goals import Positions
from solver.analysis.estimates import estimates
from solver.board.puzzle import Puzzle

_MAY_BE_NULL = ("optimal_solutions", "optimal_first_moves", "search_effort")  # past a budget


class DatasetCheck(BatchCheck):
    """A row is solved unless its tier is unsolvable. `at` is always positions in the batch."""

    def run(self) -> None:
        batch, fail, faults_before = self.batch, self.found.fail_rows, self.found.fault_count
        solved = differs(batch["tier"], "unsolvable")
        for name in ("length", "moves"):
            fail(solved & ~is_set(batch[name]), f"{name} is null")
            fail(~solved & is_set(batch[name]), f"{name} is set, against its tier")
        optima = self._check_solutions(solved, valid=np.ones(len(batch), np.bool_))
        self._check_unsolvable(~solved, optima)
        if self.found.fault_count > faults_before:
            return  # the other labels are compared with sound solutions
        tiers = tiers_of(np.asarray(batch["length"].fill_null(UNSOLVABLE)))
        fail(differs(batch["tier"], tiers), "tier is not that of its length")
        self._check_origin()
        self._check_unsolvable_labels(np.flatnonzero(~solved))
        nulls = {
            n: batch[n].filter(solved).null_count for n in _MAY_BE_NULL if n in batch.schema.names
        }
        self.found.totals["null_labels"].update(nulls)
        for goal, at in self.goals.by_puzzle(batch):
            self._check_board_labels(goal, at, solved[at])
            if len(at := at[solved[at]]):
                self._check_solved_labels(goal, at)
        if self.found.fault_count == faults_before:
            self._check_split()

    def _check_origin(self) -> None:
        batch, fail = self.batch, self.found.fail_rows
        split = self.file_name.rpartition("-")[0]
        fail(differs(batch["split"], split), f"split is not that of its file, {self.file_name}")
        self.found.count("splits", batch["split"])
        goals = pa.array(goal.goal for goal in self.goals.puzzles)
        fail(~np.asarray(pc.is_in(batch["goal"], goals)), "its goal is none of the dataset's")
        if "sampling" in batch.schema.names:
            ways = [GIVEN] if self.manifest.inputs else [UNIFORM, APPROXIMATE]
            is_possible = np.asarray(pc.is_in(batch["sampling"], pa.array(ways)))
            fail(~is_possible, f"sampling is not {' or '.join(ways)}")

    def _check_split(self) -> None:
        """One of the user's own boards moves to train if it lies on a training solution."""
        batch, seed = self.batch, self.settings.get("seed", 0)
        assigned = Splits.parse(str(self.settings.get("split")), seed).assign(
            batch["canonical"].to_pylist(), batch["length"].fill_null(UNSOLVABLE).to_pylist()
        )
        may_have_moved = ~differs(batch["split"], TRAIN) & bool(self.manifest.inputs)
        self.found.fail_rows(
            differs(batch["split"], pa.array(assigned, pa.string())) & ~may_have_moved,
            lambda at: f"--split puts it in {assigned[at]}",
        )

    def _check_board_labels(self, goal: Puzzle, at: Positions, solved: Mask) -> None:
        """Those that follow from the board alone."""
        rows, fail = self.batch.take(at), self.found.fail_rows
        texts = texts_of(goal, rows["board"])
        is_misplaced = (texts != np.frombuffer(goal.board_text.encode(), np.uint8)) & (
            texts != ord("*")
        )
        flows = np.full(len(rows), NULL)
        if not goal.has_rules:
            flows[solved] = estimates("flow", goal, boards_of(goal, texts[solved]))
        for name, values in ("misplaced", is_misplaced.sum(axis=1)), ("flow_estimate", flows):
            fail(at[numbers(rows[name]) != values], f"{name} is not that of the board")
        is_other = differs(rows["canonical"], least_image(goal, rows["board"]))
        fail(at[is_other], "canonical is not the first among the board and its mirror images")
        if self.settings.get("prompts"):
            prompts = pa.array(prompt_for(goal, board) for board in rows["board"].to_pylist())
            fail(at[differs(rows["prompt"], prompts)], "prompt is not that of the board")

    def _check_unsolvable_labels(self, at: Positions) -> None:
        rows = self.batch.take(at)
        faults = {
            "optimal_solutions is not 0": numbers(rows["optimal_solutions"]) != 0,
            "optimal_first_moves is not empty": _sizes(rows["optimal_first_moves"]) != 0,
        }
        if "search_effort" in rows.schema.names:
            faults["search_effort is set"] = is_set(rows["search_effort"])
        if self.settings.get("steps"):
            faults |= {f"{name} is set": is_set(rows[name]) for name in ("states", "optimal_moves")}
        if self.settings.get("steps") and self.settings.get("prompts"):
            faults["completion gives a solution"] = differs(rows["completion"], NO_SOLUTION_REPLY)
        for fault, bad in faults.items():
            self.found.fail_rows(at[bad], f"it is called unsolvable, but {fault}")

    def _check_solved_labels(self, goal: Puzzle, at: Positions) -> None:
        rows, fail = self.batch.take(at), self.found.fail_rows
        lengths, first_moves = np.asarray(rows["length"], np.int64), rows["optimal_first_moves"]
        listed = np.flatnonzero(is_set(first_moves) & (lengths > 0))
        own = pc.list_element(move_lists(rows["moves"], lengths).take(listed), 0)
        boards, lists = rows["board"].take(listed), first_moves.take(listed)
        for fault, bad in _move_list_faults(goal, boards, lists, own, np.zeros_like(listed)):
            fail(at[listed[bad]], f"optimal_first_moves {fault}")
        fewest = _sizes(first_moves)  # solutions that the row itself shows
        fail(at[(lengths == 0) & (fewest > 0)], "optimal_first_moves is not empty at the goal")
        if self.settings.get("steps"):
            self._check_steps(goal, at, rows, lengths)
            fewest = np.maximum(fewest, 1 + _other_moves(rows["optimal_moves"]))
        counts, is_stated = numbers(rows["optimal_solutions"]), is_set(rows["optimal_solutions"])
        too_few = is_stated & (counts < fewest.clip(1))
        fail(at[too_few], "optimal_solutions is fewer than its optimal moves show")
        if type(most := self.settings.get("max_solutions")) is int and most:
            too_many = ~is_stated | (counts > most)
            fail(at[too_many], "optimal_solutions is not within --max-solutions")

    def _check_steps(
        self, goal: Puzzle, at: Positions, rows: pa.RecordBatch, lengths: Integers
    ) -> None:
        fail, states = self.found.fail_rows, replayed_states(goal, rows)
        wrong = lists_differ(rows["states"], states) | (_sizes(rows["states"]) != lengths + 1)
        fail(at[wrong], "states are not the boards along moves")
        fits = _sizes(rows["optimal_moves"]) == lengths
        fail(at[~fits], "optimal_moves has not one list for each move")
        if self.settings.get("prompts"):
            reply = completions(states, rows["moves"], lengths)
            fail(at[differs(rows["completion"], reply)], "completion does not follow moves")
        # From here on there is one entry for each move of the rows that fit.
        owners = np.repeat(np.flatnonzero(fits), lengths[fits])
        depths = places_within(lengths[fits])
        boards = states.flatten().take(np.asarray(states.offsets)[owners] + depths)
        lists = rows["optimal_moves"].filter(fits).flatten()
        own = move_lists(rows["moves"], lengths).filter(fits).flatten()
        for fault, bad in _move_list_faults(goal, boards, lists, own, depths):
            fail(at[owners[bad]], f"a list of optimal_moves {fault}")
        starts = owners[depths == 0]
        apart = lists_differ(rows["optimal_first_moves"].take(starts), lists.filter(depths == 0))
        fail(at[starts[apart]], "optimal_moves does not start with optimal_first_moves")


def lists_differ(stated: pa.Array, expected: pa.Array) -> Mask:
    """Arrow compares texts, but no lists."""
    return differs(pc.binary_join(stated, " "), pc.binary_join(expected, " "))


def replayed_states(goal: Puzzle, rows: pa.RecordBatch) -> pa.Array:
    """For each row, the list of boards along its moves, which must be legal."""
    lengths = np.asarray(pc.count_substring_regex(rows["moves"], "[^ ]+"), np.int64)
    moves, starts = move_lists(rows["moves"], lengths), (lengths + 1).cumsum() - lengths - 1
    states = np.empty((int(lengths.sum()) + len(rows), len(goal.board_text)), np.uint8)
    states[starts] = texts_of(goal, rows["board"])
    for depth in range(lengths.max()):
        going = np.flatnonzero(lengths > depth)
        at, move = starts[going] + depth, moves.flatten().take(starts[going] - going + depth)
        states[at + 1] = replay(goal.after(depth).goal, row_strings(states[at]), move).reached
    return as_lists(lengths + 1, row_strings(states))


def _move_list_faults(
    goal: Puzzle, boards: pa.Array, lists: pa.Array, own: pa.Array, depths: Integers
) -> Iterator[tuple[str, Positions]]:
    """Each list is of moves from its board, so many moves into a solution that plays `own`."""
    owners, moves = np.repeat(np.arange(len(lists)), _sizes(lists).clip(0)), lists.flatten()
    is_legal = np.zeros(len(moves), np.bool_)
    for turn in 0, 1:
        at = np.flatnonzero(depths[owners] % 2 == turn)
        played = replay(goal.after(turn).goal, boards.take(owners[at]), moves.take(at))
        is_legal[at] = (played.outcome <= Outcome.ELSEWHERE) & (played.length == 1)
    rises = np.asarray(pc.less(moves[:-1], moves[1:]).fill_null(False))
    has_own = owners[~differs(moves, own.take(owners))]
    yield "has an illegal move", owners[~is_legal]
    yield "is not sorted, or has a move twice", owners[1:][(owners[1:] == owners[:-1]) & ~rises]
    yield "lacks the move in moves", np.delete(np.arange(len(lists)), has_own)


def _other_moves(lists_of_lists: pa.Array) -> Integers:
    """Each optimal move off a solution starts another solution."""
    owners = np.repeat(np.arange(len(lists_of_lists)), _sizes(lists_of_lists).clip(0))
    others = _sizes(lists_of_lists.flatten()) - 1
    return np.bincount(owners, others, len(lists_of_lists)).astype(np.int64)


def _sizes(lists: pa.Array) -> Integers:
    """-1 for a null."""
    return np.asarray(pc.list_value_length(lists).fill_null(-1), np.int64)
