"""A dataset's files and columns, and how the columns that follow a solution are computed."""

from collections.abc import Mapping
from functools import lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from pipeline.inputs.arrays import string_buffers
from pipeline.store.goals import grouped
from pipeline.store.layout import DATA
from pipeline.store.locations import Location
from pipeline.store.schema import added
from solver.board.geometry import ends_of, pack_move
from solver.board.notation import Bytes, parse_boards
from solver.board.puzzle import MAX_CELLS, Boards, Puzzle

if TYPE_CHECKING:  # verify uses this module, and must not import the search
    from solver.counting import SolutionGraph

Integers = NDArray[np.int64]

UNSOLVABLE = -1  # in place of a length
TIERS = ("easy", "medium", "hard", "expert", "unsolvable")
TRAIN = "train"
NO_SOLUTION_REPLY = "No sequence of moves reaches the goal.\n<answer>no solution</answer>"

_TIER_STARTS = (11, 21, 31)
_TEXTS = pa.list_(pa.string())

COLUMNS = {
    "board": (pa.string(), "The board"),
    "length": (pa.int32(), "The fewest moves that reach the goal, proven"),
    "moves": (pa.string(), "One optimal solution"),
    "optimal_solutions": (pa.int64(), "How many optimal solutions there are; null past int64"),
    "optimal_first_moves": (_TEXTS, "Every first move of an optimal solution"),
    "misplaced": (pa.int32(), "Pieces on a square that the goal fills otherwise"),
    "flow_estimate": (
        pa.int32(),
        "The fewest moves if knights could share squares; null under other rules",
    ),
    "tier": (pa.string(), "easy to 10 moves, medium to 20, hard to 30, then expert"),
    "canonical": (pa.string(), "The board's mirror image, or the board, that sorts first"),
    "split": (pa.string(), "The split that the row is in"),
    "search_effort": (pa.int64(), "The nodes that the `flow` search expands on `canonical`"),
    "goal": (pa.string(), "The goal, written as a board"),
    "prompt": (pa.string(), "The rules and the task, as text for a language model"),
    "on_training_solution": (
        pa.bool_(),
        "Whether the `moves` of a row in train pass this board or a mirror image; null in train",
    ),
    "states": (_TEXTS, "The `length` + 1 boards along `moves`"),
    "optimal_moves": (pa.list_(_TEXTS), "Every optimal move from each of `states` but the last"),
    "completion": (pa.string(), "A right reply to `prompt`, which goes through `moves`"),
}
_ADDED = list(COLUMNS)[list(COLUMNS).index("goal") :]


def data_files(dataset: Location) -> list[Location]:
    data = dataset / DATA
    return [data / each.base_name for each in data.children() if each.extension == "parquet"]


def dataset_schema(settings: Mapping[str, Any]) -> pa.Schema:
    """For the settings in a manifest."""
    steps, prompts = settings.get("steps"), settings.get("prompts")
    wanted = {
        "search_effort": settings.get("effort"),
        "prompt": prompts,
        "on_training_solution": "steps" in settings,  # the column is as old as the setting
        "states": steps,
        "optimal_moves": steps,
        "completion": steps and prompts,
    }
    return pa.schema(
        (added if name in _ADDED else pa.field)(name, kind)
        for name, (kind, _) in COLUMNS.items()
        if wanted.get(name, True)
    )


def rows_at_once(schema: pa.Schema) -> int:
    """For a part or a row group. A row has a few hundred bytes, or with long texts thousands."""
    return 5_000 if {"prompt", "states"} & {*schema.names} else 20_000


def tiers_of(lengths: NDArray[np.integer]) -> pa.Array:
    numbers = np.searchsorted(_TIER_STARTS, lengths, side="right")
    return pa.array(TIERS).take(np.where(lengths < 0, TIERS.index("unsolvable"), numbers))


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
