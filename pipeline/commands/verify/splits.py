"""Checks across a dataset's rows: no board twice, and nothing shared between splits."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from pipeline.commands.verify.files import Files
from pipeline.commands.verify.labels import replayed_states
from pipeline.commands.verify.mirrors import least_image
from pipeline.commands.verify.rows import Findings, differs, is_set
from pipeline.inputs.arrays import one_array, string_buffers
from pipeline.store.datasets import TRAIN
from solver.board.puzzle import Puzzle


def check_splits(files: Files) -> Findings:
    """No board is there twice, or has a mirror image in another split. The rows must be sound."""
    table = files.table(["board", "canonical", "split", "goal"])
    found, positions = Findings(), np.arange(len(table))
    boards, canonical, split = map(one_array, table.columns[:3])
    same_board, mirror = np.tile(positions, (2, 1))
    for _, rows in files.goals.by_puzzle(table):
        same_board[rows] = rows[_first_with_same(boards.take(rows))]
        mirror[rows] = rows[_first_with_same(canonical.take(rows))]
    found.fail_rows(
        same_board != positions, lambda at: f"the board is that of row {same_board[at]} too"
    )
    in_split = _first_with_same(split)
    found.fail_rows(
        in_split != in_split[mirror],
        lambda at: f"it is in {split[at]}, but its mirror image is in {split[mirror[at]]}",
    )
    return found


def check_overlap(files: Files) -> Findings:
    """No board outside train lies on a training solution. Every solution must be sound.

    A dataset from before that rule, which has no `sampling`, only has to mark those that do.
    """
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
                passed = _mirror_keys(goal, replayed_states(goal, training.take(rows)).flatten())
                at = np.searchsorted(distinct, passed).clip(max=len(distinct) - 1)
                is_met[at[distinct[at] == passed]] = True
    for rows, _, places, is_met in held_out.values():
        expected[rows] = is_met[places]
    if "sampling" in files.schema.names:
        split = table["split"]
        found.fail_rows(expected, lambda at: f"it is in {split[at]}, but on a training solution")
    stated = one_array(table["on_training_solution"])
    found.fail_rows(is_train & is_set(stated), "on_training_solution is set in train")
    found.fail_rows(
        ~is_train & differs(stated, pa.array(expected)),
        lambda at: f"on_training_solution should be {str(expected[at]).lower()}",
    )
    return found


def _mirror_keys(goal: Puzzle, boards: pa.Array) -> NDArray[np.bytes_]:
    text = string_buffers(least_image(goal, boards))[1]
    return text.view(f"S{len(goal.board_text)}")


def _first_with_same(column: pa.Array) -> NDArray[np.intp]:
    """For each row, the first row with the same value."""
    codes = np.asarray(pc.dictionary_encode(column, null_encoding="encode").indices)
    return np.unique(codes, return_index=True)[1].take(codes)
