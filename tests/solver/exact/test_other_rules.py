from itertools import permutations

import numpy as np
import pytest
from hypothesis import given, settings

from solver.analysis.sampling import all_boards, board_count, numbered_boards, random_boards
from solver.board.geometry import geometry_of
from solver.board.moves import successors
from solver.board.notation import format_boards, parse_boards
from solver.board.playing import board_after, moves_from
from solver.board.puzzle import BoardError, KnightsOnly, Puzzle
from solver.board.symmetry import symmetries
from solver.exact import TableTooLarge, load_table
from solver.exact.table import build_table
from solver.search.searcher import Searcher
from solver.settings import SearchSettings
from tests.support.puzzles import boards_of, reference
from tests.support.rules import OPPONENT, Game, puzzles_with_rules


def solve(puzzle, texts):
    results = Searcher(puzzle, SearchSettings()).solve(boards_of(puzzle, texts))
    lengths = [None if length < 0 else length for length in results.length.tolist()]
    return lengths, [results.moves(row).split() for row in range(len(texts))]


@pytest.mark.slow
def test_the_reference_puzzles():
    for row in reference("rules"):
        puzzle = Puzzle.from_goal(row["goal"])
        (length,), (moves,) = solve(puzzle, [row["board"]])
        assert puzzle.goal == row["goal"]
        assert length == (int(row["true_length"]) if row["true_length"] else None)
        if length is not None:
            assert board_after(puzzle, *puzzle.parse(row["board"]), moves) == puzzle.goal_board


@pytest.mark.slow
@settings(max_examples=60)
@given(puzzles_with_rules())
def test_lengths_and_solutions_are_those_of_a_plain_search(case):
    goal, game, texts = case
    puzzle, texts = Puzzle.from_goal(goal), list(filter(game.allows, texts))
    for made, to_move in enumerate([game.first, OPPONENT[game.first]]):
        lengths, solutions = solve(puzzle.after(made), texts)
        assert lengths == [game.solve(text, to_move)[0] for text in texts]
        for board, length, moves in zip(texts, lengths, solutions, strict=True):
            turn = to_move
            for move in moves:
                board, turn = game.moves(board, turn)[move], OPPONENT[turn]
            assert (len(moves), board == game.goal) == (length or 0, length is not None)


@settings(max_examples=60)
@given(puzzles_with_rules())
def test_boards_and_moves_are_those_of_the_plain_reference(case):
    goal, game, texts = case
    puzzle, size = Puzzle.from_goal(goal), len(game.goal)
    data = np.frombuffer("".join(texts).encode(), np.uint8)
    boards, fits = parse_boards(puzzle, np.arange(len(texts) + 1) * size, data)
    assert fits.tolist() == list(map(game.allows, texts))
    for text, board, is_allowed in zip(texts, boards.tolist(), fits, strict=True):
        if not is_allowed:
            with pytest.raises(BoardError, match=r"breaks the rule no-attack: the \w+ on .. and"):
                puzzle.parse(text)
            continue
        expected, names = game.moves(text, game.first), moves_from(puzzle, *board)
        assert {n: puzzle.format(*board_after(puzzle, *board, n)) for n in names} == expected
        children = successors(puzzle, np.array([board])).boards.tolist()
        assert sorted(puzzle.format(*child) for child in children) == sorted(expected.values())


@settings(max_examples=30)
@given(puzzles_with_rules())
def test_mirror_images_are_equally_far_and_the_census_is_whole(case):
    puzzle = Puzzle.from_goal(case[0])
    boards, table = all_boards(puzzle, 0, board_count(puzzle)), build_table(puzzle)
    lengths, texts = table.lengths(boards), format_boards(puzzle, boards)
    assert table.census() == np.bincount(lengths[lengths >= 0]).tolist()
    for symmetry in symmetries(puzzle):
        offsets = np.arange(len(texts) + 1) * texts.shape[1]
        images, _ = parse_boards(puzzle, offsets, symmetry.image(texts).ravel())
        assert np.array_equal(table.lengths(images), lengths)


def test_colours_cannot_be_swapped_when_one_moves_first():
    sizes = [len(symmetries(Puzzle.from_goal(f"guarini{r}"))) for r in ("+king", "+white-first")]
    assert sizes == [4, 2]


def test_the_boards_that_no_attack_allows():
    goal = "0**/**1/#*1+rook+no-attack"
    puzzle, game = Puzzle.from_goal(goal), Game(goal)
    placed = numbered_boards(puzzle, np.arange(puzzle.state_count)).tolist()
    allowed = [board for board in placed if game.allows(puzzle.format(*board))]
    assert all_boards(puzzle, 0, board_count(puzzle)).tolist() == allowed
    drawn, counts = np.unique(
        random_boards(puzzle, 1, 0, 200 * len(allowed)), axis=0, return_counts=True
    )
    assert drawn.tolist() == sorted(allowed)
    assert 130 < counts.min() <= counts.max() < 270


def test_one_cached_table_serves_both_colours_and_small_ones_are_not_kept(tmp_path, monkeypatch):
    monkeypatch.setenv("KNIGHTSHIFT_CACHE", str(tmp_path))
    load_table(Puzzle.from_goal("guarini+rook"))
    puzzle, notices = Puzzle.from_goal("0000/****/****/1111+bishop+black-first"), []
    built, cached = (
        build_table(puzzle),
        [load_table(puzzle.after(n), notices.append) for n in (0, 1)],
    )
    assert len(notices) == len(list((tmp_path / "tables").iterdir())) == 1
    for made, table in enumerate(cached):
        assert table.puzzle == puzzle.after(made)
        assert np.array_equal(table.planes, built.after(made).planes)


def test_rules_are_stored_in_one_order_and_spelling():
    for rules in permutations(["No-Attack", " black-first ", "king"]):
        puzzle = Puzzle.from_goal("+".join(["guarini", *rules]))
        assert puzzle.goal == "0*0/***/1*1+king+black-first+no-attack"
        assert puzzle.name == "guarini+king+black-first+no-attack"


@pytest.mark.parametrize(
    ("goal", "cause"),
    [
        ("guarini+pawn", r"no rule 'pawn'.*\+bishop.*\+king.*\+black-first.*\+no-attack"),
        ("guarini+", "no rule ''"),
        ("guarini+white-first+black-first", r"contradict each other.*\+bishop"),
        ("guarini+rook+knight", r"mixed pieces \(rook and knight\)"),
        ("1*2/***/3*4", "numbered pieces"),
        ("guarini+rook+no-attack", "goal breaks its own rule no-attack: the rooks on a3 and a1"),
        ("+rook", "neither one of classic"),
    ],
)
def test_a_goal_is_refused_by_its_cause(goal, cause):
    with pytest.raises(BoardError, match=cause):
        Puzzle.from_goal(goal)


@pytest.mark.parametrize(
    ("rules", "moves", "cause"),
    [
        ("+rook", "a3b2", "is not a rook's move"),
        ("+rook", "a3a1", "lands on a rook"),
        ("+bishop", "a3b2 c3b2", "lands on a bishop"),
        ("+rook", "a3a2 a1a3", "is blocked by a rook"),
        ("+white-first", "a3c2 c3a2", "is out of turn: black is to move"),
        ("+no-attack", "a3c2", "breaks the rule no-attack: the knights on c2 and a1 attack"),
    ],
)
def test_an_illegal_move_is_named(rules, moves, cause):
    puzzle = Puzzle.from_goal(f"guarini{rules}")
    with pytest.raises(BoardError, match=f"move {len(moves.split())}, '{moves[-4:]}', {cause}"):
        board_after(puzzle, *puzzle.goal_board, moves)


def test_what_is_not_covered_is_refused():
    with pytest.raises(TableTooLarge, match=r"135,207,800 states \(67,603,900 boards.*100,000,000"):
        Searcher(Puzzle.from_goal("classic+white-first"), SearchSettings())
    puzzle = Puzzle.from_goal("guarini+king")
    for heuristic in ("flow", "distance", "misplaced", "mine:estimate"):
        with pytest.raises(KnightsOnly, match=rf"heuristic {heuristic} is only for .* has \+king"):
            Searcher(puzzle, SearchSettings(heuristic))
    with pytest.raises(KnightsOnly):
        geometry_of(puzzle)
