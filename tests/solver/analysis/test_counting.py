from itertools import groupby, islice

import numpy as np
import pytest
from hypothesis import given, settings

import solver
from solver.analysis.counting import SolutionGraph
from solver.board.moves import nearest_layers
from solver.board.notation import format_boards
from solver.board.puzzle import Puzzle
from solver.board.symmetry import canonical, symmetries
from solver.exact.table import build_table, load_table
from tests.support.puzzles import (
    OPEN_CORRIDOR,
    boards_of,
    breadth_first,
    reference,
    small_puzzles,
    successors,
)
from tests.support.rules import OPPONENT, puzzles_with_rules

CLASSIC = Puzzle.from_goal("classic")
SWAPPED = "00000/10000/11*00/11110/11111"
BUDGET = 10**7


def counts(puzzle, texts, table, budget=BUDGET, **limits):
    boards = boards_of(puzzle, texts)
    lengths = (table or load_table(puzzle)).lengths(boards).astype(np.int64)
    return SolutionGraph(puzzle, table, budget).count(boards, lengths, **limits).tolist()


def test_reference_counts():
    rows = [{"goal": "classic", **row} for row in reference("classic_by_length")]
    rows += [row for row in reference("small_puzzles") if row["true_length"]]
    for goal, group in groupby(rows, key=lambda row: row["goal"]):
        texts, known = zip(*((r["board"], int(r["true_solutions"])) for r in group), strict=True)
        puzzle = Puzzle.from_goal(goal)
        assert tuple(counts(puzzle, texts, load_table(puzzle))) == known


def test_the_colour_swap_has_1200_solutions_by_table_and_by_search():
    for table in load_table(CLASSIC), None:
        assert counts(CLASSIC, [SWAPPED], table) == [1200]
        assert counts(CLASSIC, [SWAPPED], table, most=1200) == [1200]
        assert counts(CLASSIC, [SWAPPED], table, most=5) == [6]
    listed = list(solver.solutions(SWAPPED))
    assert listed == sorted(set(listed))
    assert (len(listed), {len(moves) for moves in listed}) == (1200, {36})
    assert {solver.play(SWAPPED, moves) for moves in listed} == {CLASSIC.goal}
    searched = SolutionGraph(CLASSIC, None).solutions(boards_of(CLASSIC, [SWAPPED])[0].tolist(), 36)
    assert list(islice(searched, 30)) == listed[:30]


@settings(max_examples=25)
@given(small_puzzles())
def test_counts_and_solutions_agree_with_breadth_first_search(case):
    puzzle, known = case[0], breadth_first(case[0].goal)

    def solutions(board):
        if not known[board][0]:
            yield ()
        for move, after in sorted(successors(board).items()):
            if known[after][0] < known[board][0]:
                yield from ((move, *rest) for rest in solutions(after))

    texts, table = case[1][:4], build_table(puzzle)
    for text, count in zip(texts, counts(puzzle, texts, table), strict=True):
        length, ways = known[text]
        assert count == (ways if ways < 2**63 else -1)
        found = SolutionGraph(puzzle, table).solutions(
            boards_of(puzzle, [text])[0].tolist(), length
        )
        assert list(islice(found, 20)) == list(islice(solutions(text), 20))
    layers = [len(layer) for layer in nearest_layers(puzzle, 10**6)]
    assert layers == [*np.bincount([length for length, _ in known.values()]), 0]


@settings(max_examples=25)
@given(puzzles_with_rules())
def test_solutions_follow_other_rules(case):
    goal, game, boards = case
    for board in filter(game.allows, boards[1:6]):
        length, ways = game.solve(board, game.first)
        listed = list(islice(solver.solutions(board, goal), 200))
        assert (len(listed), listed) == (min(ways, 200), sorted(set(listed)))
        for moves in listed[:10]:
            reached, to_move = board, game.first
            for move in moves:
                reached, to_move = game.moves(reached, to_move)[move], OPPONENT[to_move]
            assert (reached, len(moves)) == (game.goal, length)
        if ways:
            puzzle = Puzzle.from_goal(goal)
            assert counts(puzzle, [board], load_table(puzzle)) == [ways]


def test_a_large_board_gives_its_first_solution_without_the_rest(monkeypatch):
    row, expanded, optimal_moves = reference("6x6_random")[0], [], SolutionGraph.optimal_moves
    monkeypatch.setattr(
        SolutionGraph, "optimal_moves", lambda *given: expanded.append(1) or optimal_moves(*given)
    )
    first = next(solver.solutions(row["board"], "6x6"))
    assert len(first) == len(expanded) == int(row["true_length"])
    assert solver.play(row["board"], first, "6x6") == Puzzle.from_goal("6x6").goal


def test_the_goal_has_one_solution_an_unsolvable_board_none_and_a_bad_one_raises_at_once():
    assert list(solver.solutions(CLASSIC.goal)) == [()]
    assert list(solver.solutions("1*0/***/0*1", "guarini")) == []
    with pytest.raises(solver.BoardError):
        solver.solutions("1*0/***/0*1")


def test_a_count_past_int64_is_unknown():
    puzzle = Puzzle.from_goal(OPEN_CORRIDOR)
    known = sorted(breadth_first(OPEN_CORRIDOR).items(), key=lambda item: -item[1][1])
    edge = sum(ways >= 2**63 for _, (_, ways) in known)
    texts = [known[0][0], known[edge - 1][0], known[edge][0]]
    assert counts(puzzle, texts, build_table(puzzle)) == [-1, -1, known[edge][1][1]]


def test_a_small_budget_gives_no_guess():
    assert counts(CLASSIC, [SWAPPED], load_table(CLASSIC), budget=100) == [-1]
    assert counts(CLASSIC, [SWAPPED], None, budget=20) == [-1]
    starved = SolutionGraph(CLASSIC, None, budget=20)
    assert starved.optimal_moves(boards_of(CLASSIC, [SWAPPED]), np.array([36])) is None


def test_mirror_images_have_one_length_and_one_canonical_form():
    assert [each.swaps_colours for each in symmetries(CLASSIC)] == [False, True]
    assert len(symmetries(Puzzle.from_goal("guarini"))) == 4
    pair = ["1*111/01111/00111/00001/00000", "11111/01111/00011/00001/000*0"]
    least = canonical(CLASSIC, format_boards(CLASSIC, boards_of(CLASSIC, pair)))
    assert [row.tobytes().decode() for row in least] == [pair[0]] * 2
