"""What a dataset's row says of its solutions, as far as replaying moves can check it."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.commands.dataset.columns import (
    NO_SOLUTION_REPLY,
    UNSOLVABLE,
    Integers,
    as_lists,
    completions,
    dataset_schema,
    places_within,
    tiers_of,
)
from pipeline.commands.replay import Outcome, replay
from pipeline.commands.verify.rows import Findings, Mask, RowChecker, is_set, numbers
from pipeline.inputs.arrays import row_strings, string_buffers
from solver.board.puzzle import Puzzle


class LabelChecker:
    def __init__(self, rows: RowChecker, settings: Mapping[str, Any]) -> None:
        self.rows, self.schema = rows, dataset_schema(settings)
        most = settings.get("max_solutions")
        self.max_solutions = most if type(most) is int else None

    def check(self, batch: pa.RecordBatch, found: Findings) -> None:
        before = found.fault_count
        self.rows.check_labels(batch, found)
        if found.fault_count > before:  # the other labels are compared with sound solutions
            return
        solved, lengths = is_set(batch["length"]), batch["length"].fill_null(UNSOLVABLE)
        wrong_tier = differs(batch["tier"], tiers_of(np.asarray(lengths)))
        found.fail_rows(wrong_tier, "tier is not that of its length")
        faults = [(np.flatnonzero(~solved), self._of_unsolvable(batch.filter(~solved)))]
        for goal, rows in self.rows.goals.by_puzzle(batch):
            if len(rows := rows[solved[rows]]):
                faults.append((rows, self._of_solved(goal, batch.take(rows))))
        for rows, by_message in faults:
            for message, bad in by_message.items():
                found.fail_rows(_marked(rows[bad], len(batch)), message)

    def _of_unsolvable(self, rows: pa.RecordBatch) -> dict[str, Mask]:
        faults = {
            "optimal_solutions is not 0": numbers(rows["optimal_solutions"]) != 0,
            "optimal_first_moves is not empty": _sizes(rows["optimal_first_moves"]) != 0,
        }
        if "states" in self.schema.names:
            faults |= {f"{name} is set": is_set(rows[name]) for name in ("states", "optimal_moves")}
        if "completion" in self.schema.names:
            faults["completion gives a solution"] = differs(rows["completion"], NO_SOLUTION_REPLY)
        return {f"it is called unsolvable, but {fault}": bad for fault, bad in faults.items()}

    def _of_solved(self, goal: Puzzle, rows: pa.RecordBatch) -> dict[str, Mask]:
        lengths, first_moves = np.asarray(rows["length"], np.int64), rows["optimal_first_moves"]
        counts, moves = rows["optimal_solutions"], _split(rows["moves"], lengths)
        at = np.flatnonzero(is_set(first_moves) & (lengths > 0))
        own = pc.list_element(moves.take(at), 0)
        wrong = _move_list_faults(goal, rows["board"].take(at), first_moves.take(at), own, 0 * at)
        faults = {
            f"optimal_first_moves {f}": _marked(at[bad], len(rows)) for f, bad in wrong.items()
        }
        faults["optimal_first_moves is not empty at the goal"] = (lengths == 0) & (
            _sizes(first_moves) > 0
        )
        fewest = _sizes(first_moves).clip(1)  # solutions that the row itself shows
        if "states" in self.schema.names:
            faults |= self._of_steps(goal, rows, moves, lengths)
            fewest = np.maximum(fewest, 1 + _other_moves(rows["optimal_moves"]))
        faults["optimal_solutions is fewer than its optimal moves show"] = is_set(counts) & (
            numbers(counts) < fewest
        )
        if self.max_solutions:
            too_many = ~is_set(counts) | (numbers(counts) > self.max_solutions)
            faults["optimal_solutions is not within --max-solutions"] = too_many
        return faults

    def _of_steps(
        self, goal: Puzzle, rows: pa.RecordBatch, moves: pa.Array, lengths: Integers
    ) -> dict[str, Mask]:
        states, lists = replayed_states(goal, rows), rows["optimal_moves"]
        fits = _sizes(lists) == lengths
        faults = {
            "states are not the boards along moves": (_sizes(rows["states"]) != lengths + 1)
            | differs(joined(rows["states"]), joined(states)),
            "optimal_moves has not one list for each move": ~fits,
        }
        if "completion" in self.schema.names:
            reply = completions(states, rows["moves"], lengths)
            faults["completion does not follow moves"] = differs(rows["completion"], reply)
        at = np.flatnonzero(fits)
        owners, depths = np.repeat(at, lengths[at]), places_within(lengths[at])
        boards = states.flatten().take(np.asarray(states.offsets)[owners] + depths)
        lists, own = lists.take(at).flatten(), moves.take(at).flatten()
        for fault, bad in _move_list_faults(goal, boards, lists, own, depths).items():
            faults[f"a list of optimal_moves {fault}"] = _marked(owners[bad], len(rows))
        starts = owners[depths == 0]
        apart = differs(
            joined(rows["optimal_first_moves"].take(starts)), joined(lists.filter(depths == 0))
        )
        faults["optimal_moves does not start with optimal_first_moves"] = _marked(
            starts[apart], len(rows)
        )
        return faults


def replayed_states(goal: Puzzle, rows: pa.RecordBatch) -> pa.Array:
    """For each row, the list of boards along its moves, which must be legal."""
    lengths = np.asarray(pc.count_substring_regex(rows["moves"], "[^ ]+"), np.int64)
    moves, starts = _split(rows["moves"], lengths), (lengths + 1).cumsum() - lengths - 1
    states = np.empty((int(lengths.sum()) + len(rows), len(goal.board_text)), np.uint8)
    states[starts] = string_buffers(rows["board"])[1].reshape(len(rows), -1)
    for depth in range(lengths.max()):
        going = np.flatnonzero(lengths > depth)
        at, move = starts[going] + depth, moves.flatten().take(starts[going] - going + depth)
        states[at + 1] = replay(goal.after(depth).goal, row_strings(states[at]), move).reached
    return as_lists(lengths + 1, row_strings(states))


def differs(stated: pa.Array, expected: pa.Array | str) -> Mask:
    """A null differs from everything."""
    return np.asarray(pc.not_equal(stated, expected).fill_null(True))


def joined(lists: pa.Array) -> pa.Array:
    """Arrow compares texts, but no lists."""
    return pc.binary_join(lists, " ")


def _move_list_faults(
    goal: Puzzle, boards: pa.Array, lists: pa.Array, own: pa.Array, depths: Integers
) -> dict[str, Mask]:
    """Each list is of moves from its board, so many moves into a solution that plays `own`."""
    owners, moves = np.repeat(np.arange(len(lists)), _sizes(lists).clip(0)), lists.flatten()
    is_legal = np.zeros(len(moves), np.bool_)
    for turn in 0, 1:
        at = np.flatnonzero(depths[owners] % 2 == turn)
        played = replay(goal.after(turn).goal, boards.take(owners[at]), moves.take(at))
        is_legal[at] = (played.outcome <= Outcome.ELSEWHERE) & (played.length == 1)
    rises = np.asarray(pc.less(moves[:-1], moves[1:]).fill_null(False))
    unsorted = owners[1:][(owners[1:] == owners[:-1]) & ~rises]
    return {
        "has an illegal move": _marked(owners[~is_legal], len(lists)),
        "is not sorted, or has a move twice": _marked(unsorted, len(lists)),
        "lacks the move in moves": ~_marked(owners[~differs(moves, own.take(owners))], len(lists)),
    }


def _other_moves(lists_of_lists: pa.Array) -> Integers:
    """Each optimal move off a solution starts another solution."""
    owners = np.repeat(np.arange(len(lists_of_lists)), _sizes(lists_of_lists).clip(0))
    others = _sizes(lists_of_lists.flatten()) - 1
    return np.bincount(owners, others, len(lists_of_lists)).astype(np.int64)


def _split(moves: pa.Array, lengths: Integers) -> pa.Array:
    return as_lists(lengths, pc.split_pattern(moves.filter(lengths > 0), " ").flatten())


def _sizes(lists: pa.Array) -> Integers:
    """-1 for a null."""
    return np.asarray(pc.list_value_length(lists).fill_null(-1), np.int64)


def _marked(places: Integers, size: int) -> Mask:
    mask = np.zeros(size, np.bool_)
    mask[places] = True
    return mask
