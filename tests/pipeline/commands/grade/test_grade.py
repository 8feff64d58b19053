import json

import pyarrow as pa
import pytest

import pipeline
import solver
from pipeline import UsageError
from pipeline.inputs import inspect_inputs
from tests.support.runs import manifest, part_files, reference, results, write_boards

GOAL, TWO, UNSOLVABLE = "0*0/***/1*1", "0*0/1*1/***", "*0*/*11/**0"
ANSWERS = [  # board, answer, verdict
    (TWO, "a2c1 c2a1", "optimal"),
    (TWO, "a2c1 c2a1 a1b3 b3a1", "suboptimal"),
    (TWO, "a2c1", "incomplete"),
    (TWO, "a2c1 c2a1 a1b3", "incomplete"),
    (TWO, "a2c1 a3c2 c2a1", "illegal"),
    (TWO, "a2c1 then home", "unparsable"),
    (TWO, None, "missing"),
    (TWO, " ", "missing"),
    (GOAL, "", "optimal"),
    (GOAL, None, "missing"),
    (UNSOLVABLE, "b3a1", "incomplete"),
    ("oops", "a2c1", "invalid"),
]


def grade(tmp_path, boards, answers, columns=(), **options):
    file = write_boards(tmp_path / "a.parquet", boards, answer=answers, **dict(columns))
    options = {"goal": "guarini", "in_process": True, "memory": 1} | options
    summary = pipeline.grade(file, tmp_path / "out", moves_column="Answer", **options)
    return summary, results(tmp_path / "out").to_pydict()


def test_every_verdict(tmp_path):
    boards, answers, verdicts = map(list, zip(*ANSWERS, strict=True))
    summary, rows = grade(tmp_path, boards, answers, {"verdict": list(range(12))})
    assert rows["verdict"] == verdicts
    assert rows["row"] == rows["input_verdict"] == list(range(12))
    assert rows["answer"] == answers
    assert rows["optimal_length"] == [2] * 8 + [0, 0, None, None]
    assert rows["answer_length"] == [2, 4, 1, 3, 3, None, None, 0, 0, None, 1, None]
    assert rows["excess_moves"] == [0, 2, *[None] * 6, 0, None, None, None]
    assert rows["illegal_move"] == [*[None] * 4, "a3c2", *[None] * 7]
    assert rows["illegal_move_number"] == [*[None] * 4, 2, *[None] * 7]
    assert rows["message"][4:6] == [
        "move 2, 'a3c2', lands on a knight",
        "move 2, 'then', is not a move such as b1c3",
    ]
    assert "character 1" in rows["message"][11]
    assert (summary.optimum_from, summary.excess_moves) == ("table", 2)
    assert summary.verdicts == {name: verdicts.count(name) for name in summary.verdicts}
    assert {length: counts["missing"] for length, counts in summary.by_length.items()} == {
        0: 1,
        2: 2,
    }


@pytest.mark.parametrize(
    "answers",
    [
        [
            " A2C1,\nc2a1. ",
            "1. Na2-c1 2. Nc2-a1",
            "a2 -> c1; c2→a1",
            '["a2c1", "c2a1"]',
            "ａ２ｃ１　c2a1",
        ],
        pa.array([["a2c1", "c2a1"], ["c2-a1", "a2-c1"]], pa.large_list(pa.large_string())),
        pa.array(["a2c1 c2a1"]).dictionary_encode(),
    ],
)
def test_spellings_of_moves(tmp_path, answers):
    assert set(grade(tmp_path, [TWO] * len(answers), answers)[1]["verdict"]) == {"optimal"}


@pytest.fixture(scope="module")
def solved_6x6():
    shortest = sorted(reference("6x6_random"), key=lambda row: int(row["true_length"]))[:2]
    return [solver.solve(row["board"], "6x6", memory=1) for row in shortest]


def test_without_a_table_the_search_runs_on_ray(tmp_path, solved_6x6):
    solutions = [solved_6x6[at] for at in (0, 1, 0, 0, 1)]
    answers = [" ".join(solution.moves) for solution in solutions]
    answers[2] += " b2d3 d3b2"
    answers[3] = ""
    boards = [solution.board for solution in solutions]
    summary, rows = grade(tmp_path, boards, answers, goal="6x6", in_process=False, workers=2)
    assert rows["verdict"] == ["optimal", "optimal", "suboptimal", "missing", "optimal"]
    assert rows["optimal_length"] == [solution.length for solution in solutions]
    assert summary.optimum_from == "search"


def test_a_length_column_is_believed_until_an_answer_refutes_it(tmp_path, solved_6x6):
    board, length, answer = solved_6x6[0].board, solved_6x6[0].length, " ".join(solved_6x6[0].moves)
    labels = [f"{length - 2}.0", str(length + 2), str(length - 1), "n/a", None]
    summary, rows = grade(tmp_path, [board] * 5, [answer] * 5, {"Length": labels}, goal="6x6")
    assert rows["optimal_length"] == [length - 2, *[length] * 4]
    assert summary.optimum_from == "length column"


def test_the_table_comes_before_a_length_column(tmp_path):
    assert grade(tmp_path, [TWO], ["a2c1 c2a1"], {"length": [0]})[1]["verdict"] == ["optimal"]


def test_an_optimum_that_was_not_found_is_not_guessed(tmp_path, solved_6x6):
    near = "111111/011111/001111/000011/0*0001/000000"
    boards, answers = [solved_6x6[0].board, near], [" ".join(solved_6x6[0].moves), "d3b2"]
    _, rows = grade(tmp_path, boards, answers, goal="6x6", max_nodes=0)
    assert rows["verdict"] == ["unproven", "optimal"]
    assert rows["optimal_length"] == [None, 1]


def test_the_command_sums_up_by_length_and_resumes(knightshift, tmp_path):
    (file := tmp_path / "a.csv").write_text(
        f"board,mine,yours\n{TWO},a2c1 c2a1,\n{TWO},a1a1,\nx,,\n"
    )
    command = ["grade", file, "--goal", "guarini", "-o", out := tmp_path / "out", "--moves-column"]
    result = knightshift(*command, "mine")
    assert result.exit_code == 0
    assert [line.split() for line in result.stdout.splitlines()[3:6]] == [
        ["2", "2", "1", "1", "0", "50.0"],
        ["unknown", "1", "0", "0", "1", "0.0"],
        ["all", "3", "1", "1", "1", "33.3"],
    ]
    assert (manifest(out)["kind"], inspect_inputs(out).puzzle.name) == ("grades", "guarini")
    part_files(out)[0].unlink()
    assert json.loads(knightshift(*command, "mine", "--json").stdout)["verdicts"]["illegal"] == 1
    assert "--moves-column was mine, and is now yours" in knightshift(*command, "yours").stderr
    assert "missing" in knightshift(*command, "yours", "--overwrite").stdout


def test_no_rows(tmp_path):
    summary, rows = grade(tmp_path, [], pa.array([], pa.string()))
    assert (summary.rows, summary.by_length, rows["verdict"]) == (0, {}, [])


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({}, "--moves-column is required"),
        ({"moves_column": "answer"}, "no column 'answer'.* it has 'moves', 'n'"),
        ({"moves_column": "n"}, "is int64, but moves are text"),
        ({"moves_column": "moves", "max_length": 3}, "no setting --max-length"),
        ({"moves_column": "moves", "overwrite": True}, "never emptied"),
    ],
)
def test_refusals(tmp_path, options, cause):
    file = write_boards(tmp_path / "a.parquet", [TWO], moves=["a2c1 c2a1"], n=[1])
    with pytest.raises(UsageError, match=cause):
        pipeline.grade(file, tmp_path, goal="guarini", **options)
    assert list(tmp_path.iterdir()) == [file]
