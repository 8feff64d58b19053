import json
import shutil
from pathlib import Path

import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import pipeline
import solver
from pipeline import UsageError
from pipeline.inputs.inspection import inspect_inputs
from tests.support import editing
from tests.support.runs import ROOT, manifest, part_files, reference, results, write_boards

GOAL, TWO, UNSOLVABLE = "0*0/***/1*1", "0*0/1*1/***", "*0*/*11/**0"
RIGHT, SAMPLES = "a2c1 c2a1", Path(__file__).with_name("samples")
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
        "it marks no moves as its answer, and move 2, 'then', is not a move such as b1c3; "
        "an answer looks like <answer>b1c3 a2b4</answer>",
    ]
    assert rows["extracted_moves"] == [*answers[:5], None, None, "", "", None, "b3a1", None]
    assert rows["remaining"] == [0, 0, 1, 1, 1, None, 2, 2, 0, 0, None, None]
    assert rows["score"] == pytest.approx([1, 0.8, 1 / 6, 0.1, 1 / 6, 0, 0, 0, 1, 0, 0, None])
    assert (rows["sample"], rows["goal"]) == ([0] * 12, [GOAL] * 12)
    assert rows["truncated"] == [False] * 12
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


@pytest.mark.slow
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
    summary, rows = grade(
        tmp_path, [board] * 5, [answer] * 5, {"Best": labels}, goal="6x6", length_column="best"
    )
    assert rows["optimal_length"] == [length - 2, *[length] * 4]
    assert summary.optimum_from == "length column"


def test_the_table_comes_before_a_length_column(tmp_path):
    _, rows = grade(tmp_path, [TWO], ["a2c1 c2a1"], {"length": [0]}, length_column="length")
    assert rows["verdict"] == ["optimal"]


def grade_sample(tmp_path, name, column, **options):
    options = {"goal": "guarini", "memory": 1, "overwrite": True} | options
    pipeline.grade(SAMPLES / name, tmp_path, moves_column=column, **options)
    return results(tmp_path).to_pydict()


def test_a_strangers_length_is_not_believed(tmp_path, capsys):
    rows = grade_sample(tmp_path, "own-length.csv", "moves", goal="6x6")
    assert (rows["verdict"], rows["optimal_length"]) == (["suboptimal"], [1])
    assert "--length-column length saves the search" in capsys.readouterr().err


@pytest.mark.parametrize(("length", "moves"), [(1, "d3c5"), (3, "d3c5 c5d3 d3c5"), (0, "")])
def test_a_runs_length_is_not_believed_either(tmp_path, length, moves):
    near = "111111/01*111/001111/000111/000001/000000"
    answers = ["d3c5", "d3c5 c5d3 d3c5"]
    file = write_boards(tmp_path / "a.parquet", [near] * 2, answer=answers)
    pipeline.solve(file, run := tmp_path / "run", goal="6x6", memory=1)
    for part in part_files(run):
        table = pq.ParquetFile(part).read()
        edits = dict.fromkeys(["length", "lower_bound", "upper_bound"], length) | {"moves": moves}
        for name, value in edits.items():
            field, at = table.schema.field(name), table.schema.get_field_index(name)
            table = table.set_column(at, field, pa.array([value] * len(table), field.type))
        pq.write_table(table, part)
    pipeline.grade(run, tmp_path / "out", moves_column="answer", memory=1)
    rows = results(tmp_path / "out").to_pydict()
    assert (rows["verdict"], rows["optimal_length"]) == (["optimal", "suboptimal"], [1, 1])


def test_answers_as_models_and_judges_write_them(tmp_path):
    rows = grade_sample(tmp_path, "answer-forms.jsonl", "answer", extract=False)
    assert [
        text for text, score in zip(rows["answer"], rows["score"], strict=True) if score < 1
    ] == ["<think>try a3b1 first</think>\na2c1 c2a1"]
    rows = grade_sample(tmp_path, "answer-forms.jsonl", "answer")
    assert set(zip(rows["verdict"], rows["extracted_moves"], strict=True)) == {("optimal", RIGHT)}
    rows = grade_sample(tmp_path, "says-unsolvable.csv", "answer")
    assert rows["verdict"] == ["optimal", "missing", "optimal", "optimal", "incomplete"]
    assert rows["score"] == [1, 0, 1, 1, 0]
    for column in "filtered_resps", "resps":
        rows = grade_sample(tmp_path, "nested-board.jsonl", column, board_column="doc.board")
        assert rows["verdict"] == ["optimal"]


def test_several_answers_are_graded_apart_or_refused(tmp_path):
    rows = grade_sample(tmp_path, "several-samples.jsonl", "responses", samples=True)
    assert rows["verdict"] == ["optimal", "optimal", "optimal", "suboptimal"]
    assert (rows["row"], rows["sample"]) == ([0, 0, 1, 1], [0, 1, 0, 1])
    assert rows["responses"] == rows["extracted_moves"]
    with pytest.raises(UsageError, match="--samples grades each"):
        grade_sample(tmp_path, "several-samples.jsonl", "responses")
    late = {"board": [TWO] * 501, "a": [*[["a2c1", "c2a1"]] * 500, [RIGHT, RIGHT]]}
    with pytest.raises(UsageError, match="in row 500"):
        pipeline.grade_table(late, "a", goal=GOAL)


@pytest.mark.parametrize(("name", "column"), [("replies", "reply"), ("chat-parts", "messages")])
def test_the_samples_are_graded_as_expected(tmp_path, name, column):
    rows = grade_sample(tmp_path, f"{name}.jsonl", column)
    assert len(rows["row"]) == len((SAMPLES / f"{name}.jsonl").read_text().splitlines())
    for verdict, expected in zip(rows["verdict"], rows["expected"], strict=True):
        assert verdict in expected.split(" or ")
    assert pipeline.reward(rows[column], rows["board"], rows["goal"]) == rows["score"]


@pytest.mark.parametrize(
    ("columns", "options"),
    [
        ({"finish_reason": ["stop", "length", "LENGTH", None]}, {}),
        ({"Stop Reason": ["end_turn", "max_tokens", "max_tokens", "end_turn"]}, {}),
        ({"finish_reason": [None, "length", None, None], "stop_reason": [2, None, 2, 2]}, None),
        ({"why": ["STOP", "MAX_TOKENS", "MAX_TOKENS", "STOP"]}, {"finish_column": "why"}),
    ],
)
def test_a_reply_that_was_cut_off_is_unparsable_and_counted(tmp_path, columns, options):
    answers = [RIGHT, RIGHT, "<think>Hm" if options is None else None, "Hm."]
    summary, rows = grade(tmp_path, [TWO] * 4, answers, columns, **options or {})
    assert rows["verdict"] == ["optimal", *["unparsable"] * 3]
    assert (rows["truncated"], rows["score"]) == ([False, True, True, False], [1, 0, 0, 0])
    for figures in summary.statistics["all"], summary.statistics["by_length"][2]:
        assert figures["unparsable_rate"]["value"] == 0.75
        assert figures["truncated_rate"]["value"] == 0.5
    assert "3 unparsable answers, 2 of them cut off" in str(summary)


def test_finish_reasons_of_samples_and_within_records():
    frame = {"board": [TWO] * 2, "a": [[RIGHT, RIGHT]] * 2}
    frame["finish_reason"] = [["stop", "length"], ["length"]]
    table = pipeline.grade_table(frame, "a", goal=GOAL, samples=True)
    assert table["truncated"].to_pylist() == [False, True, True, True]
    frame["finish_reason"][0].append("stop")
    with pytest.raises(UsageError, match=r"2 answer.*but 3 values"):
        pipeline.grade_table(frame, "a", goal=GOAL, samples=True)
    choices = [
        [{"message": {"content": RIGHT}, "finish_reason": why}] for why in ("length", "stop")
    ]
    table = pipeline.grade_table(
        {"board": [TWO] * 2, "c": choices}, "c.0.message.content", goal=GOAL
    )
    assert table["truncated"].to_pylist() == [True, False]


def test_grades_of_an_earlier_rule_are_summed_up_but_never_added_to(tmp_path, knightshift):
    fixtures = ROOT / "tests" / "fixtures"
    old = shutil.copytree(fixtures / "grades-v2", tmp_path / "old")
    command = ["grade", fixtures / "inputs-v2" / "answers.jsonl", "--samples", "-o", old]
    command.append("--moves-column=answers")
    result = knightshift(*command)
    assert ("unknown" in result.stdout, "earlier rule" in result.stderr) == (True, True)
    statistics = json.loads(knightshift(*command, "--json").stdout)["statistics"]
    assert statistics["all"]["truncated_rate"] is None
    editing.set_manifest(old, complete=False)
    assert "are done again" in knightshift(*command).stderr
    assert (results(old)["truncated"].null_count, manifest(old)["settings"]["extract"]) == (0, True)
    assert "earlier rule" not in knightshift(*command).stderr


@pytest.mark.parametrize(
    "cells",
    [
        [[RIGHT, "a2c1"], [], None, ["a2c1"]],
        [[[RIGHT, "a2c1"]], [[]], None, [["a2c1"]]],
        [[["a2c1", "c2a1"], ["a2c1"]], [], None, [["a2c1"]]],
        ['["a2c1\\nc2a1", "a2c1"]', "[]", None, "a2c1"],
        ["['a2c1\\nc2a1', 'a2c1']", "[None]", None, "['a2c1']"],
        ["['a2c1 c2a1'\n 'a2c1']", "[]", None, "['a2c1']"],
    ],
)
def test_the_shapes_of_a_list_of_answers(cells):
    table = pipeline.grade_table({"board": [TWO] * 4, "a": cells}, "a", goal=GOAL, samples=True)
    assert table["extracted_moves"].to_pylist() == [RIGHT, "a2c1", None, None, "a2c1"]
    assert table["row"].to_pylist() == [0, 0, 1, 2, 3]


def test_wide_rows_with_many_samples_are_taken_a_few_at_a_time(tmp_path, monkeypatch):
    monkeypatch.setattr("pipeline.commands.grade.job._MOST_BYTES", 500)
    answers = [[RIGHT] * (1 + row % 5) for row in range(20)]
    _, rows = grade(tmp_path, [TWO] * 20, answers, {"note": ["x" * 50] * 20}, samples=True)
    assert rows["row"] == [row for row, each in enumerate(answers) for _ in each]
    assert len(part_files(tmp_path / "out")) > 5
    frame = pd.read_parquet(tmp_path / "a.parquet")
    assert pipeline.grade_table(frame, "answer", goal=GOAL, samples=True).to_pydict() == rows


def test_each_row_is_graded_against_its_own_goal(solved_6x6):
    far = solved_6x6[0]
    cases = [  # board, goal, answer, verdict, remaining
        (TWO, "guarini", RIGHT, "optimal", 0),
        (far.board, "6x6", " ".join(far.moves[:3]), "incomplete", far.length - 3),
        (TWO, TWO, RIGHT, "incomplete", 2),
        (TWO, "nonsense", RIGHT, "invalid", None),
        (far.board, "6x6", "no solution", "incomplete", far.length),
        (UNSOLVABLE, GOAL, "-1", "optimal", None),
    ]
    board, goal, answer, verdicts, remaining = map(list, zip(*cases, strict=True))
    frame = pl.DataFrame({"board": board, "goal": goal, "answer": answer})
    rows = pipeline.grade_table(frame, "answer", memory=1).to_pydict()
    assert (rows["verdict"], rows["remaining"]) == (verdicts, remaining)
    assert rows["score"][1] == pytest.approx(1.5 / (far.length + 1))
    listed = frame.with_columns(pl.concat_list("answer", "answer"), note=pl.col("answer"))
    twice = pipeline.grade_table(listed, "answer", samples=True, memory=1)
    assert (twice["verdict"][1::2].to_pylist(), twice["note"].to_pylist()[::2]) == (
        verdicts,
        answer,
    )
    assert (rows["goal"][0], rows["goal"][3]) == (GOAL, "nonsense")


def test_a_goal_column_of_another_kind_passes_through(tmp_path):
    summary, rows = grade(tmp_path, [TWO], [RIGHT], {"goal": ["exam"]}, group_by="goal")
    assert (rows["goal"], list(summary.statistics["by_group"])) == (["exam"], ["exam"])


def test_bytes_that_are_no_text_are_no_length_and_still_a_group(tmp_path):
    options = {"length_column": "n", "group_by": "n"}
    summary, _ = grade(tmp_path, [TWO], [RIGHT], {"n": [b"\xff"]}, **options)
    assert (summary.verdicts["optimal"], list(summary.statistics["by_group"])) == (1, ["\\xff"])


def test_a_datasets_solutions_score_1_wherever_they_have_been(tmp_path, monkeypatch):
    for name in "HF_HUB_OFFLINE", "HF_DATASETS_OFFLINE":
        monkeypatch.setenv(name, "1")
    monkeypatch.setenv("HF_HOME", str(tmp_path / "hub"))
    import datasets

    options = {"goal": "1*1/***/0*0", "lengths": "0..16", "per_length": 3, "prompts": True}
    pipeline.dataset(tmp_path / "set", **options)
    loaded = datasets.load_dataset(str(tmp_path / "set"), cache_dir=tmp_path / "hub")
    boards = datasets.concatenate_datasets(list(loaded.values()))
    assert set(pipeline.reward(boards["moves"], boards["board"], boards["goal"])) == {1}
    for kind, save in (
        ("csv", boards.to_csv),
        ("jsonl", boards.to_json),
        ("parquet", boards.to_parquet),
    ):
        save(file := tmp_path / f"boards.{kind}")
        pipeline.grade(file, tmp_path / kind, moves_column="moves")
        assert results(tmp_path / kind)["score"].to_pylist() == [1] * len(boards)


def test_an_optimum_that_was_not_found_is_not_guessed(tmp_path, solved_6x6):
    near = "111111/011111/001111/000011/0*0001/000000"
    boards, answers = [solved_6x6[0].board, near], [" ".join(solved_6x6[0].moves), "d3b2"]
    _, rows = grade(tmp_path, boards, answers, goal="6x6", max_nodes=0)
    assert rows["verdict"] == ["unproven", "optimal"]
    assert rows["optimal_length"] == [None, 1]


def test_an_answer_that_an_unfinished_search_beats_is_suboptimal(tmp_path):
    board = "01000111/1*000010/01011110/00001010/01010001/00101110/11110111/11110100"
    limits = {"goal": "8x8", "max_nodes": 1500, "memory": 1}
    [found] = pipeline.solve_table({"board": [board]}, **limits).to_pylist()
    best = found["best_moves"]
    there = best.split()[0]
    detour = f"{there} {there[2:]}{there[:2]} {best}"
    summary, rows = grade(tmp_path, [board] * 3, [best, detour, "no solution"], **limits)
    assert rows["verdict"] == ["unproven", "suboptimal", "incomplete"]
    assert rows["optimal_length"] == rows["excess_moves"] == [None] * 3
    assert "1 answer, counted as not optimal" in str(summary)
    pipeline.report(summary.output, html=tmp_path / "page.html")
    assert "1 answer that may be optimal" in (tmp_path / "page.html").read_text()


def test_a_search_that_runs_out_never_overrates_an_answer(solved_6x6):
    board, moves = solved_6x6[1].board, solved_6x6[1].moves
    answers = [" ".join(moves[:size]) for size in (1, 9, len(moves) - 1, len(moves))]
    frame = {"board": [board] * 6, "a": [*answers, f"{answers[-1]} b2d3 d3b2", "no solution"]}
    true, *limited = (
        pipeline.grade_table(frame, "a", goal="6x6", memory=1, max_nodes=nodes)["score"].to_numpy()
        for nodes in (None, 0, 30, 300)
    )
    assert limited[0].sum() < true.sum()
    for scores in limited:
        assert (scores <= true).all()
        assert list(scores > 0.5) == [False, False, False, True, True, False]


def test_a_logs_goal_is_never_overlooked():
    log = {"doc": [{"board": GOAL, "goal": TWO}], "resps": [[["c1a2 a1c2", ""]]]}
    options = {"board_column": "doc.board", "samples": True, "memory": 1}
    table = pipeline.grade_table(log, "resps", **options)
    assert table["verdict"].to_pylist() == ["optimal", "missing"]


def test_the_command_sums_up_by_length_and_resumes(knightshift, tmp_path):
    (file := tmp_path / "a.csv").write_text(
        f"board,mine,yours\n{TWO},a2c1 c2a1,\n{TWO},a1a1,\nx,,\n"
    )
    command = ["grade", file, "--goal", "guarini", "-o", out := tmp_path / "out", "--moves-column"]
    result = knightshift(*command, "mine")
    assert result.exit_code == 0
    assert [line.split() for line in result.stdout.splitlines()[2:5]] == [
        ["2", "2", "1", "1", "0"],
        ["unknown", "1", "0", "0", "1"],
        ["all", "3", "1", "1", "1"],
    ]
    assert "50.0 [" in result.stdout
    assert "too small to be worth starting Ray" in result.stdout
    assert (manifest(out)["kind"], inspect_inputs(out).goals.default.name) == ("grades", "guarini")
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
