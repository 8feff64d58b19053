"""What holds across a whole dataset: no board twice, and no leak between splits unmarked."""

from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from pipeline.commands.dataset.columns import TRAIN
from pipeline.commands.verify.files import read_all
from pipeline.commands.verify.rows import Findings, is_set
from pipeline.commands.verify.solution_labels import differs, replayed_states
from pipeline.inputs.arrays import one_array, row_strings, string_buffers
from pipeline.store.goals import Goals
from pipeline.store.parts import Part
from pipeline.store.schema import RESULT_SCHEMA
from solver.board.puzzle import Puzzle

_COLUMNS = pa.schema(dict.fromkeys(["board", "canonical", "split"], pa.string())).append(
    RESULT_SCHEMA.field("goal")
)

_SWAP_COLOURS = np.frombuffer(bytes.maketrans(b"01", b"10"), np.uint8)


def check_splits(goals: Goals, parts: Sequence[Part]) -> Findings:
    """The parts must be sound, and every board one of its goal's."""
    table = pa.Table.from_batches(read_all(parts, _COLUMNS), _COLUMNS)
    found, numbers = Findings(), np.arange(len(table))
    boards, canonical, split = map(one_array, table.columns[:3])
    unlabelled = pc.or_(canonical.is_null(), split.is_null())
    found.fail_rows(np.asarray(unlabelled), "canonical or split is null")
    same_board, mirror, same_canonical = np.tile(numbers, (3, 1))
    for goal, rows in goals.by_puzzle(table):
        its_boards = boards.take(rows)
        same_board[rows] = rows[_first_with_same(its_boards)]
        mirror[rows] = rows[_first_with_same(_least_image(goal.goal, its_boards))]
        same_canonical[rows] = rows[_first_with_same(canonical.take(rows))]
    found.fail_rows(
        same_board != numbers, lambda at: f"the board is that of row {same_board[at]} too"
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


def check_overlap(goals: Goals, parts: Sequence[Part], schema: pa.Schema) -> Findings:
    """Works out `on_training_solution` again. Every solution must be sound."""
    found, names = Findings(), ["board", "split", "goal", "on_training_solution"]
    columns = pa.schema(map(schema.field, names))
    table = pa.Table.from_batches(read_all(parts, columns), columns)
    is_train = np.asarray(pc.equal(table["split"], TRAIN))
    held_out, expected = {}, np.zeros(len(table), np.bool_)
    for goal, rows in goals.by_puzzle(table):
        if len(rows := rows[~is_train[rows]]):
            keys = _mirror_keys(goal, one_array(table["board"].take(rows)))
            distinct, places = np.unique(keys, return_inverse=True)
            held_out[goal] = rows, distinct, places, np.zeros(len(distinct), np.bool_)
    for batch in read_all(parts, pa.schema(map(schema.field, ["board", "moves", "split", "goal"]))):
        training = batch.filter((pc.field("split") == TRAIN) & pc.field("moves").is_valid())
        for goal, rows in goals.by_puzzle(training):
            if goal in held_out and len(rows):
                _, distinct, _, is_met = held_out[goal]
                passed = _mirror_keys(goal, replayed_states(goal, training.take(rows)).flatten())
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
    text = string_buffers(_least_image(goal.goal, boards))[1]
    return text.view(f"S{goal.rows * goal.columns}")


def _first_with_same(column: pa.Array) -> NDArray[np.intp]:
    """For each row, the first row with the same value."""
    codes = np.asarray(pc.dictionary_encode(column, null_encoding="encode").indices)
    return np.unique(codes, return_index=True)[1].take(codes)


def _least_image(goal: str, boards: pa.Array) -> pa.Array:
    """The same text for boards that a symmetry of the goal maps to each other."""
    board, _, rules = goal.partition("+")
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
