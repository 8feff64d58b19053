import json
import shutil
import subprocess
import sys

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

import pipeline
import solver
from pipeline.store.layout import part_name
from tests.support.puzzles import play
from tests.support.runs import ROOT, manifest, part_files, write_boards

BOARDS = ["1*1/***/0*0", "*10/0**/**1", "*0*/*11/**0", "nonsense", "0*0/***/1*1", "*0*/0*1/1**"]
SWAP, FOUR, UNSOLVABLE, INVALID, GOAL, NINE = range(6)


@pytest.fixture(scope="module")
def sound_run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("verified")
    boards = write_boards(folder / "boards.parquet", BOARDS)
    pipeline.solve(boards, folder / "run", goal="guarini", max_length=15, in_process=True)
    return folder / "run"


@pytest.fixture
def run(sound_run, tmp_path):
    return shutil.copytree(sound_run, tmp_path / "run")


def edit(file, row, /, **values):
    table = pq.read_table(file)
    rows = table.to_pylist()
    rows[row] |= values
    pq.write_table(pa.Table.from_pylist(rows, table.schema), file)


def edit_manifest(folder, change):
    found = manifest(folder)
    change(found)
    (folder / "manifest.json").write_text(json.dumps(found))


def faults(folder, **options):
    return "\n".join(map(str, pipeline.verify(folder, **options).faults))


def test_a_sound_run_passes(run, knightshift):
    result = knightshift("verify", run / "results", "--optimal", "--json")
    assert result.exit_code == 0
    assert json.loads(result.stdout) == {
        "ok": True,
        "folder": str(run),
        "kind": "run",
        "rows": 6,
        "replayed": 3,
        "statuses": {"solved": 3, "unsolvable": 1, "too_long": 1, "invalid": 1},
        "checked_optimal": True,
        "compared_with_inputs": True,
        "fault_count": 0,
        "faults": [],
        "certified": 0,
        "uncertified": [],
        "by_table": 6,
    }
    assert "3 solutions replayed" in knightshift("verify", run).stdout


@pytest.mark.slow
def test_the_search_is_not_even_imported(run):
    code = "import sys, pipeline as p; assert all(map(p.verify, sys.argv[1:])); print(*sys.modules)"
    folders = run, *(ROOT / "tests" / "fixtures" / name for name in ("dataset-v2", "boards-v1"))
    modules = subprocess.check_output([sys.executable, "-c", code, *folders], text=True).split()
    assert not {"solver.search.searcher", "solver.ida.depth_first", "ray"} & set(modules)


@pytest.mark.parametrize(
    ("row", "values", "cause"),
    [
        (FOUR, {"moves": "a2a3"}, "move 1, 'a2a3', is not a knight's jump"),
        (FOUR, {"moves": ""}, "the moves do not end at the goal"),
        (FOUR, {"moves": "\x1b[2J"}, "move 1, '\\x1b[2J', is not a move"),
        (FOUR, {"moves": None}, "moves is null"),
        (FOUR, {"length": 6, "lower_bound": 6}, "length is 6, but there are 4 moves"),
        (FOUR, {"lower_bound": 2}, "lower_bound is 2, but length is 4"),
        (FOUR, {"initial_estimate": 5}, "initial_estimate is above length"),
        (FOUR, {"row": 0}, "in its place stands row 0"),
        (FOUR, {"status": "done"}, "'done' is no status"),
        (FOUR, {"board": "*11/0**/**1"}, "the board is not one of this puzzle"),
        (SWAP, {"lower_bound": 14}, "it is too_long, but"),
        (FOUR, {"heuristic": "magic"}, "'magic' is no heuristic"),
        (FOUR, {"seconds": float("nan")}, "seconds is below 0"),
        (FOUR, {"nodes_before_last": 99}, "nodes_before_last is above nodes_expanded"),
        (SWAP, {"length": 16}, "length is set"),
        (SWAP, {"board": BOARDS[NINE]}, "the board is not the one in the input"),
        (INVALID, {"board": BOARDS[GOAL]}, "it is called invalid"),
        (INVALID, {"message": None}, "message is null"),
    ],
)
def test_a_bad_row_is_named(run, knightshift, row, values, cause):
    edit(part_files(run)[0], row, **values)
    result = knightshift("verify", run)
    assert result.exit_code == 1
    assert f"row {row}: {cause}" in result.stdout


@pytest.mark.parametrize(
    ("row", "values", "cause"),
    [
        (
            GOAL,
            {"moves": "a1b3 b3a1", "length": 2, "lower_bound": 2, "upper_bound": 2},
            "length is 2, but the optimum is 0",
        ),
        (
            SWAP,
            {"status": "unsolvable", "lower_bound": None},
            "it is called unsolvable, but the optimum is 16",
        ),
        (SWAP, {"lower_bound": 18}, "lower_bound is 18, but the optimum is 16"),
        (SWAP, {"initial_estimate": 17}, "initial_estimate is 17, but the optimum is 16"),
    ],
)
def test_only_the_table_shows_a_false_proof(run, row, values, cause):
    edit(part_files(run)[0], row, **values)
    assert f"row {row}" not in faults(run)
    assert faults(run, optimal=True) == f"row {row}: {cause}"


def rewrite(part, change):
    pq.write_table(change(pq.read_table(part)), part)


def flip_a_bit_of_the_timings(part):
    """Nothing but the page's checksum can show this."""
    column = pq.read_metadata(part).row_group(0).column(pq.read_schema(part).names.index("seconds"))
    data = bytearray(part.read_bytes())
    data[column.data_page_offset - 1] ^= 1
    part.write_bytes(data)


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda part: part.unlink(), "rows 0 to 5 are missing"),
        (lambda part: part.write_bytes(part.read_bytes()[:200]), "is damaged"),
        (flip_a_bit_of_the_timings, "is damaged"),
        (
            lambda part: shutil.copy(part, part.with_name(part_name(2, 8))),
            "2 to 5 are there twice",
        ),
        (lambda part: shutil.copy(part, part.with_name("copy.parquet")), "is not a part"),
        (lambda part: part.with_name("_SUCCESS").unlink(), "_SUCCESS is missing"),
        (lambda part: rewrite(part, lambda table: table[:5]), "holds 5 rows, not 6"),
        (lambda part: rewrite(part, lambda table: table.drop_columns("moves")), "no column moves"),
        (lambda part: rewrite(part, lambda table: table.replace_schema_metadata()), "the goal"),
    ],
)
def test_damage_to_the_parts_is_found(run, damage, cause):
    damage(part_files(run)[0])
    assert cause in faults(run)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda found: found.update(rows=7), "rows 6 to 6 are missing"),
        (lambda found: found.update(rows=5), "past the manifest's 5 rows"),
        (lambda found: found.update(complete=False), "not finished"),
        (lambda found: found["totals"]["statuses"].update(solved=4), "have 4 for solved"),
        (lambda found: found["totals"]["lengths"].pop("9"), "have 0 for 9"),
        (lambda found: found["totals"].update(nodes_expanded=1), "nodes_expanded are 1, but"),
        (lambda found: found["totals"].update(search_seconds=9.5), "search_seconds are 9.5, but"),
        (lambda found: found["settings"].update(max_length=None), "has no --max-length"),
    ],
)
def test_rows_are_held_against_the_manifest(run, change, cause):
    edit_manifest(run, change)
    assert cause in faults(run)


def test_a_run_needs_its_inputs_no_longer(run):
    edit_manifest(run, lambda found: found["inputs"][0].update(path=str(run / "gone")))
    result = pipeline.verify(run)
    assert (result.ok, result.compared_with_inputs) == (True, False)


def test_the_inputs_own_columns_are_compared(tmp_path):
    columns = {"length": [1, 2], "weight": [float("nan"), 0.5], "tags": [["a"], None]}
    boards = write_boards(tmp_path / "a.parquet", BOARDS[:2], **columns)
    pipeline.solve(boards, run := tmp_path / "run", goal="guarini", in_process=True)
    assert faults(run) == ""
    edit(part_files(run)[0], 1, input_length=3, weight=None, tags=[])
    names = "input_length", "weight", "tags"
    assert faults(run).splitlines() == [f"row 1: '{n}' is not as in the input" for n in names]


def test_all_faults_are_counted_and_the_first_are_kept(tmp_path):
    boards = write_boards(tmp_path / "a.parquet", BOARDS[FOUR : FOUR + 1] * 30)
    pipeline.solve(boards, tmp_path / "run", goal="guarini", in_process=True)
    for part in part_files(tmp_path / "run"):
        rewrite(part, lambda table: table.set_column(4, "moves", pa.repeat("a1a1", len(table))))
    result = pipeline.verify(tmp_path / "run")
    assert (result.fault_count, [fault.row for fault in result.faults]) == (30, list(range(10)))


def test_what_cannot_be_checked_is_bad_usage(run, tmp_path, knightshift):
    def refusal(*arguments):
        result = knightshift("verify", *arguments)
        assert result.exit_code == 2
        return result.stderr

    assert "does not exist" in refusal(tmp_path / "gone")
    assert "has no manifest.json" in refusal(shutil.copytree(run / "results", tmp_path / "parts"))
    edit_manifest(run, lambda found: found.update(goal="7x7+rook"))
    assert "--optimal needs the exact table" in refusal(run, "--optimal")
    edit_manifest(run, lambda found: found.update(format_version=99))
    assert "upgrade" in refusal(run)


def test_generated_boards(tmp_path):
    pipeline.generate(20, tmp_path / "boards", seed=1, goal="guarini", in_process=True)
    result = pipeline.verify(tmp_path / "boards")
    assert (result.ok, result.kind, result.rows) == (True, "boards", 20)
    edit(next((tmp_path / "boards").glob("part-*")), 3, board="111/111/111")
    assert faults(tmp_path / "boards") == "row 3: the board is not one of this puzzle"
    edit(next((tmp_path / "boards").glob("part-*")), 3, board=BOARDS[GOAL])
    assert "row 3: the board is not the one that generate gives" in faults(tmp_path / "boards")


@pytest.mark.parametrize("options", [{"count": 756, "seed": 0}, {"all": True}])
def test_generated_boards_that_lost_their_last_part(tmp_path, monkeypatch, options):
    monkeypatch.setattr("pipeline.commands.generate.GenerateJob.max_rows", 300)
    pipeline.generate(output=tmp_path, goal="guarini", in_process=True, **options)
    assert faults(tmp_path) == ""
    max(tmp_path.glob("part-*")).unlink()
    assert faults(tmp_path) == "rows 600 to 755 are missing"


@pytest.fixture(scope="module")
def sound_dataset(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dataset")
    pipeline.dataset(folder, goal="guarini", lengths="1..4", per_length=99, seed=1, in_process=True)
    return folder


def test_a_sound_dataset_passes(sound_dataset, knightshift):
    result = knightshift("verify", sound_dataset, "--optimal")
    assert result.exit_code == 0
    assert f"{manifest(sound_dataset)['rows']} solutions replayed" in result.stdout


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda row, other: {"moves": row["moves"][:-5]}, "the moves do not end at the goal"),
        (lambda row, other: {"length": None}, "length is null"),
        (lambda row, other: other, "the board is that of row"),
        (lambda row, other: {"split": "test"}, "split is not that of its file"),
        (lambda row, other: {"canonical": other["canonical"]}, "canonical is not the first"),
    ],
)
def test_a_bad_label_is_found(sound_dataset, tmp_path, change, cause):
    folder = shutil.copytree(sound_dataset, tmp_path / "dataset")
    file = next(folder.glob("data/train*"))
    rows = pq.read_table(file).to_pylist()
    edit(file, 0, **change(rows[0], rows[-1]))
    assert cause in faults(folder)


def move_row(folder, board, old, new, **values):
    """To a split that has no file yet."""
    table = pq.read_table(file := folder / "data" / f"{old}-00000.parquet")
    pq.write_table(table.filter(pc.field("board") != board), file)
    file = file.with_name(f"{new}-00000.parquet")
    pq.write_table(table.filter(pc.field("board") == board), file)
    edit(file, 0, split=new, **values)


def own_dataset(tmp_path, boards, split):
    file, folder = write_boards(tmp_path / "a.parquet", boards), tmp_path / "dataset"
    pipeline.dataset(folder, boards=file, goal="guarini", split=split, in_process=True)
    assert faults(folder) == ""
    return folder


def test_a_row_in_the_wrong_split_is_found(tmp_path):
    folder = own_dataset(tmp_path, [BOARDS[FOUR], BOARDS[NINE]], "train=1")
    move_row(folder, BOARDS[NINE], "train", "test")
    assert faults(folder) == "row 0: --split puts it in train"


def test_a_mirror_image_in_another_split_is_found(tmp_path):
    mirror = "/".join(row[::-1] for row in BOARDS[FOUR].split("/"))
    folder = own_dataset(tmp_path, [BOARDS[FOUR], mirror], "test=1")
    move_row(folder, mirror, "test", "train")
    assert "it is in train, but its mirror image is in test" in faults(folder)


@pytest.mark.parametrize("is_marked", [False, True])
def test_a_board_on_a_training_solution_is_found(tmp_path, is_marked):
    on_the_way = play(BOARDS[FOUR], solver.solve(BOARDS[FOUR], "guarini").moves[:1])
    folder = own_dataset(tmp_path, [BOARDS[FOUR], on_the_way], "train=4..4,test=3..3")
    move_row(folder, on_the_way, "train", "test", on_training_solution=is_marked)
    assert "row 0: it is in test, but on a training solution" in faults(folder)


def test_a_dataset_that_lost_a_file(sound_dataset, tmp_path):
    folder = shutil.copytree(sound_dataset, tmp_path / "dataset")
    next(folder.glob("data/train*")).unlink()
    assert f"but the manifest has {manifest(folder)['rows']}" in faults(folder)


def test_a_dataset_of_several_goals_is_checked_goal_by_goal(tmp_path):
    goals = ["guarini", BOARDS[SWAP]]  # which share their boards
    pipeline.dataset(tmp_path, goal=goals, lengths="8", per_length=99, in_process=True)
    table = pq.read_table(tmp_path / "data")
    assert len(table["board"].unique()) < len(table)
    assert faults(tmp_path, optimal=True) == ""
    file = next(tmp_path.glob("data/train*"))
    edit(file, 0, goal=BOARDS[NINE])
    assert "the moves do not end at the goal" in faults(tmp_path)
