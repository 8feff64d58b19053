"""Whatever a user's estimate says, no false bound is reported."""

import re

import numpy as np
import pytest

import solver
from solver.board.puzzle import Puzzle
from solver.heuristics import EstimateError, load_estimate
from solver.results import Results, Status
from solver.search import confirming
from solver.search.searcher import Searcher
from solver.settings import SearchSettings
from solver.sharing import SharedBoard
from tests.support import runs
from tests.support.heuristics import FAR, FAR_BOARD, FAR_LENGTH
from tests.support.puzzles import boards_of

SIX, CLASSIC = Puzzle.from_goal("6x6"), Puzzle.from_goal("classic")
NAMES_THE_BOARD = f"mine:far overestimates.* for the board {re.escape(FAR_BOARD)}"
# It knows one solution, and so walks straight down it.
ALONG = """
import numpy as np

PATH = np.array({path})

def far(goal):
    def estimate(white, black):
        for at in range(len(PATH)):
            if PATH[at, 0] == white and PATH[at, 1] == black:
                return len(PATH) - 1 - at
        return len(PATH)
    return estimate
"""


@pytest.fixture
def searcher(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def searcher(source, puzzle=SIX, **limits):
        (tmp_path / "mine.py").write_text(source)
        estimate = load_estimate("mine:far")
        return Searcher(puzzle, SearchSettings("mine:far", 1, **limits, estimate=estimate))

    return searcher


def along(moves, board=FAR_BOARD, puzzle=SIX):
    boards = [solver.play(board, moves[:made], puzzle.goal) for made in range(len(moves) + 1)]
    return ALONG.format(path=[list(puzzle.parse(each)) for each in boards])


@pytest.mark.parametrize("limit", [{"max_length": 42}, {"max_nodes": 10}, {"timeout": 30}], ids=str)
def test_a_false_bound_names_its_board(tmp_path, monkeypatch, limit):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.py").write_text(FAR)
    with pytest.raises(ValueError, match=NAMES_THE_BOARD):
        solver.solve(FAR_BOARD, "6x6", heuristic="mine:far", **{"max_nodes": 10**5} | limit)


def test_a_false_solved_names_its_board(searcher):
    def detours():
        """The first move is a bad one, and the path never comes back next to the start."""
        for row in runs.reference("classic_random"):
            board = row["board"]
            neighbours = {solver.play(board, move): move for move in solver.legal_moves(board)}
            for neighbour, move in neighbours.items():
                rest = solver.solve(neighbour, heuristic="flow").moves
                is_longer = len(rest) > int(row["true_length"])
                if is_longer and solver.play(neighbour, rest[:2]) not in neighbours:
                    yield board, (move, *rest)

    board, moves = next(detours())
    with pytest.raises(EstimateError, match=f"of {len(moves)} for the board {re.escape(board)}"):
        searcher(along(moves, board, CLASSIC), CLASSIC).solve(boards_of(CLASSIC, [board]))


def test_what_cannot_be_confirmed_is_not_claimed(searcher, monkeypatch):
    moves, boards = solver.solve(FAR_BOARD, "6x6").moves, boards_of(SIX, [FAR_BOARD, SIX.goal])
    straight = searcher(along(moves), max_nodes=FAR_LENGTH + 1)
    proven = straight.solve(boards).row(0)
    assert (proven["length"], proven["nodes_expanded"]) == (FAR_LENGTH, FAR_LENGTH)

    monkeypatch.setattr(confirming, "FEWEST_NODES", 0)
    results = straight.solve(boards)
    row = results.row(0)
    assert (row["status"], row["length"], row["moves"]) == ("node_limit", None, None)
    assert (row["best_moves"], row["nodes_expanded"]) == (" ".join(moves), FAR_LENGTH)
    assert row["lower_bound"] < row["upper_bound"] == FAR_LENGTH
    assert results.row(1)["status"] == "solved"


def test_a_shared_board_hears_only_confirmed_bounds(searcher):
    shared, false = SharedBoard(SIX.parse(FAR_BOARD), 0, None, 42), searcher(FAR, max_length=42)
    assignment = shared.assign(1, 0)
    bounds = [finding.lower_bound for finding in false.work_on(assignment, 0)]
    assert 0 < max(bounds) <= FAR_LENGTH
    with pytest.raises(EstimateError, match=NAMES_THE_BOARD):
        list(false.work_on(assignment, 60))


def test_true_claims_come_in_order_even_when_the_time_is_up(searcher):
    rows = [row for row in runs.reference("classic_by_length") if int(row["true_length"]) < 13]
    boards, lengths = (np.array([row[name] for row in rows]) for name in ("board", "true_length"))
    own = searcher(FAR.replace("3 * count", "count"), CLASSIC, max_length=10)
    results = own.solve(boards_of(CLASSIC, boards))
    is_short = lengths.astype(int) <= 10
    assert (results.status == np.where(is_short, Status.SOLVED, Status.TOO_LONG)).all()
    for at in np.flatnonzero(is_short):
        assert solver.play(boards[at], results.moves(at)) == CLASSIC.goal
        assert sum(results.row(at)["nodes_by_bound"]) == results.nodes_expanded[at]

    late = Results.concatenate(list(own.stream(boards_of(CLASSIC, boards[-9:]), start_until=0)))
    assert late.lower_bound.tolist() == [results.lower_bound[-9]]
