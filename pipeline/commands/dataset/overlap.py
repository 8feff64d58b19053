"""How many held-out boards a model meets in training all the same: on a training solution."""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.inputs.buffers import one_array, row_strings, string_buffers
from solver.board.notation import Bytes
from solver.board.puzzle import Puzzle, members
from solver.board.symmetry import symmetries


def overlaps(
    puzzle: Puzzle, training: Iterable[pa.Table], held_out: pa.Table
) -> dict[str, dict[str, int]]:
    """By split: the boards that lie on a solution, and those that do or have a mirror that does."""
    images = [each.image(_texts(puzzle, held_out)) for each in symmetries(puzzle)]
    watched = row_strings(np.vstack(images))
    is_met = np.zeros((len(images), len(held_out)), np.bool_)
    for table in training if len(held_out) else ():
        passed = row_strings(_boards_passed(puzzle, table))
        is_met |= np.asarray(pc.is_in(watched, passed)).reshape(is_met.shape)
    splits = held_out["split"].to_numpy()
    return {
        name: {
            "boards": int(is_met[0, splits == name].sum()),
            "with_mirrors": int(is_met[:, splits == name].any(axis=0).sum()),
        }
        for name in np.unique(splits)
    }


def _texts(puzzle: Puzzle, table: pa.Table) -> Bytes:
    return string_buffers(one_array(table["board"]))[1].reshape(-1, len(puzzle.goal))


def _boards_passed(puzzle: Puzzle, table: pa.Table) -> Bytes:
    """The board after each move of each solution."""
    # Where each square stands in a board's text, whose rows end with a separator.
    places = {puzzle.square_name(c): c + c // puzzle.columns for c in members(puzzle.squares)}
    ends = {a + b: (places[a], places[b]) for a in places for b in places}
    moves = pc.split_pattern(one_array(table["moves"]), " ")
    boards, lengths = _texts(puzzle, table).copy(), table["length"].to_numpy()
    played = pc.index_in(moves.flatten(), pa.array(list(ends))).fill_null(0)
    swaps, passed = np.array(list(ends.values()))[played], [boards[:0]]
    for step in range(lengths.max(initial=0)):
        rows = np.flatnonzero(lengths > step)
        source, target = swaps[moves.offsets.to_numpy()[rows] + step].T
        boards[rows, source], boards[rows, target] = boards[rows, target], boards[rows, source]
        passed.append(boards[rows])
    return np.vstack(passed)
