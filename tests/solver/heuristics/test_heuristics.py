from itertools import groupby

import numpy as np
import pytest
from hypothesis import given, settings

from solver.board.puzzle import Puzzle
from solver.heuristics import ESTIMATES, EXACT
from solver.results import Status
from solver.search.searcher import Searcher
from solver.settings import SearchSettings
from tests.support.puzzles import (
    CORRIDOR,
    boards_of,
    breadth_first,
    play,
    reference,
    small_puzzles,
)

EVERY_HEURISTIC = (EXACT, *ESTIMATES)
CLASSIC = Puzzle.from_goal("classic")


def check(puzzle, texts, lengths, **options):
    """The search finds these lengths (None: unsolvable), admissibly, by moves that replay."""
    results = Searcher(puzzle, SearchSettings(**options)).solve(boards_of(puzzle, texts))
    for row, (text, length) in enumerate(zip(texts, lengths, strict=True)):
        if length is None:
            assert (results.status[row], results.lower_bound[row]) == (Status.UNSOLVABLE, -1), text
            continue
        assert (results.status[row], results.length[row]) == (Status.SOLVED, length), text
        assert results.initial_estimate[row] <= results.start_bound[row] <= length
        assert results.lower_bound[row] == length
        moves = results.moves(row).split(" ") if length else []
        assert (len(moves), play(text, moves)) == (length, puzzle.goal)
    return results


def check_reference(puzzle, rows, **options):
    lengths = [int(row["true_length"]) if row["true_length"] else None for row in rows]
    return check(puzzle, [row["board"] for row in rows], lengths, **options)


@pytest.mark.parametrize("heuristic", EVERY_HEURISTIC)
@settings(max_examples=40)
@given(small_puzzles())
def test_agrees_with_breadth_first_search(heuristic, case):
    puzzle, texts = case
    known = breadth_first(puzzle.goal)
    lengths = [known.get(text, [None])[0] for text in texts]
    check(puzzle, texts, lengths, heuristic=heuristic, memory=1)


@pytest.mark.parametrize("heuristic", EVERY_HEURISTIC)
def test_small_reference_puzzles(heuristic):
    for goal, rows in groupby(reference("small_puzzles"), key=lambda row: row["goal"]):
        check_reference(Puzzle.from_goal(goal), list(rows), heuristic=heuristic)


@pytest.mark.parametrize(
    ("options", "longest"),
    [
        ({"heuristic": "exact"}, 39),
        ({"heuristic": "flow"}, 39),
        ({"heuristic": "flow", "memory": 0}, 30),
        ({"heuristic": "flow", "pruning": "none"}, 27),
        ({"heuristic": "distance"}, 21),
        ({"heuristic": "misplaced"}, 20),
        ({"heuristic": "misplaced", "memory": 0}, 18),
    ],
)
def test_classic_boards_of_each_length(options, longest):
    rows = [row for row in reference("classic_by_length") if int(row["true_length"]) <= longest]
    check_reference(CLASSIC, rows, **options)


@pytest.mark.parametrize("heuristic", ["exact", "flow"])
def test_random_classic_boards(heuristic):
    check_reference(CLASSIC, reference("classic_random"), heuristic=heuristic)


@pytest.mark.parametrize("goal", ["6x6", "7x7"])
def test_known_lengths_on_larger_boards(goal):
    rows = [row for row in reference(f"{goal}_random") if row["true_length"]]
    check_reference(Puzzle.from_goal(goal), rows)


@pytest.mark.slow
@pytest.mark.parametrize("heuristic", EVERY_HEURISTIC)
def test_lengths_past_255(heuristic):
    known = breadth_first(CORRIDOR)
    assert (len(known), max(known.values())[0]) == (552, 276)
    texts = list(known)[::-50]
    check(Puzzle.from_goal(CORRIDOR), texts, [known[t][0] for t in texts], heuristic=heuristic)


def test_first_estimates_rise_from_misplaced_to_exact():
    boards = boards_of(CLASSIC, [row["board"] for row in reference("classic_random")])
    estimates = [
        Searcher(CLASSIC, SearchSettings(name, max_length=0)).solve(boards).initial_estimate
        for name in ("misplaced", "distance", "flow", "exact")
    ]
    assert (np.diff(estimates, axis=0) >= 0).all()
    assert np.mean(estimates, axis=1) == pytest.approx([12.5, 14.9, 19.5, 23.5], abs=0.55)


def test_exact_expands_one_node_a_move():
    results = check_reference(CLASSIC, reference("classic_by_length")[::20], heuristic="exact")
    assert (results.nodes_expanded == results.length).all()
    assert (results.nodes_generated >= results.length).all()
