"""Counts without a table, against breadth-first search."""

import random

import numpy as np
import pytest
from hypothesis import given, settings

from solver.analysis.count_search import Tuning
from solver.analysis.counting import SolutionGraph
from solver.board.puzzle import Puzzle
from solver.exact.table import build_table
from tests.support.puzzles import (
    CORRIDOR,
    OPEN_CORRIDOR,
    boards_of,
    breadth_first,
    reference,
    shuffled,
    small_puzzles,
)

CLASSIC = Puzzle.from_goal("classic")
TUNINGS = {
    "usual": Tuning(),
    "only moves": Tuning(turns=(False,) * 8, probe_from=10**9),
    "restless": Tuning(nodes_a_turn=200, probe_from=0, moves_between_probes=0),
}


def searched(puzzle, texts, lengths, tuning="usual", most=2**63, budget=10**7, **limits):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("solver.analysis.count_search.TUNING", TUNINGS[tuning])
        graph = SolutionGraph(puzzle, None, budget, **limits)
        return graph.count(boards_of(puzzle, texts), np.array(lengths), most).tolist()


def classic_boards():
    rows = [row for row in reference("classic_by_length")[::4] if int(row["true_length"]) < 30]
    return zip(
        *((row["board"], int(row["true_length"]), int(row["true_solutions"])) for row in rows),
        strict=True,
    )


@pytest.mark.parametrize("tuning", TUNINGS)
@settings(max_examples=40)
@given(small_puzzles())
def test_any_shape_with_any_number_of_empty_squares(tuning, case):
    puzzle, texts = case[0], case[1][:7]
    lengths, ways = zip(*map(breadth_first(puzzle.goal).get, texts), strict=True)
    assert searched(puzzle, texts, lengths, tuning) == [n if n < 2**63 else -1 for n in ways]


@pytest.mark.parametrize("tuning", TUNINGS)
@pytest.mark.parametrize(
    "goal",
    [
        "11111/11*10/00000/01000",
        "1111/1*10/10*0/0000",
        "111*/1*10/10*0/0000",
        "11**/1*1*/*0*0/0*00",
    ],
)
def test_open_boards_where_routes_abound(goal, tuning):
    puzzle, draw = Puzzle.from_goal(goal), random.Random(1)
    texts, table = [shuffled(goal, draw) for _ in range(60)], build_table(puzzle)
    boards = boards_of(puzzle, texts)
    lengths = table.lengths(boards).astype(np.int64)
    known = SolutionGraph(puzzle, table).count(boards, lengths).tolist()
    assert searched(puzzle, texts, lengths, tuning) == known


def test_the_reference_counts():
    texts, lengths, known = classic_boards()
    assert tuple(searched(CLASSIC, texts, lengths)) == known
    for row in reference("small_puzzles")[::3]:
        if length := row["true_length"]:
            found = searched(Puzzle.from_goal(row["goal"]), [row["board"]], [int(length)])
            assert found == [int(row["true_solutions"])]


def test_a_corridor_of_276_moves():
    board, (length, ways) = list(breadth_first(CORRIDOR).items())[-1]
    assert searched(Puzzle.from_goal(CORRIDOR), [board], [length]) == [ways]


def test_a_count_past_int64_is_unknown():
    known = breadth_first(OPEN_CORRIDOR)
    text = min((text for text in known if known[text][1] >= 2**63), key=known.get)
    puzzle, lengths = Puzzle.from_goal(OPEN_CORRIDOR), [known[text][0]]
    assert searched(puzzle, [text], lengths, "only moves") == [-1]
    assert searched(puzzle, [text], lengths, "only moves", most=2**63 - 2) == [2**63 - 1]


def test_a_limit_gives_the_count_or_nothing_whatever_the_other_rows():
    texts, lengths, known = (column[::5] for column in classic_boards())
    found = searched(CLASSIC, texts, lengths, budget=500)
    assert all(count in (ways, -1) for count, ways in zip(found, known, strict=True))
    assert 0 < found.count(-1) < len(found)
    assert searched(CLASSIC, texts[::-1], lengths[::-1], budget=500) == found[::-1]
    assert searched(CLASSIC, texts, lengths, most=3) == [min(ways, 4) for ways in known]
    assert tuple(searched(CLASSIC, texts, lengths, memory=0)) == known


def test_a_deadline_ends_a_count():
    row = reference("classic_by_length")[-1]
    assert searched(CLASSIC, [row["board"]], [int(row["true_length"])], deadline=0) == [-1]
