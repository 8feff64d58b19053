"""Checks of a dataset's labels: those of each row, by replaying moves, and those across splits."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from pipeline.answers.steps import (
    NO_SOLUTION_REPLY,
    Integers,
    as_lists,
    completions,
    move_lists,
    places_within,
    texts_of,
)
from pipeline.checking.replay import Outcome, replay
from pipeline.commands.verify.files import Files
from pipeline.commands.verify.rows import BatchCheck, Findings, Mask, differs, is_set, numbers
from pipeline.inputs.arrays import one_array, row_strings, string_buffers
from pipeline.store.datasets import TRAIN, UNSOLVABLE, tiers_of
from pipeline.store.goals import Positions
from solver.board.puzzle import Puzzle

_SWAP_COLOURS = np.frombuffer(bytes.maketrans(b"01", b"10"), np.uint8)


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
        self._check_unsolvable_labels(np.flatnonzero(~solved))
        for goal, at in self.goals.by_puzzle(batch):
            if len(at := at[solved[at]]):
                self._check_solved_labels(goal, at)

    def _check_unsolvable_labels(self, at: Positions) -> None:
        rows = self.batch.take(at)
        faults = {
            "optimal_solutions is not 0": numbers(rows["optimal_solutions"]) != 0,
            "optimal_first_moves is not empty": _sizes(rows["optimal_first_moves"]) != 0,
        }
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
        fail, states = self.found.fail_rows, _replayed_states(goal, rows)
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


def _replayed_states(goal: Puzzle, rows: pa.RecordBatch) -> pa.Array:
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


def check_splits(files: Files) -> Findings:
    """No board is there twice, or has a mirror image in another split. The rows must be sound."""
    table = files.table(["board", "canonical", "split", "goal"])
    found, positions = Findings(), np.arange(len(table))
    boards, canonical, split = map(one_array, table.columns[:3])
    found.fail_rows(~is_set(canonical) | ~is_set(split), "canonical or split is null")
    same_board, mirror, same_canonical = np.tile(positions, (3, 1))
    for goal, rows in files.goals.by_puzzle(table):
        its_boards = boards.take(rows)
        same_board[rows] = rows[_first_with_same(its_boards)]
        mirror[rows] = rows[_first_with_same(_least_image(goal, its_boards))]
        same_canonical[rows] = rows[_first_with_same(canonical.take(rows))]
    found.fail_rows(
        same_board != positions, lambda at: f"the board is that of row {same_board[at]} too"
    )
    found.fail_rows(
        mirror != same_canonical,
        lambda at: (
            f"canonical differs from that of its mirror image in row {mirror[at]}"
            if mirror[at] < same_canonical[at]
            else f"canonical is that of row {same_canonical[at]}, which is no mirror image of it"
        ),
    )
    in_split = _first_with_same(split)
    found.fail_rows(
        in_split != in_split[mirror],
        lambda at: f"it is in {split[at]}, but its mirror image is in {split[mirror[at]]}",
    )
    return found


def check_overlap(files: Files) -> Findings:
    """Works out `on_training_solution` again. Every solution must be sound."""
    found, table = Findings(), files.table(["board", "split", "goal", "on_training_solution"])
    is_train = np.asarray(pc.equal(table["split"], TRAIN))
    held_out, expected = {}, np.zeros(len(table), np.bool_)
    for goal, rows in files.goals.by_puzzle(table):
        if len(rows := rows[~is_train[rows]]):
            keys = _mirror_keys(goal, one_array(table["board"].take(rows)))
            distinct, places = np.unique(keys, return_inverse=True)
            held_out[goal] = rows, distinct, places, np.zeros(len(distinct), np.bool_)
    for batch in files.batches(["board", "moves", "split", "goal"]):
        training = batch.filter((pc.field("split") == TRAIN) & pc.field("moves").is_valid())
        for goal, rows in files.goals.by_puzzle(training):
            if goal in held_out and len(rows):
                _, distinct, _, is_met = held_out[goal]
                passed = _mirror_keys(goal, _replayed_states(goal, training.take(rows)).flatten())
                at = np.searchsorted(distinct, passed).clip(max=len(distinct) - 1)
                is_met[at[distinct[at] == passed]] = True
    for rows, _, places, is_met in held_out.values():
        expected[rows] = is_met[places]
    stated = one_array(table["on_training_solution"])
    found.fail_rows(is_train & is_set(stated), "on_training_solution is set in train")
    found.fail_rows(
        ~is_train & differs(stated, pa.array(expected)),
        lambda at: f"on_training_solution should be {str(expected[at]).lower()}",
    )
    return found


def _mirror_keys(goal: Puzzle, boards: pa.Array) -> NDArray[np.bytes_]:
    text = string_buffers(_least_image(goal, boards))[1]
    return text.view(f"S{goal.rows * goal.columns}")


def _first_with_same(column: pa.Array) -> NDArray[np.intp]:
    """For each row, the first row with the same value."""
    codes = np.asarray(pc.dictionary_encode(column, null_encoding="encode").indices)
    return np.unique(codes, return_index=True)[1].take(codes)


def _least_image(goal: Puzzle, boards: pa.Array) -> pa.Array:
    """The same text for boards that a symmetry of the goal maps to each other."""
    board, _, rules = goal.goal.partition("+")
    rows, may_swap = board.split("/"), "-first" not in rules
    target = np.array([list(row.encode()) for row in rows], np.uint8)[np.newaxis]
    text = string_buffers(boards)[1]
    grids = text[text != ord("/")].reshape(len(boards), len(rows), -1)
    least = None
    for goal_image, image in zip(_images(target, may_swap), _images(grids, may_swap), strict=True):
        if np.array_equal(goal_image, target):
            texts = row_strings(np.ascontiguousarray(image).reshape(len(boards), -1))
            least = texts if least is None else pc.min_element_wise(least, texts)
    return least


def _images(grids: NDArray[np.uint8], may_swap_colours: bool) -> Iterator[NDArray[np.uint8]]:
    for coloured in (grids, _SWAP_COLOURS[grids]) if may_swap_colours else (grids,):
        for flipped in (coloured, coloured[:, ::-1]):
            for turns in range(4):
                yield np.rot90(flipped, turns, (1, 2))
