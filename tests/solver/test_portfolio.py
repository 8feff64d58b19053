from itertools import groupby

import numpy as np
import pytest

import solver
from solver.board.puzzle import Puzzle
from solver.results import Status
from solver.searcher import Searcher
from solver.settings import SearchSettings
from tests.support.puzzles import CORRIDOR, boards_of, breadth_first, play, reference

LARGE = Puzzle.from_goal("8x8")
BOARDS = [row["board"] for row in reference("8x8_random")]


def cases():
    yield LARGE, reference("8x8_random")
    for goal, rows in groupby(reference("several_empty"), key=lambda row: row["goal"]):
        yield Puzzle.from_goal(goal), list(rows)


@pytest.mark.parametrize(("puzzle", "rows"), list(cases()))
def test_every_board_gets_a_solution_within_the_reference_bounds(puzzle, rows):
    texts = [row["board"] for row in rows]
    results = Searcher(puzzle, SearchSettings(max_nodes=20_000)).solve(boards_of(puzzle, texts))
    for at, row in enumerate(rows):
        low, high, moves = (
            results.lower_bound[at],
            results.upper_bound[at],
            results.moves(at).split(),
        )
        assert (len(moves), play(row["board"], moves)) == (high, puzzle.goal)
        assert int(row["at_least"]) <= high
        assert low <= int(row["at_most"] or high)
        is_solved = results.status[at] == Status.SOLVED
        assert (is_solved, results.length[at]) == ((True, high) if low == high else (False, -1))
    assert (results.nodes_expanded <= 20_000).all()
    assert np.array_equal(
        np.add.reduceat(results.bound_nodes, results.bound_offsets[:-1]), results.nodes_expanded
    )


def test_polishing_takes_most_of_the_detours_out_of_the_beams_solutions():
    boards = boards_of(LARGE, BOARDS[:30])
    first, polished = (
        Searcher(LARGE, SearchSettings(max_nodes=nodes)).solve(boards) for nodes in (3_000, 30_000)
    )
    unproven = polished.status == Status.NODE_LIMIT  # so IDA* has found nothing
    before, after = (
        (each.upper_bound - polished.lower_bound)[unproven] for each in (first, polished)
    )
    assert (after <= before).all()
    assert 0 < 2 * after.sum() < before.sum()


def test_no_solution_longer_than_the_limit_is_reported():
    solution = solver.solve(BOARDS[25], "8x8", max_nodes=3_000)
    limited = solver.solve(BOARDS[25], "8x8", max_nodes=3_000, max_length=solution.upper_bound - 1)
    assert (limited.status, limited.upper_bound) == ("node_limit", None)


def test_hard_boards_depend_on_nothing_but_themselves():
    boards, settings = boards_of(LARGE, BOARDS[25:29]), SearchSettings(max_nodes=70_000)
    searcher = Searcher(Puzzle.from_goal("7x7"), settings)
    searcher.retarget(LARGE)
    together, alone = searcher.solve(boards[::-1]), Searcher(LARGE, settings).solve(boards[:1])
    assert alone.status[0] == Status.NODE_LIMIT
    assert (together.moves(3), together.nodes_generated[3]) == (
        alone.moves(0),
        alone.nodes_generated[0],
    )


def test_a_solution_outlasts_reports_of_progress():
    searcher = Searcher(LARGE, SearchSettings(timeout=0.6))
    stream, notes = searcher.stream(boards_of(LARGE, [BOARDS[25]])), []
    while not len(results := next(stream)):
        notes.append(searcher.current)
    assert results.status[0] == Status.TIMEOUT
    assert play(BOARDS[25], results.moves(0).split()) == LARGE.goal
    assert " to " in notes[-1]


@pytest.mark.parametrize("heuristic", ["flow", "misplaced"])
def test_a_known_solution_is_kept_and_a_false_one_is_not(heuristic):
    best = " ".join(solver.solve(BOARDS[0], "8x8", max_nodes=3000).best_moves)
    searcher = Searcher(LARGE, SearchSettings(heuristic, max_nodes=10))
    length = len(best.split())
    results = searcher.solve(
        boards_of(LARGE, BOARDS[:1] * 3), np.array([0, 0, length]), [best, best[:-5], best]
    )
    assert results.upper_bound.tolist() == [length, -1, length]
    assert [results.moves(row) for row in range(3)] == [best, "", best]
    assert results.length.tolist() == [-1, -1, length]


def test_a_beam_finds_its_way_along_a_corridor():
    board, (length, _) = list(breadth_first(CORRIDOR).items())[-1]
    solution = solver.solve(board, CORRIDOR, heuristic="flow", max_nodes=10_000)
    assert solution.lower_bound <= length <= solution.upper_bound
    assert play(board, solution.moves or solution.best_moves) == CORRIDOR


def test_a_long_solution_does_not_depend_on_the_stacks_having_grown():
    puzzle, board = Puzzle.from_goal(CORRIDOR), list(breadth_first(CORRIDOR))[-1]
    results = Searcher(puzzle, SearchSettings("flow")).solve(boards_of(puzzle, [board] * 2))
    assert results.length.tolist() == [276, 276]
    assert results.nodes_expanded[0] == results.nodes_expanded[1]


@pytest.mark.parametrize("options", [{"pruning": "none"}, {"heuristic": "distance"}])
def test_plain_ida_star_stays_plain(options):
    solution = solver.solve(BOARDS[0], "8x8", max_nodes=50_000, **options)
    assert (solution.status, solution.upper_bound, solution.best_moves) == (
        "node_limit",
        None,
        None,
    )
