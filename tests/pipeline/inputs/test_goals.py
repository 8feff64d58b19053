import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import pipeline
from pipeline import UsageError
from pipeline.inputs import goals
from pipeline.inputs.decoding import decode_boards, decode_rows
from pipeline.inputs.inspection import inspect_frame, inspect_inputs
from pipeline.store.locations import Location
from pipeline.store.parts import GOAL_KEY
from solver.board.puzzle import GOALS, Puzzle
from tests.support.inputs import BOARDS, SAMPLES
from tests.support.runs import results, write_boards

GUARINI, REVERSED, CLASSIC = "0*0/***/1*1", "1*1/***/0*0", GOALS["classic"]


def goals_of(inputs):
    return decode_rows(inputs.goals.default, inputs.table()).goal.to_pylist()


def write_for(path, goal, boards, /, **columns):
    pq.write_table(pa.table({"board": boards, **columns}, metadata={GOAL_KEY: goal}), path)
    return path


@pytest.mark.parametrize(
    ("file", "goal", "lengths"),
    [
        ("goal-per-row.csv", None, [16, 16, 16]),
        ("goal-per-row.csv", "guarini", [16, 0, 8]),
        ("goal-spelling.csv", "N1N/3/n1n", [16]),
    ],
)
def test_each_row_is_solved_for_its_goal(tmp_path, file, goal, lengths):
    pipeline.solve(SAMPLES / file, tmp_path / "run", goal=goal, in_process=True)
    assert results(tmp_path / "run")["length"].to_pylist() == lengths


@pytest.mark.parametrize(
    "column",
    [
        [GUARINI, "Guarini", "N1N/3/n1n", "0.0...1.1"],
        pa.array([GUARINI] * 4).dictionary_encode(),
        [[[0, -1, 0], [2, 2, 2], [1, -1, 1]]] * 4,
    ],
)
def test_one_goal_in_any_spelling_is_as_if_it_were_given(tmp_path, column, capsys):
    file = write_boards(tmp_path / "a.parquet", [REVERSED] * 4, GOAL=column)
    for goal in None, "guarini":
        inputs = inspect_inputs(file, goal=goal)
        assert (inputs.goals.default.name, inputs.goals.mixed, inputs.schema.names) == (
            "guarini",
            False,
            ["board"],
        )
    assert not capsys.readouterr().err


def test_a_given_goal_wins_with_a_notice_and_the_column_is_kept(capsys):
    inputs = inspect_inputs(SAMPLES / "goal-per-row.csv", goal="guarini")
    assert goals_of(inputs) == [GUARINI] * 3
    assert inputs.table()["goal"].to_pylist() == [GUARINI, REVERSED, "0*1/***/0*1"]
    assert "differs in 2 rows" in capsys.readouterr().err


@pytest.mark.parametrize(
    "value",
    [
        *("win", "swap the knights", "win/lose/draw", "1.0", "100.0", "10/10", "10/10/2010"),
        *(3, [0.0, 1.0, 2.0], [0.1, 1.0, 0.01], {"x": 1}),
    ],
    ids=str,
)
def test_a_goal_column_that_holds_something_else_passes_through(tmp_path, value):
    values = [value]
    inputs = inspect_inputs(write_boards(tmp_path / "a.parquet", BOARDS[:1], goal=values))
    assert (inputs.goals.foreign_column, goals_of(inputs)) == (True, [CLASSIC])
    assert inputs.table()["goal"].to_pylist() == values


def test_words_after_many_empty_rows_are_no_goals_either():
    assert inspect_frame(
        {"board": BOARDS[:1] * 70_001, "goal": [None] * 70_000 + ["win"]}
    ).goals.foreign_column


def test_an_overridden_column_takes_no_others_place():
    data = {"board": [GUARINI], "goal": ["a"], "input_goal": ["b"], "end": [REVERSED]}
    table = inspect_frame(data, goal="guarini", goal_column="end").table()
    assert list(table.to_pylist()[0].values()) == [GUARINI, "a", "b", REVERSED]


FAULTY_GOALS = [
    *("clasic", "9x9", "classic+kings", CLASSIC.replace("*", "1"), CLASSIC.replace("0", "O")),
    *("xxxxx/oxxxx/oo-xx/oooox/ooooo", "nnnnn/Nnnnn/NN1nn/NNNNn/NNNN", CLASSIC.replace("/", "-")),
]


@pytest.mark.parametrize("goal", FAULTY_GOALS)
def test_no_row_with_a_faulty_goal_is_solved_for_another(tmp_path, goal):
    frame = inspect_frame({"board": BOARDS[:1], "goal": [goal]})
    assert not frame.decode(frame.table()).valid.any()
    file = write_boards(tmp_path / "a.parquet", BOARDS[:1], goal=[goal])
    with pytest.raises(UsageError, match=r"'goal' holds no goal: .*or give --goal"):
        inspect_inputs(file)
    assert goals_of(inspect_inputs(file, goal="classic")) == [CLASSIC]


@pytest.mark.parametrize("last", ["guarini", GUARINI, "N1N/3/n1n", "0.0...1.1", "W.W ... B.B"])
@pytest.mark.parametrize("first", [["?"] * 70_000, [f"job {n}" for n in range(1500)]], ids=len)
def test_one_goal_after_many_other_values_makes_a_column_of_goals(first, last):
    inputs = inspect_frame({"board": [BOARDS[0]] * len(first) + [REVERSED], "goal": [*first, last]})
    assert inputs.decode(inputs.table()).valid.tolist() == [False] * len(first) + [True]


def test_a_json_row_may_spell_the_key_of_its_goal_in_any_case(tmp_path):
    rows = [{"board": GUARINI, "goal": GUARINI}, {"board": GUARINI, "Goal": REVERSED}]
    (file := tmp_path / "a.json").write_text(json.dumps(rows))
    assert goals_of(inspect_inputs(file)) == [GUARINI, REVERSED]


def test_one_number_among_many_does_not_pass_for_a_goal():
    rewards = [*(str(n / 2000) for n in range(2000)), "0.1001101"]
    assert inspect_frame({"board": BOARDS[:1] * 2001, "goal": rewards}).goals.foreign_column


@pytest.mark.parametrize(
    ("board", "goal", "cause"),
    [
        (REVERSED, "guarnini", "'guarnini' is neither one of classic, .*guarini"),
        ("b3B/b3B/b3B/b3B", "B3b/B3b/B3b/B3b", r"has bishops \('B', 'b'\).* in \+bishop"),
        (BOARDS[0], "classic+white-frist", r"no rule 'white-frist'.*\+white-first"),
        (BOARDS[0], "clasic+king", "'clasic.king' is neither"),
    ],
)
def test_a_faulty_goal_is_blamed_and_not_the_default(tmp_path, board, goal, cause):
    (nested := tmp_path / "a.jsonl").write_text(json.dumps({"doc": {"board": board, "goal": goal}}))
    with pytest.raises(UsageError, match=f"column 'doc.goal' holds no goal: .*{cause}"):
        inspect_inputs(nested, board_column="doc.board")
    with pytest.raises(UsageError, match=f"column 'goal' holds no goal: .*{cause}"):
        inspect_inputs(write_boards(tmp_path / "a.parquet", [board], goal=[goal]))


def test_a_row_without_a_goal_has_its_files_and_a_file_without_one_the_default(tmp_path):
    write_for(tmp_path / "a.parquet", GUARINI, [GUARINI] * 3, goal=[None, " ", REVERSED])
    write_for(tmp_path / "b.parquet", REVERSED, [GUARINI])
    (tmp_path / "c.csv").write_text(f"board,goal\n{BOARDS[0]},\n{GUARINI},oops\n")
    inputs = inspect_inputs(tmp_path)
    expected = [GUARINI, GUARINI, REVERSED, REVERSED, CLASSIC, "oops"]
    assert {puzzle.goal: rows for puzzle, rows in inputs.goals.counts.items()} == {
        GUARINI: 2,
        REVERSED: 2,
        CLASSIC: 1,
    }
    for table in inputs.table(), inputs.stage(Location.of(tmp_path / "_staged")).slice(0, 6).read():
        decoded = decode_rows(inputs.goals.default, table)
        assert decoded.goal.to_pylist() == expected
        assert [rows.tolist() for _, rows in decoded.groups()] == [[0, 1], [2, 3], [4]]
        assert "the goal 'oops' is neither" in decoded.message[5].as_py()


def test_goals_in_folders_names_and_inside_records(tmp_path):
    for name in "guarini", REVERSED.replace("/", "%2F"):
        (tmp_path / "parts" / f"goal={name}").mkdir(parents=True)
        write_boards(tmp_path / "parts" / f"goal={name}" / "0.parquet", [GUARINI])
    assert goals_of(inspect_inputs(tmp_path / "parts")) == [REVERSED, GUARINI]
    rows = [{"board": GUARINI, "goal": "win", "doc": {"end": end}} for end in (REVERSED, GUARINI)]
    (file := tmp_path / "a.jsonl").write_text("\n".join(map(json.dumps, rows)))
    inputs = inspect_inputs(file, goal_column="doc.end")
    assert (goals_of(inputs), inputs.extra_schema.names) == ([REVERSED, GUARINI], ["goal", "doc"])
    for wrong in "end", "doc.ned", "board":
        with pytest.raises(UsageError, match=f"'{wrong}' .*--goal-column"):
            inspect_inputs(file, goal_column=wrong)


def test_only_the_commonest_goals_are_counted(monkeypatch):
    monkeypatch.setattr(goals, "MOST_GOALS_COUNTED", 2)
    column = [*BOARDS, CLASSIC, CLASSIC]
    inputs = inspect_frame({"board": BOARDS[:1] * 5, "goal": column})
    assert next(iter(inputs.goals.counts.items())) == (Puzzle.from_goal("classic"), 2)
    assert len(inputs.goals.counts) <= 2
    assert goals_of(inputs) == column


TEXTS = st.sampled_from([GUARINI, REVERSED, "N1N/3/n1n", "0*0/*#*/1*1", *BOARDS, "oops", "", None])


@settings(max_examples=25)
@given(st.lists(st.tuples(TEXTS, TEXTS), min_size=1, max_size=12))
def test_rows_are_decoded_together_as_they_are_alone(rows):
    def decode(rows):
        boards, goals = (pa.array(column, pa.string()) for column in zip(*rows, strict=True))
        decoded = decode_boards(Puzzle.from_goal("classic"), boards, goals)
        found = {
            at: (puzzle, *decoded.boards[at]) for puzzle, rows in decoded.groups() for at in rows
        }
        texts = (column.to_pylist() for column in (decoded.text, decoded.message, decoded.goal))
        return list(zip(map(found.get, range(len(rows))), *texts, strict=True))

    assert decode(rows) == [decode([row])[0] for row in rows]


def test_lengths_are_our_own_only_in_a_run_for_the_same_goal(tmp_path):
    stranger = write_for(tmp_path / "a.parquet", GUARINI, [REVERSED], length=[3])
    pipeline.solve(stranger, run := tmp_path / "run", in_process=True)
    assert inspect_inputs(run).own_lengths
    assert not inspect_inputs(run, goal=REVERSED).own_lengths
    assert not inspect_inputs(stranger).own_lengths
    assert not inspect_inputs([run, stranger]).own_lengths
    old = results(run).drop_columns(["upper_bound", "goal"]).append_column("goal", [[REVERSED]])
    pq.write_table(old.replace_schema_metadata({GOAL_KEY: GUARINI}), tmp_path / "old.parquet")
    assert not inspect_inputs([run, tmp_path / "old.parquet"]).own_lengths


@pytest.mark.parametrize("stored", ["record", "json", "flat"])
@pytest.mark.parametrize(
    ("top", "beside", "expected"),
    [
        (None, [GUARINI, GUARINI], [GUARINI, GUARINI]),
        (None, [GUARINI, REVERSED], [GUARINI, REVERSED]),
        (None, ["win", "draw"], [CLASSIC, CLASSIC]),
        (REVERSED, [GUARINI, GUARINI], [REVERSED, REVERSED]),
        ("win", [GUARINI, GUARINI], [GUARINI, GUARINI]),
        ("", [GUARINI, GUARINI], [GUARINI, GUARINI]),
    ],
)
def test_the_goal_beside_a_nested_board_is_the_usual_column(stored, top, beside, expected):
    records = [{"board": GUARINI, "goal": goal} for goal in beside]
    frame = {
        "record": {"doc": records},
        "json": {"doc": list(map(json.dumps, records))},
        "flat": {"doc.board": [GUARINI] * 2, "doc.goal": beside},
    }[stored] | ({} if top is None else {"goal": [top] * 2})
    inputs = inspect_frame(frame, board_column="doc.board")
    assert list(map(Puzzle.from_goal, goals_of(inputs))) == list(map(Puzzle.from_goal, expected))


def test_a_log_is_solved_for_the_goal_beside_its_board(tmp_path):
    log = tmp_path / "log.jsonl"
    log.write_text(json.dumps({"doc": {"board": REVERSED, "goal": GUARINI}}))
    pipeline.solve(log, tmp_path / "run", board_column="doc.board", in_process=True)
    assert results(tmp_path / "run")["length"].to_pylist() == [16]
