import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import solver
from solver.board.geometry import ends_of
from solver.board.puzzle import KnightsOnly, Puzzle
from solver.guided.models import baseline
from solver.guided.search import astar, greedy
from tests.support.puzzles import breadth_first, play, reference, small_puzzles
from tests.support.rules import puzzles_with_rules

PLENTY = 10**6
CLASSIC = Puzzle.from_goal("classic")


def finish(puzzle, search):
    try:
        while True:
            next(search)
    except StopIteration as end:
        moves, nodes = end.value
    return ["".join(map(puzzle.square_name, ends_of(move))) for move in moves], nodes


@settings(max_examples=40)
@given(small_puzzles(), st.sampled_from(["misplaced", "distance", "flow"]), st.integers(1, 50))
def test_astar_is_optimal_under_an_admissible_estimate_with_any_batch(drawn, name, batch):
    puzzle, boards = drawn
    known, estimate = breadth_first(puzzle.goal), baseline(name, puzzle, 0)
    for board in boards:
        search = astar(puzzle, puzzle.parse(board), estimate, PLENTY, batch, 1)
        moves, _ = finish(puzzle, search)
        assert (play(board, moves) == puzzle.goal) == (board in known)
        assert board not in known or len(moves) == known[board][0]


@settings(max_examples=40)
@given(puzzles_with_rules(), st.integers(1, 9))
def test_both_searches_follow_any_rules(drawn, batch):
    goal, game, boards = drawn
    puzzle = Puzzle.from_goal(goal)
    estimate = baseline("misplaced", puzzle, 0)
    for board in filter(game.allows, boards):
        start, (length, _) = puzzle.parse(board), game.solve(board, game.first)
        moves, _ = finish(puzzle, astar(puzzle, start, estimate, PLENTY, batch, 1))
        assert (len(moves) if solver.play(board, moves, goal) == game.goal else None) == length
        moves, _ = finish(puzzle, greedy(puzzle, start, estimate, PLENTY))
        assert solver.play(board, moves, goal) != game.goal or len(moves) >= length


def test_astar_is_still_optimal_after_its_arrays_have_grown():
    row = next(row for row in reference("classic_by_length") if row["true_length"] == "16")
    search = astar(CLASSIC, CLASSIC.parse(row["board"]), lambda b: np.zeros(len(b)), 10**7, 999, 1)
    moves, nodes = finish(CLASSIC, search)
    assert (len(moves), play(row["board"], moves)) == (16, CLASSIC.goal)
    assert nodes > 20_000


def test_a_perfect_model_leads_straight_to_the_goal_even_if_it_misjudges_the_goal():
    puzzle = Puzzle.from_goal("guarini")
    known, start = breadth_first(puzzle.goal), puzzle.parse("1*1/***/0*0")

    def perfect(boards):
        return np.array([known[puzzle.format(*each)][0] or 99 for each in boards.tolist()], float)

    for search in astar(puzzle, start, perfect, 99, 1, 1), greedy(puzzle, start, perfect, 99):
        moves, nodes = finish(puzzle, search)
        assert (len(moves), nodes, play("1*1/***/0*0", moves)) == (16, 16, puzzle.goal)


@pytest.mark.parametrize("budget", [1, 7, 50])
def test_a_search_that_runs_out_ends_at_its_best_board(budget):
    board, seen = reference("classic_by_length")[-1]["board"], {}
    start, noise = CLASSIC.parse(board), baseline("random", CLASSIC, 5)

    def estimate(boards):
        seen.update(zip(map(tuple, boards.tolist()), noise(boards), strict=True))
        return noise(boards)

    for search in (
        astar(CLASSIC, start, estimate, budget, 3, 1),
        greedy(CLASSIC, start, estimate, budget),
    ):
        seen.clear()
        moves, nodes = finish(CLASSIC, search)
        assert nodes == budget
        assert CLASSIC.parse(play(board, moves)) == min(seen, key=seen.get)


def test_knights_baselines_refuse_other_pieces():
    with pytest.raises(KnightsOnly, match="use misplaced or random"):
        baseline("flow", Puzzle.from_goal("0*/*1+rook"), 0)


def test_encode():
    for boards in ["1#*/0*0", "1#*\n00*"], pa.array(["1#*/0*0", "1#*/00*"]):
        grids = solver.encode(boards, "0#0/1**")
        assert grids.dtype == np.int8
        assert grids.tolist() == [[[1, 3, 2], [0, 2, 0]], [[1, 3, 2], [0, 0, 2]]]
    assert solver.encode([]).shape == (0, 5, 5)
    full = Puzzle.from_goal("8x8").goal[::-1]
    assert "".join("01*"[n] for n in solver.encode([full], "8x8").flat) == full.replace("/", "")
    with pytest.raises(solver.BoardError, match=r"board 1 \(counted from 0\)"):
        solver.encode([CLASSIC.goal, "11/0*"])
    with pytest.raises(solver.BoardError, match="in a list"):
        solver.encode(CLASSIC.goal)
