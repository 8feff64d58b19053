"""Goals with rules, through each command."""

import csv
import re

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import pipeline
import solver
from pipeline import UsageError
from tests.support.puzzles import REFERENCE, reference
from tests.support.rules import OPPONENT, Game

TURNS, SWAPPED = "six-knights+white-first", "111/***/***/000"
TURNS_TEXT = "000/***/***/111+white-first"


def rows_of(folder):
    return pq.read_table(folder).to_pylist()


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("rules") / "run"
    pipeline.solve(REFERENCE / "rules.csv", folder, in_process=True, memory=1)
    return folder


@pytest.mark.slow
def test_the_reference_puzzles_in_one_run(run):
    found = [(row["goal"], row["status"], row["length"]) for row in rows_of(run / "results")]
    assert found == [
        (row["goal"], "solved", int(length))
        if (length := row["true_length"])
        else (row["goal"], "unsolvable", None)
        for row in reference("rules")
    ]


@pytest.mark.slow
def test_that_run_is_verified_graded_and_exported(run, tmp_path):
    assert pipeline.verify(run, optimal=True)
    solved = [row for row in rows_of(run / "results") if row["status"] == "solved"]
    answers = pa.Table.from_pylist(solved).select(["board", "goal", "moves"])
    grades = pipeline.grade_table(answers, moves_column="moves")
    assert set(grades["verdict"].to_pylist()) == {"optimal"}
    pipeline.export(run, tmp_path / "a.csv", format="csv")
    with (tmp_path / "a.csv").open() as file:
        assert [row["goal"] for row in csv.DictReader(file)] == [
            row["goal"] for row in reference("rules")
        ]


def test_retry_finishes_a_run_and_verify_finds_a_move_out_of_turn(tmp_path):
    (boards := tmp_path / "in.txt").write_text(SWAPPED)
    pipeline.solve(boards, tmp_path / "short", goal=TURNS, max_length=17, in_process=True)
    assert rows_of(tmp_path / "short" / "results")[0]["status"] == "too_long"
    pipeline.retry(tmp_path / "short", tmp_path / "run", max_length=18, in_process=True)
    (part,) = (tmp_path / "run" / "results").glob("*.parquet")
    table = pq.read_table(part)
    assert (table["goal"][0].as_py(), table["length"][0].as_py()) == (TURNS_TEXT, 18)
    assert pipeline.verify(tmp_path / "run", optimal=True)
    blacks_first = " ".join(solver.solve(SWAPPED, "six-knights+black-first").moves)
    at = table.schema.get_field_index("moves")
    pq.write_table(table.set_column(at, table.field(at), [[blacks_first]]), part)
    assert "is out of turn" in str(pipeline.verify(tmp_path / "run"))


def test_a_board_that_breaks_no_attack_is_invalid_only_under_that_rule():
    goals = ["guarini+no-attack", "guarini+white-first", "guarini+pawn", "guarini+no-attack"]
    boards = ["**0/**0/1*1"] * 3 + ["0*0/***/1*1"]
    rows = pipeline.solve_table(pa.table({"board": boards, "goal": goals})).to_pylist()
    assert [row["status"] for row in rows] == ["invalid", "solved", "invalid", "solved"]
    assert "no-attack: the knights on c2 and a1" in rows[0]["message"]
    assert "no rule 'pawn'" in rows[2]["message"]


def test_grades_and_rewards_follow_the_colour_to_move():
    game, moves = Game(TURNS_TEXT), solver.solve(SWAPPED, TURNS).moves
    answers, remaining, board, to_move = [], [], SWAPPED, game.first
    for made, best in enumerate(moves[-6:], len(moves) - 6):
        board = solver.play(SWAPPED, moves[:made], TURNS) if made == len(moves) - 6 else board
        for move, after in list(game.moves(board, to_move).items())[:2]:
            answers.append(" ".join([*moves[:made], move]))
            remaining.append(game.solve(after, OPPONENT[to_move])[0])
        board, to_move = game.moves(board, to_move)[best], OPPONENT[to_move]
    answers += [" ".join(moves), " ".join(solver.solve(SWAPPED, "six-knights").moves), "a4b2"]
    table = pa.table({"board": [SWAPPED] * len(answers), "moves": answers})
    grades = pipeline.grade_table(table, goal=TURNS, moves_column="moves").to_pydict()
    assert grades["remaining"][:-3] == remaining
    assert grades["verdict"][-3:] == ["optimal", "illegal", "illegal"]
    assert grades["message"][-1] == "move 1, 'a4b2', is out of turn"
    assert pipeline.reward(answers, SWAPPED, TURNS) == grades["score"]


def test_an_answer_may_be_one_move_too_long_where_there_is_no_parity():
    table = pa.table({"board": ["0**/***"], "moves": ["a2b2 b2c2"], "length": [2]})
    grades = pipeline.grade_table(
        table, goal="**0/***+rook", moves_column="moves", length_column="length"
    )
    assert grades.select(["verdict", "excess_moves"]).to_pylist() == [
        {"verdict": "suboptimal", "excess_moves": 1}
    ]


def test_generated_boards_keep_their_rules_and_no_attack(tmp_path):
    goal = "0**/**1/#*1+rook+no-attack"
    pipeline.generate(output=tmp_path / "all", all=True, goal=goal, in_process=True)
    assert pipeline.verify(tmp_path / "all")
    summary = pipeline.solve(tmp_path / "all", tmp_path / "run", in_process=True)
    rows, census = rows_of(summary.results), pipeline.census(goal)
    assert {row["goal"] for row in rows} == {goal}
    assert (len(rows), sum(row["status"] == "solved" for row in rows)) == (
        census.boards,
        census.solvable,
    )

    assert "No rook may ever attack" in pipeline.report(tmp_path / "run").html()


def test_a_prompt_states_the_rules_in_force():
    text = pipeline.prompt("0*0/***/1*1", "guarini+king+black-first+no-attack")
    for words in ("Black kings (1)", "Black moves first", "No king may ever attack"):
        assert words in text
    assert not re.search(r"knight|need not|\+", text)


def test_show_and_the_solvers_functions(knightshift):
    assert "Solved in 18 moves" in knightshift("show", SWAPPED, "--goal", TURNS).stdout
    assert solver.legal_moves("0**/**1", "0**/**1+rook+black-first") == ("c1a1", "c1b1", "c1c2")
    assert solver.play("0**/**1", "a2b1", "0**/**1+bishop") == "***/*01"


@pytest.mark.parametrize(
    ("board", "goal", "outcome"),
    [
        ("b2/2B", "B2/2b+bishop", "1**/**0"),
        ("♜2/2♖ b - - 0 1", "0**/**1+rook+black-first", "1**/**0"),
        ("B . .\n. . W", "0..\n..1 +queen", "1**/**0"),
        ("n2/2N w", "N2/2n+white-first", "1**/**0"),
        ("n2/2N b", "0**/**1+white-first", "has 'b' to move, but the goal has .white-first"),
        ("n2/2N", "0**/**1+king", "has knights .*, but the goal's pieces are kings"),
        ("q2/2R", "0**/**1+rook", "mixed pieces .queen and rook: 'q', 'R'"),
        (["b..", "..B"], "0**/**1+bishop", "1**/**0"),
        ("r . .\n. . R", "R..\n..r+rook", "1**/**0"),
    ],
)
def test_fen_must_agree_with_the_rules(board, goal, outcome):
    try:
        assert solver.play(board, [], goal) == outcome
    except solver.BoardError as error:
        assert re.search(outcome, str(error))  # noqa: PT017


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("solve --goal guarini+rook --heuristic flow", "heuristic flow is only for knights"),
        ("bench --goal guarini+rook", "has +rook; use --heuristic auto"),
        ("solve --goal guarini+castle", "no rule 'castle'. A goal may end in"),
        ("export --goal guarini+rook --format pddl", "PDDL is only for knights"),
        ("export --goal guarini+white-first --format scoi", "judge input is only for knights"),
    ],
)
def test_refusals_come_before_any_work(knightshift, tmp_path, command, cause):
    (tmp_path / "in.txt").write_text("1*1/***/0*0")
    result = knightshift(*command.split(), tmp_path / "in.txt", "-o", tmp_path / "out")
    assert (result.exit_code, (tmp_path / "out").exists()) == (2, False)
    assert cause in result.stderr


def test_a_larger_space_is_refused_with_its_size(tmp_path):
    goal = "classic+white-first"
    board = "11111/01111/00*11/00001/00000"
    for call in (
        lambda: pipeline.solve_table(pa.table({"board": [board] * 2, "goal": [goal, "classic"]})),
        lambda: pipeline.generate(1, tmp_path / "boards", goal=goal),
        lambda: pipeline.reward([""], board, goal),
    ):
        with pytest.raises(UsageError, match="135,207,800 states"):
            call()
