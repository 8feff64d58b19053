import hashlib
import json
import shlex
from collections import Counter, defaultdict
from pathlib import Path

import pyarrow.parquet as pq
import pytest

import pipeline
import solver
from solver.analysis.sampling import lowest_members
from solver.board.puzzle import Puzzle
from solver.exact.table import load_table
from tests.support.puzzles import breadth_first, reference, successors

ROOT = Path(__file__).parents[4]
SIX_KNIGHTS = Puzzle.from_goal("six-knights").goal


def rows_of(folder):
    return sorted(pq.read_table(folder / "data").to_pylist(), key=lambda row: row["board"])


def build(folder, **options):
    summary = pipeline.dataset(folder, in_process=True, **options)
    assert pipeline.verify(folder).ok
    return summary


def mirror(board):
    return board[::-1].translate(str.maketrans("01", "10"))


@pytest.fixture(scope="module")
def classic(tmp_path_factory):
    folder = tmp_path_factory.mktemp("classic")
    config = ROOT / "configs/dataset-classic.toml"
    return folder, build(folder, config=config, lengths="0..41", per_length=20)


def test_each_length_is_filled_or_said_to_be_exhausted(classic):
    folder, summary = classic
    census = {int(row["length"]): int(row["boards"]) for row in reference("classic_census")}
    full = {length: min(count, 20) for length, count in census.items()}
    assert summary.lengths == full | {1: 4, 2: 10}  # the others are held out, and would leak
    assert Counter(row["length"] for row in rows_of(folder)) == summary.lengths
    assert (summary.exhausted_lengths, summary.unfilled_lengths) == ([0, 1, 2, 40, 41], [])
    assert "Fewer boards exist at length 0 to 2, 40 to 41" in (folder / "README.md").read_text()
    assert pipeline.verify(folder, optimal=True).ok
    tiers = {row["length"]: row["tier"] for row in rows_of(folder)}
    edges = [tiers[length] for length in (10, 11, 20, 21, 30, 31)]
    assert edges == ["easy", "medium", "medium", "hard", "hard", "expert"]


def test_splits_follow_the_documented_hash_and_leak_no_mirror(classic):
    splits = defaultdict(set)
    for row in rows_of(classic[0]):
        assert row["canonical"] == min(row["board"], mirror(row["board"]))
        digest = hashlib.sha256(f"1:{row['canonical']}".encode()).digest()
        share = int.from_bytes(digest[:8], "big") / 2**64
        assert row["split"] == ("test" if share < 0.1 else "train" if share < 0.9 else "validation")
        splits[row["canonical"]].add(row["split"])
    assert len(splits) < classic[1].rows  # some mirror pairs are there
    assert {len(names) for names in splits.values()} == {1}


def test_the_cards_command_gives_the_same_files_on_ray(classic, tmp_path, start):
    card = (classic[0] / "README.md").read_text().splitlines()
    command = shlex.split(next(line for line in card if line.startswith("knightshift dataset")))
    start(*command[1:-1], tmp_path / "again", "--workers", 2).finish()
    for file in [classic[0] / "README.md", *(classic[0] / "data").iterdir()]:
        assert (tmp_path / "again" / file.relative_to(classic[0])).read_bytes() == file.read_bytes()


def test_hugging_face_solve_and_report_accept_it(classic, tmp_path, monkeypatch):
    folder, summary = classic
    for name in "HF_HUB_OFFLINE", "HF_DATASETS_OFFLINE":
        monkeypatch.setenv(name, "1")
    monkeypatch.setenv("HF_HOME", str(tmp_path / "hub"))
    import datasets

    assert datasets.load_dataset(str(folder), cache_dir=tmp_path / "hub").num_rows == summary.splits
    pipeline.solve(folder, tmp_path / "run", in_process=True)
    solved = pq.read_table(tmp_path / "run/results")
    assert solved["length"] == solved["input_length"]
    assert len(solved) == summary.rows == pipeline.report(folder).as_dict()["rows"]


def test_every_label_of_a_small_puzzle(tmp_path):
    build(tmp_path, goal="six-knights", lengths="0..22", per_length=6, effort=True)
    known = breadth_first(SIX_KNIGHTS)
    for row in rows_of(tmp_path):
        board, length = row["board"], row["length"]
        assert (length, row["optimal_solutions"]) == known[board]
        closer = [move for move, after in successors(board).items() if known[after][0] < length]
        assert row["optimal_first_moves"] == sorted(closer)
        strays = sum(a in "01" and a != b for a, b in zip(board, SIX_KNIGHTS, strict=True))
        assert row["misplaced"] == strays <= row["flow_estimate"] <= length
        flow = solver.solve(row["canonical"], SIX_KNIGHTS, heuristic="flow")
        assert row["search_effort"] == flow.nodes_expanded
        assert row["flow_estimate"] == flow.initial_estimate


def test_sampling_within_a_length_is_uniform():
    layer, drawn = load_table(Puzzle.from_goal("guarini")).layer(2), Counter()
    for seed in range(2000):
        drawn.update(lowest_members(seed, layer, 5).tolist())
    assert len(drawn) == 20
    assert sum((count - 500) ** 2 / 500 for count in drawn.values()) < 43.8  # chi-square, 0.1%


def test_a_board_keeps_its_split_and_a_larger_sample_holds_a_smaller_ones_train(classic, tmp_path):
    build(tmp_path, lengths="5..9", per_length=7, seed=1, split="test=1/10,validation=.1,train=.8")
    smaller, larger = rows_of(tmp_path), rows_of(classic[0])
    assert all(row in larger for row in smaller if row["split"] == "train")
    assert not {row["board"] for row in smaller if row["split"] != "train"} & {
        row["board"] for row in larger if row["split"] == "train"
    }


def test_without_a_table_each_length_is_filled_and_proven(tmp_path):
    config = ROOT / "configs/dataset-6x6.toml"
    summary = build(tmp_path, config=config, lengths="9..16,30", per_length=2, max_nodes=3000)
    assert (set(summary.lengths.values()), len(summary.lengths), summary.short) == ({2}, 9, [])
    rows = rows_of(tmp_path)
    for row in rows:
        pruning = "none" if row["length"] < 28 else "all"
        assert solver.solve(row["board"], "6x6", pruning=pruning).length == row["length"]
    drawn = {row["length"]: row["sampling"] for row in rows}
    assert (drawn[9], drawn[12]) == ("uniform", "approximate")
    card = (tmp_path / "README.md").read_text()
    assert all(f"`{sampling}`: " in card for sampling in ("uniform", "approximate"))


def test_a_label_past_the_limit_is_null_and_counted(tmp_path):
    (file := tmp_path / "boards.txt").write_text(
        "\n".join(row["board"] for row in reference("6x6_random")[:8])
    )
    summary = build(tmp_path / "out", boards=file, goal="6x6", max_nodes=3000)
    nulls = sum(row["optimal_solutions"] is None for row in rows_of(tmp_path / "out"))
    assert 0 < nulls == summary.null_labels["optimal_solutions"]


@pytest.mark.parametrize(
    ("options", "digest"),
    [
        ({"lengths": "3..30"}, "79544f40a92c4eac"),
        ({"lengths": "7..10", "goal": "6x6"}, "27e636c0930922af"),
    ],
)
def test_a_seed_gives_the_same_listed_training_boards_in_every_version(tmp_path, options, digest):
    build(tmp_path, per_length="train=3,test=1", seed=7, **options)
    chosen = json.dumps([row["board"] for row in rows_of(tmp_path) if row["split"] == "train"])
    assert hashlib.sha256(chosen.encode()).hexdigest()[:16] == digest


def test_each_of_several_goals_gets_the_rows_that_it_would_get_alone(tmp_path, knightshift):
    options = {"lengths": [15, 5, 6, 20], "per_length": 4, "prompts": True}
    goals = ["guarini", "six-knights", "1*1/***/0*0"]
    summary = build(both := tmp_path / "all", goal=[*goals, "guarini"], **options)
    for number, goal in enumerate(goals):
        build(tmp_path / str(number), goal=goal, **options)
        own = [row for row in rows_of(both) if row["goal"] == Puzzle.from_goal(goal).goal]
        assert own == rows_of(tmp_path / str(number))
        assert all(row["prompt"] == pipeline.prompt(row["board"], goal) for row in own)
    assert summary.lengths == {5: 12, 6: 12, 15: 12, 20: 4}
    assert [each["exhausted_lengths"] for each in summary.by_goal.values()] == [[20], [], [20]]
    graded = pipeline.grade(both, tmp_path / "grades", moves_column="moves", memory=1)
    assert graded.verdicts["optimal"] == summary.rows == pipeline.report(both).as_dict()["rows"]

    card = (both / "README.md").read_text()
    assert card.count("## The goal") == 3
    command = shlex.split(
        next(line for line in card.splitlines() if line.startswith("knightshift d"))
    )
    assert "5..6,15,20" in command
    assert knightshift(*command[1:-1], both).exit_code == 0
    assert "--goal was" in knightshift(*command[1:4], *command[6:-1], both).stderr


def test_an_interrupted_dataset_resumes(tmp_path, monkeypatch):
    options = {"goal": "guarini", "lengths": "1..16", "per_length": 5}
    build(tmp_path / "clean", **options)

    def disk_full(*_, **__):
        raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr("pipeline.commands.dataset.publishing._encoded", disk_full)
        with pytest.raises(OSError, match="No space"):
            build(tmp_path / "stopped", **options)
    build(tmp_path / "stopped", **options)
    assert rows_of(tmp_path / "stopped") == rows_of(tmp_path / "clean")
    sessions = json.loads((tmp_path / "stopped/manifest.json").read_text())["sessions"]
    assert (len(sessions), sessions[-1]["rows"]) == (2, 0)  # no board was labelled again


def test_a_finished_dataset_is_kept_mended_or_refused(tmp_path):
    options = {"goal": "guarini", "lengths": "1..16", "per_length": 5}
    build(tmp_path, **options)
    rows, file = rows_of(tmp_path), tmp_path / "data/train-00000.parquet"
    written = file.stat().st_mtime_ns
    build(tmp_path, **options)
    assert file.stat().st_mtime_ns == written
    file.write_bytes(file.read_bytes()[:-9])
    build(tmp_path, **options)
    assert rows_of(tmp_path) == rows
    with pytest.raises(pipeline.UsageError, match="--seed was 0, and is now 1"):
        build(tmp_path, seed=1, **options)


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--per-length 1 --lengths 9..3", "--lengths must be A..B"),
        ("--per-length 1 --lengths 3,,9", "such as 5,10,15"),
        ("--per-length 1 --lengths 3-9", "--lengths must be A..B"),
        ("--per-length 1 --lengths 20..30", "no board has a length of 20..30"),
        ("--per-length 1 --lengths 3 --split train=0.8,test=0.1", "add up to 0.9"),
        ("--per-length 1 --lengths 3 --split ../x=1", "NAME=SHARE"),
        ("--per-length 1 --lengths 3 --split a=1/0", "NAME=SHARE"),
        ("--per-length 1 --lengths 3 --split a=.5,a=.5", "twice"),
        ("--per-length 1 --split train=1..5,test=5..9", "length 5 twice"),
        ("--per-length 1 --split train=1..,test=5..6", "length 5 to 6 twice"),
        ("--per-length 1 --split train=1..5,test=0.5", "test=0.5 mixes them"),
        ("--per-length 1 --split train=5..1", "train in --split must be A..B"),
        ("--per-length 1 --lengths 3,9 --split train=3,test=9", "write test=20..20"),
        ("--per-length 1 --lengths 1..9 --split a=1..3,b=6..9", "4 to 5, which --split gives no"),
        ("--per-length 1 --lengths 3 --split Test=1", "a to z, 0 to 9 and _"),
        ("--per-length 1 --lengths 17..", "no board has a length of 17.."),
        ("--per-length 1 --lengths 3 --hardest-of 0", "at least 1"),
        ("--boards absent.csv --hardest-of 2", "needs --per-length"),
        ("--lengths 3 --per-length 1 --goal guarini+king --hardest-of 2", "--hardest-of counts"),
        ("--per-length 1", "give --lengths"),
        ("--lengths 3 --per-length train=2,3", "or a number for each split"),
        ("--lengths 3 --per-length train=2,train=3", "or a number for each split"),
        ("--lengths 3 --per-length 0", "at least 1"),
        ("--lengths 3 --per-length dev=2", "asks for dev, but --split gives it no share"),
        ("--lengths 3 --per-length 1 --license 'a: b'", "--license must be a name"),
        ("--lengths 3 --per-length 1 --max-solutions 0", "at least 1"),
        ("--lengths 3 --per-length 1 --board-column x", "columns of --boards"),
        ("--lengths 3 --per-length 1 --goal guarini+king --effort", "only for knights"),
        ("--lengths 3 --per-length 1 --goal 6x6+king", "163,352,435,400 states"),
        ("--lengths 3 --boards absent.csv", "absent.csv"),
    ],
)
def test_bad_flags_are_refused_and_leave_nothing_behind(knightshift, tmp_path, flags, cause):
    common = ["--goal", "guarini", "--in-process", "-o", tmp_path / "out"]
    result = knightshift("dataset", *shlex.split(flags), *common)
    assert (result.exit_code, cause in result.stderr) == (2, True)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("limit", ["max_nodes", "max_candidates"])
def test_after_finding_no_board_the_advice_to_raise_a_limit_can_be_taken(tmp_path, limit):
    pipeline.generate(1, tmp_path / "boards", goal="6x6")
    sampled = {"goal": "6x6", "lengths": "24", "per_length": 1}
    options = {"boards": tmp_path / "boards"} if limit == "max_nodes" else sampled
    with pytest.raises(pipeline.UsageError, match=limit.replace("_", "-")):
        build(tmp_path / "out", **options, **{limit: 1})
    assert not (tmp_path / "out").exists()
    assert build(tmp_path / "out", **options).rows == 1
