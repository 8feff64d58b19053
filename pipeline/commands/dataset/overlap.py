"""How many held-out boards a model meets in training all the same: on a training solution."""

from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.commands.dataset.labels import parse_rows
from pipeline.inputs.buffers import one_array, string_buffers
from solver.board.moves import as_keys
from solver.board.notation import Bytes
from solver.board.puzzle import Boards, Puzzle, members, signed
from solver.board.symmetry import symmetries


def overlaps(
    puzzle: Puzzle, training: Iterable[pa.Table], held_out: pa.Table
) -> dict[str, dict[str, int]]:
    """By split: the boards that lie on a solution, and those that do or have a mirror that does."""
    texts = _texts(puzzle, held_out)
    images = np.array([as_keys(parse_rows(puzzle, s.image(texts))) for s in symmetries(puzzle)])
    watched = np.unique(images)
    met = np.zeros(len(watched), np.bool_)
    for table in training if len(watched) else ():
        for boards in _boards_passed(puzzle, table):
            nearest = np.searchsorted(watched, as_keys(boards)).clip(max=len(watched) - 1)
            met[nearest[watched[nearest] == as_keys(boards)]] = True
    is_met, splits = met[np.searchsorted(watched, images)], held_out["split"].to_numpy()
    return {
        name: {
            "boards": int(is_met[0, splits == name].sum()),
            "with_mirrors": int(is_met[:, splits == name].any(axis=0).sum()),
        }
        for name in np.unique(splits)
    }


def _texts(puzzle: Puzzle, table: pa.Table) -> Bytes:
    return string_buffers(one_array(table["board"]))[1].reshape(-1, len(puzzle.goal))


def _boards_passed(puzzle: Puzzle, table: pa.Table) -> Iterator[Boards]:
    """The boards after one move of each solution, after two, and so on."""
    table = table.filter(pc.field("length") > 0)
    if not len(table):
        return
    squares = members(puzzle.squares)
    both_ends = {
        puzzle.square_name(a) + puzzle.square_name(b): signed(1 << a | 1 << b)
        for a in squares
        for b in squares
    }
    moves = pc.split_pattern(one_array(table["moves"]), " ")
    known = pc.index_in(moves.flatten(), pa.array(list(both_ends))).to_numpy()
    changes = np.array(list(both_ends.values()))[known, np.newaxis]
    boards, offsets = parse_rows(puzzle, _texts(puzzle, table)), moves.offsets.to_numpy()
    at, end = offsets[:-1], offsets[1:]
    while len(boards):
        boards = boards ^ changes[at] * (boards & changes[at] != 0)  # only the mover's colour
        yield boards
        goes_on = at + 1 < end
        boards, at, end = boards[goes_on], at[goes_on] + 1, end[goes_on]
