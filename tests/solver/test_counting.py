from itertools import groupby

import numpy as np
from hypothesis import given, settings

from solver.board.moves import nearest_layers
from solver.board.notation import format_boards
from solver.board.puzzle import Puzzle
from solver.board.symmetry import canonical, symmetries
from solver.counting import count_solutions, judge_by_search, judge_by_table
from solver.exact.table import build_table, load_table
from solver.searcher import Searcher
from solver.settings import SearchSettings
from tests.support.puzzles import (
    OPEN_CORRIDOR,
    boards_of,
    breadth_first,
    reference,
    small_puzzles,
    successors,
)

CLASSIC = Puzzle.from_goal("classic")
SWAPPED = "00000/10000/11*00/11110/11111"
BUDGET = 10**7


def by_table(table, texts, budget=BUDGET):
    boards = boards_of(table.puzzle, texts)
    lengths = table.lengths(boards).astype(np.int64)
    return count_solutions(table.puzzle, boards, lengths, judge_by_table(table), budget)


def by_search(puzzle, text, length, budget=BUDGET):
    judge = judge_by_search(Searcher(puzzle, SearchSettings("flow", 4)), budget)
    return count_solutions(puzzle, boards_of(puzzle, [text]), np.array([length]), judge, budget)


def test_reference_counts():
    rows = [{"goal": "classic", **row} for row in reference("classic_by_length")]
    rows += [row for row in reference("small_puzzles") if row["true_length"]]
    for goal, group in groupby(rows, key=lambda row: row["goal"]):
        texts, counts = zip(*((r["board"], int(r["true_solutions"])) for r in group), strict=True)
        assert tuple(by_table(load_table(Puzzle.from_goal(goal)), texts).counts) == counts


def test_the_colour_swap_has_1200_solutions_by_table_and_by_search():
    exact, searched = by_table(load_table(CLASSIC), [SWAPPED]), by_search(CLASSIC, SWAPPED, 36)
    assert exact.counts.tolist() == searched.counts.tolist() == [1200]
    assert exact.first_moves == searched.first_moves


@settings(max_examples=25)
@given(small_puzzles())
def test_counts_and_first_moves_agree_with_breadth_first_search(case):
    puzzle, known = case[0], breadth_first(case[0].goal)
    texts = case[1][:4]
    found = by_table(build_table(puzzle), texts)
    for text, count, first_moves in zip(texts, *found, strict=True):
        length, ways = known[text]
        assert count == (ways if ways < 2**63 else -1)
        names = {puzzle.square_name(m >> 6) + puzzle.square_name(m & 63) for m in first_moves}
        assert names == {m for m, after in successors(text).items() if known[after][0] < length}
    layers = [len(layer) for layer in nearest_layers(puzzle, 10**6)]
    assert layers == [*np.bincount([length for length, _ in known.values()]), 0]


def test_a_count_past_int64_is_unknown():
    puzzle = Puzzle.from_goal(OPEN_CORRIDOR)
    table = build_table(puzzle)
    known = sorted(breadth_first(OPEN_CORRIDOR).items(), key=lambda item: -item[1][1])
    edge = sum(ways >= 2**63 for _, (_, ways) in known)
    texts = [known[0][0], known[edge - 1][0], known[edge][0]]
    found = by_table(table, texts)
    assert found.counts.tolist() == [-1, -1, known[edge][1][1]]
    assert all(found.first_moves)


def test_a_small_budget_gives_no_guess():
    assert by_table(load_table(CLASSIC), [SWAPPED], budget=100).counts.tolist() == [-1]
    starved = by_search(CLASSIC, SWAPPED, 36, budget=20)
    assert (starved.counts.tolist(), starved.first_moves) == ([-1], [None])


def test_mirror_images_have_one_length_and_one_canonical_form():
    assert [each.swaps_colours for each in symmetries(CLASSIC)] == [False, True]
    assert len(symmetries(Puzzle.from_goal("guarini"))) == 4
    pair = ["1*111/01111/00111/00001/00000", "11111/01111/00011/00001/000*0"]
    least = canonical(CLASSIC, format_boards(CLASSIC, boards_of(CLASSIC, pair)))
    assert [row.tobytes().decode() for row in least] == [pair[0]] * 2
