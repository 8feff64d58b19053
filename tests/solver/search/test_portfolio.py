from itertools import groupby

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import solver
from solver.board.puzzle import Puzzle
from solver.ida.deepening import DONE, NEVER
from solver.jit import read_only
from solver.results import Results, Status
from solver.search.batch import BatchSearch, Workspace
from solver.search.portfolio import TUNING
from solver.search.searcher import Searcher
from solver.settings import SearchSettings
from tests.support.puzzles import CORRIDOR, boards_of, breadth_first, play, reference, small_puzzles
from tests.support.tunings import tuned_searcher

LARGE = Puzzle.from_goal("8x8")
BOARDS = [row["board"] for row in reference("8x8_random")]


def cases():
    yield LARGE, reference("8x8_random")
    for goal, rows in groupby(reference("several_empty"), key=lambda row: row["goal"]):
        yield Puzzle.from_goal(goal), list(rows)


@pytest.mark.slow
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
        assert low <= int(row["at_most"] or len(moves))  # the moves were played, just above
        is_solved = results.status[at] == Status.SOLVED
        assert (is_solved, results.length[at]) == ((True, high) if low == high else (False, -1))
    assert (results.nodes_expanded <= 20_000).all()
    assert np.array_equal(
        np.add.reduceat(results.bound_nodes, results.bound_offsets[:-1]), results.nodes_expanded
    )


@pytest.mark.slow
def test_polishing_takes_most_of_the_detours_out_of_the_beams_solutions():
    boards = boards_of(LARGE, BOARDS[:30])
    first, polished = (
        Searcher(LARGE, SearchSettings(max_nodes=nodes)).solve(boards) for nodes in (3_000, 50_000)
    )
    unproven = polished.status == Status.NODE_LIMIT  # so IDA* has found nothing
    at_least = [int(row["at_least"]) for row in reference("8x8_random")[:30]]
    before, after = ((each.upper_bound - at_least)[unproven] for each in (first, polished))
    assert (after <= before).all()
    assert 0 < 2 * after.sum() < before.sum()


def test_the_searches_counters_add_up_to_the_rows():
    workspace = Workspace(LARGE, SearchSettings())
    batch, pieces = (
        BatchSearch(
            workspace, read_only(boards_of(LARGE, BOARDS[:12]), np.int64), np.zeros(12), {}
        ),
        [],
    )
    batch.progress.max_length, batch.progress.max_nodes, need = NEVER, 10_000, None
    while need != DONE:
        need = batch.step(1)
        pieces.append(batch.finished())
    results, counters = Results.concatenate(pieces), workspace.portfolio.counters
    assert counters["nodes"].sum() == results.nodes_expanded.sum()
    assert counters["boards_ended"].sum() == np.sum(results.status == Status.SOLVED) > 0
    assert counters["bounds_refuted"].sum() == (results.lower_bound - results.start_bound).sum() / 2
    assert 0 < counters["seconds"].sum() <= results.seconds.sum()
    assert (counters["nodes"] > 10 * counters["turns"]).all()


def test_no_solution_longer_than_the_limit_is_reported():
    solution = solver.solve(BOARDS[25], "8x8", max_nodes=3_000)
    limited = solver.solve(BOARDS[25], "8x8", max_nodes=3_000, max_length=solution.upper_bound - 1)
    assert (limited.status, limited.upper_bound) == ("node_limit", None)


def test_hard_boards_depend_on_nothing_but_themselves():
    boards, settings = boards_of(LARGE, BOARDS[25:29]), SearchSettings(max_nodes=50_000)
    searcher = Searcher(Puzzle.from_goal("7x7"), settings)
    searcher.retarget(LARGE)
    together, alone = searcher.solve(boards[::-1]), Searcher(LARGE, settings).solve(boards[:1])
    assert alone.nodes_expanded[0] > TUNING.lp_at  # so every search and rule has had a say
    assert (together.moves(3), together.nodes_generated[3]) == (
        alone.moves(0),
        alone.nodes_generated[0],
    )


def test_a_solution_outlasts_reports_of_progress(monkeypatch):
    monkeypatch.setattr("solver.search.searcher.SECONDS_BETWEEN_YIELDS", 1e-4)
    searcher = Searcher(LARGE, SearchSettings(max_nodes=10_000))
    stream, notes = searcher.stream(boards_of(LARGE, [BOARDS[25]])), []
    while not len(results := next(stream)):
        notes.append(searcher.current)
    assert play(BOARDS[25], results.moves(0).split()) == LARGE.goal
    assert " to " in notes[-1]


def test_polishing_starts_from_a_known_solution():
    boards, short = boards_of(LARGE, BOARDS[:30]), Searcher(LARGE, SearchSettings(max_nodes=9_000))
    first = short.solve(boards)
    second = short.solve(boards, known_moves=[first.moves(row) for row in range(30)])
    assert (second.upper_bound < first.upper_bound).sum() >= 5  # from the beam's, it would repeat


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


@pytest.mark.slow
def test_a_long_solution_does_not_depend_on_the_stacks_having_grown():
    puzzle, board = Puzzle.from_goal(CORRIDOR), list(breadth_first(CORRIDOR))[-1]
    results = Searcher(puzzle, SearchSettings("flow")).solve(boards_of(puzzle, [board] * 2))
    assert results.length.tolist() == [276, 276]
    assert results.nodes_expanded[0] == results.nodes_expanded[1]


@pytest.mark.slow
@pytest.mark.parametrize("heuristic", ["flow", "distance"])
def test_no_bound_is_lost_when_the_stacks_grow(heuristic, monkeypatch):
    monkeypatch.setattr("solver.search.searcher.SECONDS_BETWEEN_YIELDS", 1e-4)
    puzzle, board = Puzzle.from_goal(CORRIDOR), list(breadth_first(CORRIDOR))[-1]
    searcher = Searcher(puzzle, SearchSettings(heuristic))
    rows = [searcher.unfinished or row for row in searcher.stream(boards_of(puzzle, [board]))]
    bounds = [row.lower_bound[0] for row in rows if row]
    assert bounds == sorted(bounds)
    assert bounds[0] < 126 < bounds[-1] == 276


@pytest.mark.parametrize("tuning", ["usual", "restless"])
@settings(max_examples=30)
@given(small_puzzles(), st.integers(1, 300))
def test_bounds_enclose_breadth_first_searchs_length_at_any_budget(tuning, case, nodes):
    puzzle, texts = case
    known, texts = breadth_first(puzzle.goal), texts[:7]
    results = tuned_searcher(puzzle, tuning, max_nodes=nodes).solve(boards_of(puzzle, texts))
    for row, text in enumerate(texts):
        length, moves = known[text][0], results.moves(row).split()
        assert results.lower_bound[row] <= length
        assert results.length[row] in (length, -1)
        assert not moves or play(text, moves) == puzzle.goal


@pytest.mark.parametrize("goal", ["6x6", "7x7"])
def test_lengths_are_those_of_the_reference_files(goal):
    puzzle = Puzzle.from_goal(goal)
    rows = [row for row in reference(f"{goal}_random") if row["true_length"]]
    boards = boards_of(puzzle, [row["board"] for row in rows])
    results = Searcher(puzzle, SearchSettings()).solve(boards)
    assert results.length.tolist() == [int(row["true_length"]) for row in rows]


@pytest.mark.parametrize("options", [{"pruning": "none"}, {"heuristic": "distance"}])
def test_plain_ida_star_stays_plain(options):
    solution = solver.solve(BOARDS[0], "8x8", max_nodes=50_000, **options)
    assert (solution.status, solution.upper_bound, solution.best_moves) == (
        "node_limit",
        None,
        None,
    )
