import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pipeline.checking.replay import FIRST_ILLEGAL, Outcome, replay
from solver.board.puzzle import Puzzle
from tests.support.rules import OPPONENT, puzzles_with_rules

GOAL = "0*#/***/1*1"


@pytest.mark.parametrize(
    ("board", "moves", "outcome", "fault_at"),
    [
        (GOAL, "", Outcome.AT_GOAL, 0),
        ("**#/**0/1*1", "c2a3", Outcome.AT_GOAL, 0),
        (GOAL, "a3c2 c2a3 a3c2", Outcome.ELSEWHERE, 0),
        (GOAL, "a3c2 a1c2 a3c2", Outcome.OCCUPIED, 2),
        (GOAL, "b1a3", Outcome.NO_KNIGHT, 1),
        (GOAL, "a1b2", Outcome.NOT_A_JUMP, 1),
        (GOAL, "a1a1", Outcome.NOT_A_JUMP, 1),
        (GOAL, "a3b1 b1c3", Outcome.OFF_THE_BOARD, 2),
        (GOAL, "c1d3", Outcome.OFF_THE_BOARD, 1),
        (GOAL, "a1c0", Outcome.OFF_THE_BOARD, 1),
        (GOAL, "a3c4", Outcome.OFF_THE_BOARD, 1),
        (GOAL, "z99a1", Outcome.OFF_THE_BOARD, 1),
        (GOAL, "a1a1 a3", Outcome.NOT_A_MOVE, 2),
        (GOAL, "a3c2 ", Outcome.NOT_A_MOVE, 2),
        (GOAL, "a3c2c2a3", Outcome.NOT_A_MOVE, 1),
        (GOAL, "a03c2", Outcome.NOT_A_MOVE, 1),
        ("0*#/***/1*0", "", Outcome.NOT_A_BOARD, 0),
        ("0#*/***/1*1", "", Outcome.NOT_A_BOARD, 0),
        ("0*#/*x*/1*1", "", Outcome.NOT_A_BOARD, 0),
        ("0*#*/**/1*1", "", Outcome.NOT_A_BOARD, 0),
        (None, None, Outcome.NOT_A_BOARD, 0),
    ],
)
def test_outcomes(board, moves, outcome, fault_at):
    played = replay(GOAL, pa.array([board], pa.string()), pa.array([moves], pa.string()))
    assert (played.outcome[0], played.fault_at[0]) == (outcome, fault_at)


@given(
    st.sampled_from([GOAL, "0*1/" * 11 + "***", "*0" * 13 + "/" + "1*" * 13]),
    st.lists(st.integers(0, 999), max_size=30),
)
def test_a_walk_from_the_goal_replays_backwards(goal, choices):
    puzzle, moves = Puzzle.from_goal(goal), []
    knights = list(puzzle.goal_board)
    for choice in choices:
        jumps = [
            (colour, cell, target)
            for colour in (0, 1)
            for cell in range(64)
            if knights[colour] >> cell & 1
            for target in (puzzle.landing(cell, direction) for direction in range(8))
            if target is not None and not (knights[0] | knights[1]) >> target & 1
        ]
        colour, cell, target = jumps[choice % len(jumps)]
        knights[colour] ^= 1 << cell | 1 << target
        moves.insert(0, puzzle.square_name(target) + puzzle.square_name(cell))
    played = replay(goal, pa.array([puzzle.format(*knights)]), pa.array([" ".join(moves)]))
    assert (played.outcome[0], played.length[0]) == (Outcome.AT_GOAL, len(moves))


@pytest.mark.parametrize(
    ("rules", "moves", "outcome"),
    [
        ("+rook", "a3b2", Outcome.NOT_ITS_MOVE),
        ("+queen", "a3a3", Outcome.NOT_ITS_MOVE),
        ("+rook", "a3a2 a1a3", Outcome.BLOCKED),
        ("+black-first", "a3c2", Outcome.OUT_OF_TURN),
        ("+no-attack", "a3c2", Outcome.ATTACK),
        ("+rook+no-attack", "", Outcome.NOT_A_BOARD),
    ],
)
def test_outcomes_under_other_rules(rules, moves, outcome):
    played = replay(GOAL + rules, pa.array([GOAL]), pa.array([moves]))
    assert (played.outcome[0], played.fault_at[0]) == (outcome, len(moves.split()))


@settings(max_examples=40)
@given(puzzles_with_rules())
def test_under_other_rules_it_allows_the_moves_of_the_plain_reference(case):
    goal, game, boards = case
    squares = [f"{chr(97 + x)}{y}" for x, y in game.places]
    tried = [source + target for source in squares for target in squares]
    for start in filter(game.allows, boards):
        board, to_move, made = start, game.first, ""
        for _ in range(2):
            legal = game.moves(board, to_move)
            played = replay(goal, pa.array([start] * len(tried)), pa.array(made + m for m in tried))
            assert (played.outcome < FIRST_ILLEGAL).tolist() == [move in legal for move in tried]
            reached = [row.tobytes().decode() for row in played.reached]
            assert reached == [legal.get(move, board) for move in tried]
            for move in list(legal)[:1]:
                board, to_move, made = legal[move], OPPONENT[to_move], f"{made}{move} "
