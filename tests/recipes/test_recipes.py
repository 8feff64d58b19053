"""Each recipe, on a stand-in for a model that answers correctly.

inspect-log.json is a log of Inspect's own mock model, less the keys that the recipe does not read.
knight-swap.jsonl has entries made by reasoning-gym 0.1.25 (Apache 2.0), cut down in the same way.
inspect-agents.json is one of its agents, which call submit(), cut down likewise.
The batch lines are model-written, after the providers' documents.
"""

import io
import json
import runpy
import sys
from pathlib import Path

import pyarrow.parquet as pq
import pytest

import pipeline
from tests.support.runs import ROOT, results

RECIPES = ROOT / "recipes"
REPLIES = [
    "Let me see.\n\n<answer>{}</answer>",
    "The moves go between <answer> and </answer>.\n\n<answer>{}</answer>",
    "<think>Is it <answer>a1b3</answer>? No.</think><answer>{}</answer>",
]


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    folder = tmp_path_factory.mktemp("recipes") / "tasks"
    options = {"lengths": "1..3", "per_length": 2, "split": "test=1", "prompts": True}
    pipeline.dataset(folder, goal="guarini", in_process=True, **options)
    return folder


@pytest.fixture
def tasks(dataset):
    return pq.read_table(dataset / "data").to_pylist()


@pytest.fixture
def run(monkeypatch, capsys):
    """Runs a recipe as a script, and returns what it prints."""

    def run(name, *arguments):
        monkeypatch.setattr(sys, "argv", [name, *map(str, arguments)])
        capsys.readouterr()
        runpy.run_path(str(RECIPES / name), run_name="__main__")
        return capsys.readouterr().out

    return run


def verdicts(folder, lines, **options):
    (folder / "replies.jsonl").write_text(lines)
    pipeline.grade(folder / "replies.jsonl", folder / "grades", **options)
    return pq.read_table(folder / "grades" / "results")["verdict"].to_pylist()


def test_the_harness_gives_right_replies_full_marks(tmp_path, tasks):
    yaml = pytest.importorskip("yaml")
    text = (RECIPES / "lm_eval" / "knightshift.yaml").read_text()
    task = yaml.safe_load(text.replace("!function ", ""))
    module, function = task["process_results"].split(".")
    score = runpy.run_path(str(RECIPES / "lm_eval" / f"{module}.py"))[function]
    options, log = task["generation_kwargs"], []
    for doc, reply in zip(tasks, REPLIES * 2, strict=True):
        reply = reply.format(doc[task["doc_to_target"]])
        for stop in options.get("until", ["\n\n"]):  # the harness drops it, and all that follows
            reply = reply.split(stop)[0]
        assert score(doc, [reply]) == {metric["metric"]: 1 for metric in task["metric_list"]}
        log.append(json.dumps({"doc": doc, "resps": [[reply] * task["repeats"]]}))
    columns = {"board_column": "doc.board", "moves_column": "resps", "samples": True}
    assert verdicts(tmp_path, "\n".join(log), **columns) == ["optimal"] * 6
    # The harness sends an API the same seed for each repeat.
    assert task["repeats"] == 1 or options.get("seed", 1234) is None


def test_the_harness_models_reruns_and_filters_are_not_pooled(tmp_path, tasks, run):
    for model, day in ("big", 1), ("small", 1), ("small", 2):
        (folder := tmp_path / "logs" / model).mkdir(parents=True, exist_ok=True)
        sample = {"doc_id": 0, "doc": tasks[0], "resps": [[tasks[0]["moves"], "Hm."]]}
        lines = (json.dumps(sample | {"filter": name}) + "\n" for name in ("tight", "loose"))
        (log := folder / f"samples_knightshift_2026-01-0{day}.jsonl").write_text("".join(lines))
    (tmp_path / "a.jsonl").write_text(run("from_lm_eval.py", tmp_path / "logs"))
    for file, options, groups in (
        (tmp_path / "a.jsonl", {"moves_column": "replies", "group_by": "model"}, 3),
        (log, {"board_column": "doc.board", "moves_column": "resps", "group_by": "filter"}, 2),
    ):
        summary = pipeline.grade(file, tmp_path / "out", samples=True, overwrite=True, **options)
        found = summary.statistics["by_group"].values()
        assert [each["all"]["answers"] for each in found] == [2] * groups
        assert "pass@2" in str(summary)
        assert "pass@4" not in str(summary)


def test_a_batch_is_joined_by_custom_id(tmp_path, dataset, tasks, run):
    said = [{"role": "assistant", "content": REPLIES[2].format(task["moves"])} for task in tasks]
    lines = [
        {"response": {"status_code": 200, "body": {"choices": [{"message": said[0]}]}}},
        {"response": {"status_code": 200, "body": {"output": [said[1]]}}},
        {"result": {"type": "succeeded", "message": said[2]}},
        {"result": {"type": "expired"}},
        {"response": None, "error": {"code": "batch_expired"}},
    ]
    lines = [json.dumps({"custom_id": f"row-{at}", **line}) for at, line in enumerate(lines)]
    (output := tmp_path / "output.jsonl").write_text("\n".join(reversed(lines)))
    joined = run("join_batch.py", dataset, output)
    assert verdicts(tmp_path, joined, moves_column="reply") == ["optimal"] * 3 + ["missing"] * 3

    cut_off = [
        {"response": {"body": {"choices": [{"message": said[0], "finish_reason": "length"}]}}},
        {
            "response": {
                "body": {"output": [], "incomplete_details": {"reason": "max_output_tokens"}}
            }
        },
        {"result": {"message": said[2] | {"stop_reason": "max_tokens"}}},
    ]
    ends = (json.dumps({"custom_id": f"row-{at}", **line}) for at, line in enumerate(cut_off))
    output.write_text("\n\n".join(ends))
    verdicts(tmp_path, run("join_batch.py", dataset, output), moves_column="reply", overwrite=True)
    assert results(tmp_path / "grades")["truncated"].to_pylist() == [True] * 3 + [False] * 3

    output.write_text(lines[0].replace("row-0", "request-0"))
    with pytest.raises(SystemExit, match="custom_id 'request-0'"):
        run("join_batch.py", dataset, output)


def test_an_inspect_log(tmp_path, run, monkeypatch):
    """The second sample has the right moves too, but only in its reasoning."""
    log = Path(__file__).with_name("inspect-log.json").read_text()
    monkeypatch.setattr(sys, "stdin", io.StringIO(log))
    lines = run("from_inspect.py")
    assert verdicts(tmp_path, lines, moves_column="reply") == ["optimal", "missing"]


def test_inspects_agents(tmp_path, run, monkeypatch):
    """Each submits a short answer and a long one. The last sample ran out of tokens."""
    log = Path(__file__).with_name("inspect-agents.json").read_text()
    monkeypatch.setattr(sys, "stdin", io.StringIO(log))
    found = verdicts(tmp_path, run("from_inspect.py"), moves_column="reply")
    assert found == [*["optimal"] * 4, "unparsable"]
    assert results(tmp_path / "grades")["truncated"][-1].as_py()


def test_reasoning_gyms_own_answers(tmp_path, run, monkeypatch):
    """The third has no square in column A. The last says "No", but is solved in 8 moves."""
    entries = Path(__file__).with_name("knight-swap.jsonl").read_text()
    monkeypatch.setattr(sys, "stdin", io.StringIO(entries))
    lines = run("from_reasoning_gym.py")
    assert verdicts(tmp_path, lines, moves_column="answer") == ["optimal"] * 4 + ["incomplete"]


def test_the_reward_as_verl_calls_it(tmp_path, dataset, tasks, run):
    run("verl_reward.py", dataset, tmp_path)
    compute_score = runpy.run_path(str(RECIPES / "verl_reward.py"))["compute_score"]
    rows = pq.read_table(tmp_path / "test-00000.parquet").to_pylist()
    for row, task in zip(rows, tasks, strict=True):
        assert row["prompt"] == [{"role": "user", "content": task["prompt"]}]
        given = {
            "data_source": row["data_source"],
            "ground_truth": row["reward_model"]["ground_truth"],
            "extra_info": {"num_turns": None},
        }
        assert compute_score(solution_str=REPLIES[0].format(task["moves"]), **given) == 1
        assert compute_score(solution_str="I give up.", **given) == 0
        draft = f"Perhaps <answer>{task['moves']}</answer>"
        assert compute_score(solution_str=draft, opening="<think>", **given) == 0
