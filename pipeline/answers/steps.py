"""A solution step by step: the boards along it, their optimal moves, and a reply that shows it."""

from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from pipeline.inputs.arrays import string_buffers
from pipeline.store.goals import grouped
from solver.board.geometry import ends_of, pack_move
from solver.board.notation import Bytes, parse_boards
from solver.board.puzzle import MAX_CELLS, Boards, Puzzle

if TYPE_CHECKING:  # verify uses this module, and must not import the search
    from solver.analysis.counting import SolutionGraph

Integers = NDArray[np.int64]

NO_SOLUTION_REPLY = "No sequence of moves reaches the goal.\n<answer>no solution</answer>"


def states_along(puzzle: Puzzle, boards: pa.Array, moves: pa.Array, lengths: Integers) -> Bytes:
    """Each board and then the boards after each of its moves, one row of text each."""
    names = move_lists(moves, lengths).flatten()
    cells = np.array(ends_of(pc.index_in(names, _move_names(puzzle)).to_numpy()))
    places = cells + cells // puzzle.columns  # each row of a board's text ends with a separator
    starts = _offsets(lengths + 1)
    states = np.empty((starts[-1], len(puzzle.board_text)), np.uint8)
    states[starts[:-1]] = texts_of(puzzle, boards)
    for step in range(lengths.max(initial=0)):
        rows = np.flatnonzero(lengths > step)
        at = starts[rows] + step + 1
        source, target = places[:, at - rows - 1]
        states[at] = states[at - 1]
        states[at, source], states[at, target] = states[at, target], states[at, source]
    return states


def texts_of(puzzle: Puzzle, boards: pa.Array) -> Bytes:
    """A column of valid boards as a matrix, with one row of text each."""
    return string_buffers(boards)[1].reshape(-1, len(puzzle.board_text))


def boards_of(puzzle: Puzzle, texts: Bytes) -> Boards:
    return parse_boards(puzzle, np.arange(len(texts) + 1) * texts.shape[1], texts.reshape(-1))[0]


def optimal_moves_along(
    graph: "SolutionGraph", states: Bytes, lengths: Integers
) -> pa.Array | None:
    """The optimal moves from each board along each solution, but the last."""
    depths = places_within(lengths + 1)
    left = np.repeat(lengths, lengths + 1) - depths
    boards = boards_of(graph.puzzle, states)
    return optimal_moves(graph, boards[left > 0], left[left > 0], depths[left > 0])


def optimal_moves(
    graph: "SolutionGraph", boards: Boards, lengths: Integers, depths: Integers
) -> pa.Array | None:
    """A sorted list of names for each board. None if a search ran out."""
    names = _move_names(graph.puzzle)
    by_name = pc.sort_indices(names).to_numpy().astype(np.int64)
    ranks, keys = by_name.argsort(), [np.empty(0, np.int64)]
    for depth, rows in grouped(depths % (1 + graph.puzzle.rules.has_turns)):
        rows = rows[lengths[rows] > 0]
        if (found := graph.optimal_moves(boards[rows], lengths[rows], depth)) is None:
            return None
        keys.append(rows[found.parents] * len(names) + ranks[found.moves])
    owners, ranks = np.divmod(np.sort(np.concatenate(keys)), len(names))
    return as_lists(np.bincount(owners, minlength=len(boards)), names.take(by_name[ranks]))


@lru_cache(maxsize=64)
def _move_names(puzzle: Puzzle) -> pa.Array:
    """Indexed by the packed move."""
    names: list[str | None] = [None] * MAX_CELLS**2
    for source, target in puzzle.paths:
        names[pack_move(source, target)] = puzzle.square_name(source) + puzzle.square_name(target)
    return pa.array(names, pa.string())


def completions(states: pa.Array, moves: pa.Array, lengths: Integers) -> pa.Array:
    join = pc.binary_join_element_wise  # whose last argument is the separator
    names = move_lists(moves, lengths).flatten()
    numbers = pa.array(places_within(lengths) + 1).cast(pa.string())
    reached = pc.list_slice(states, 1).flatten()
    lines = pc.binary_join(
        as_lists(lengths, join(numbers, ". ", names, " gives ", reached, "\n", "")), ""
    )
    start = pc.list_element(states, 0)
    end = "That is the goal.\n<answer>"
    return join("The start is ", start, "\n", lines, end, moves, "</answer>", "")


def move_lists(moves: pa.Array, lengths: Integers) -> pa.Array:
    """Each solution as a list of moves. Splitting alone would find one move in an empty text."""
    return as_lists(lengths, pc.split_pattern(moves.filter(lengths > 0), " ").flatten())


def _offsets(sizes: Integers) -> Integers:
    return np.concatenate([[0], sizes.cumsum()])


def places_within(sizes: Integers) -> Integers:
    """For sizes 2, 3 it is 0, 1, 0, 1, 2."""
    return np.arange(sizes.sum()) - np.repeat(_offsets(sizes)[:-1], sizes)


def as_lists(sizes: Integers, items: pa.Array) -> pa.Array:
    return pa.ListArray.from_arrays(_offsets(sizes).astype(np.int32), items)
