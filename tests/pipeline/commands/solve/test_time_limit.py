"""--time-limit. No test counts on speed: its boards are quickly proven, or out of all reach."""

import json
from dataclasses import replace

import pytest

import pipeline
from pipeline.commands.solve import time_limit
from pipeline.commands.solve.checkpoints import SavedRow
from pipeline.commands.solve.job import SolveJob
from pipeline.commands.solve.open_board import OpenBoard, priority
from pipeline.execution.attempts import Setback, Suspicion
from pipeline.execution.job import Output
from solver.board.puzzle import GOALS, Puzzle
from solver.settings import SearchSettings
from solver.sharing import OPEN, Finding
from tests.support import runs
from tests.support.jobs import CrashesInSomeSearches, search_in_tiny_steps

HERE = {"in_process": True, "memory": 16}
AMPLE = {"time_limit": 600, **HERE}
PLAIN = {"heuristic": "misplaced", "in_process": True, "memory": 0}
SIX = [row for row in runs.reference("6x6_random") if row["true_length"]][:12]
SIX_LENGTHS = [int(row["true_length"]) for row in SIX]
FAR = runs.reference("classic_by_length")[-1]["board"]  # out of reach for PLAIN
# Ten empty squares: far from proven after a million nodes.
OPEN_GOAL = "11111111/11111111/11111111/111*****/*****000/00000000/00000000/00000000"
OPEN_BOARD = OPEN_GOAL[::-1]


@pytest.fixture(autouse=True)
def _tiny_steps(monkeypatch):
    search_in_tiny_steps(monkeypatch)


@pytest.fixture
def six(tmp_path):
    boards = [row["board"] for row in SIX]
    return runs.write_boards(tmp_path / "six.parquet", boards, tag=list(range(len(SIX))))


@pytest.fixture
def served(monkeypatch):
    """Each longer search's request, with its last finding."""
    log, serve = [], SolveJob.serve

    def logged(job, request):
        log.append(entry := [request, None])
        for entry[1] in serve(job, request):
            yield entry[1]

    monkeypatch.setattr(SolveJob, "serve", logged)
    return log


def interrupt_after(monkeypatch, searches):
    serve, left = SolveJob.serve, [searches]

    def interrupted(job, request):
        left[0] -= 1
        if left[0] == -1:
            raise KeyboardInterrupt
        return serve(job, request)

    monkeypatch.setattr(SolveJob, "serve", interrupted)


def test_longer_searches_prove_the_rest_and_their_work_adds_up(six, tmp_path, served):
    summary = pipeline.solve(six, tmp_path / "run", goal="6x6", **AMPLE)

    table = runs.results(tmp_path / "run")
    assert table["length"].to_pylist() == SIX_LENGTHS
    assert table["tag"].to_pylist() == list(range(len(SIX)))
    nodes = sum(sum(finding.nodes_by_bound.values()) for _, finding in served)
    assert summary.nodes_expanded == nodes > 0
    assert summary.search_seconds >= sum(finding.seconds for _, finding in served)
    for row in table.to_pylist():
        assert sum(row["nodes_by_bound"]) == row["nodes_expanded"]
        assert len(row["nodes_by_bound"]) == row["iterations"]
        assert row["start_bound"] + 2 * (row["iterations"] - 1) <= row["length"]
    runs.assert_verified(tmp_path / "run")


def test_only_so_many_boards_are_held_at_once_and_all_get_their_turn(six, tmp_path, monkeypatch):
    held, schedule = [], time_limit.BoardSchedule
    monkeypatch.setattr(time_limit, "MOST_OPEN_BOARDS", 5)
    monkeypatch.setattr(
        time_limit, "BoardSchedule", lambda *given: held.append(len(given[0])) or schedule(*given)
    )
    pipeline.solve(six, tmp_path / "run", goal="6x6", **AMPLE)
    assert runs.results(tmp_path / "run")["length"].to_pylist() == SIX_LENGTHS
    assert max(held) == 5
    runs.assert_verified(tmp_path / "run")


def test_a_frame_of_mixed_goals_and_bad_rows():
    boards = [SIX[0]["board"], "nonsense", runs.classic_boards(1)[0], GOALS["6x6"]]
    frame = {"board": boards, "goal": ["6x6", "6x6", "classic", "6x6"]}
    table = pipeline.solve_table(frame, time_limit=600, memory=16)
    assert table["length"].to_pylist() == [SIX_LENGTHS[0], None, runs.classic_lengths(1)[0], 0]
    assert table["status"][1].as_py() == "invalid"


def test_when_time_is_up_the_run_is_finished_with_bounds(tmp_path, knightshift, monkeypatch):
    monkeypatch.setattr("pipeline.terminal.progress.LINE_SECONDS", 0)
    boards = runs.write_boards(tmp_path / "in.parquet", [runs.CLASSIC_GOAL, FAR])
    pipeline.solve_table([FAR], max_nodes=1, **PLAIN)  # compiles
    plain = "--heuristic", "misplaced", "--memory", 0, "--json"
    done = knightshift("solve", boards, "-o", tmp_path / "run", "--time-limit", 1.5, *plain)

    assert done.exit_code == 0
    assert "left; 1 proven, 1 bounded" in done.stderr
    assert json.loads(done.stdout)["statuses"]["timeout"] == 1
    assert runs.manifest(tmp_path / "run")["complete"]
    runs.assert_verified(tmp_path / "run")


def test_rows_that_were_not_reached_mean_exit_3_and_the_command_goes_on(
    tmp_path, knightshift, monkeypatch
):
    monkeypatch.setattr(SolveJob, "max_rows", 2)
    boards, run = runs.write_boards(tmp_path / "in.parquet", [FAR] * 5), tmp_path / "run"
    command = "solve", boards, "-o", run, "--heuristic", "misplaced", "--time-limit", 1e-3
    first = knightshift(*command)
    assert first.exit_code == 3
    assert "2 of 5 rows" in first.stderr
    assert "To resume" in first.stderr
    assert [knightshift(*command).exit_code for _ in range(2)] == [3, 0]
    runs.assert_verified(run)


def test_rows_of_a_frame_that_were_not_reached_are_timeouts(monkeypatch):
    monkeypatch.setattr(SolveJob, "max_rows", 1)
    table = pipeline.solve_table([runs.CLASSIC_GOAL, FAR, "?"], time_limit=1e-3, **PLAIN)
    assert table["status"].to_pylist() == ["solved", "timeout", "invalid"]


@pytest.mark.parametrize(
    ("cap", "status"),
    [({"timeout": 0.2}, "timeout"), ({"max_nodes": 9000}, "node_limit")],
    ids=str,
)
@pytest.mark.parametrize("heuristic", ["flow", "misplaced"])
def test_a_cap_is_on_all_the_work_on_a_board(cap, status, heuristic):
    table = pipeline.solve_table([OPEN_BOARD], OPEN_GOAL, heuristic=heuristic, **AMPLE, **cap)
    [row] = table.to_pylist()
    assert row["status"] == status
    assert row["seconds"] >= cap.get("timeout", 0)
    assert row["nodes_expanded"] == cap.get("max_nodes", row["nodes_expanded"])


def test_max_length_ends_a_board_with_a_proof():
    table = pipeline.solve_table([SIX[0]["board"]], "6x6", max_length=SIX_LENGTHS[0] - 1, **AMPLE)
    assert table.select(["status", "lower_bound"]).to_pylist() == [
        {"status": "too_long", "lower_bound": SIX_LENGTHS[0]}
    ]


def test_an_interrupted_run_keeps_its_longer_searches(six, tmp_path, monkeypatch, served):
    run = tmp_path / "run"
    interrupt_after(monkeypatch, 5)
    with pytest.raises(KeyboardInterrupt):
        pipeline.solve(six, run, goal="6x6", **AMPLE)
    nodes = sum(sum(finding.nodes_by_bound.values()) for _, finding in served)
    assert sum(runs.results(run)["nodes_expanded"].to_pylist()) == nodes > 0

    with pytest.raises(pipeline.UsageError, match="made with --time-limit"):
        pipeline.solve(six, run, goal="6x6", timeout=0, **HERE)
    pipeline.solve(six, run, goal="6x6", time_limit=500, **HERE)
    assert runs.results(run)["length"].to_pylist() == SIX_LENGTHS
    runs.assert_verified(run)


def test_a_retry_carries_on_the_very_search_even_past_a_run_that_never_reached_it(
    tmp_path, served, monkeypatch
):
    boards = runs.write_boards(tmp_path / "in.parquet", [OPEN_BOARD])
    pipeline.solve(boards, tmp_path / "a", goal=OPEN_GOAL, timeout=0.3, **AMPLE)
    seeds = {request.assignment.seed for request, _ in served}
    [before] = runs.results(tmp_path / "a").to_pylist()
    pipeline.retry(tmp_path / "a", tmp_path / "b", time_limit=1e-3, **HERE)
    assert runs.results(tmp_path / "b")["nodes_expanded"].to_pylist() == [None]

    served.clear()
    pipeline.retry(tmp_path / "b", tmp_path / "c", max_nodes=100, **AMPLE)
    carried = served[0][0].assignment
    assert (carried.bound, carried.moves) == (before["lower_bound"], before["best_moves"])
    assert carried.seed not in seeds
    runs.assert_verified(tmp_path / "c")

    served.clear()
    pipeline.retry(tmp_path / "a", tmp_path / "d", max_nodes=100, pruning="spurs", **AMPLE)
    assert served[0][0].assignment.seed in seeds  # other rules make another tree

    served.clear()
    monkeypatch.setattr("pipeline.commands.solve.checkpoints.SEARCH_VERSION", "newer")
    pipeline.retry(tmp_path / "a", tmp_path / "e", max_nodes=100, **AMPLE)
    assert served[0][0].assignment.seed in seeds  # and so may another version


def test_a_killed_task_keeps_the_solution_that_it_had_found(tmp_path, monkeypatch):
    work = SolveJob.work

    def stuck_once_it_has_moves(job, rows, first, start_until):
        outputs = work(job, rows, first, start_until)
        found = next(each.found for each in outputs if each.found and each.found[1])
        monkeypatch.setattr("pipeline.execution.watchdog.LONGEST_TICK", 5)
        while True:
            yield Output(0, found=found)

    monkeypatch.setattr("pipeline.execution.watchdog.LONGEST_TICK", 0)  # the driver's clock stands
    monkeypatch.setattr(SolveJob, "work", stuck_once_it_has_moves)
    boards = runs.write_boards(tmp_path / "in.parquet", [OPEN_BOARD])
    pipeline.solve(boards, tmp_path / "run", goal=OPEN_GOAL, task_timeout=0.1, **HERE)

    [row] = runs.results(tmp_path / "run").to_pylist()
    assert (row["status"], row["seconds"]) == ("timeout", None)
    assert 0 < row["lower_bound"] < row["upper_bound"]
    runs.assert_verified(tmp_path / "run")


@pytest.mark.slow
def test_workers_that_die_on_a_shared_board_cost_only_time(tmp_path, monkeypatch):
    monkeypatch.setattr("pipeline.commands.solve.running.SolveJob", CrashesInSomeSearches)
    row = runs.reference("8x8_random")[85]
    boards = runs.write_boards(tmp_path / "in.parquet", [row["board"]])
    options = {"max_length": int(row["at_least"]) - 2, "pruning": "no-prices", "memory": 16}
    pipeline.solve(boards, tmp_path / "run", goal="8x8", time_limit=600, workers=2, **options)

    [result] = runs.results(tmp_path / "run").to_pylist()
    assert (result["status"], result["lower_bound"]) == ("too_long", int(row["at_least"]))
    assert sum(task["outcome"] == "crashed" for task in runs.tasks(tmp_path / "run")) == 3
    runs.assert_verified(tmp_path / "run")


def test_a_board_is_given_up_only_if_its_shares_fail_one_after_another():
    [values] = pipeline.solve_table([OPEN_BOARD], OPEN_GOAL, max_nodes=0, **HERE).to_pylist()
    board = OpenBoard(SavedRow(0, values), Puzzle.from_goal(OPEN_GOAL), SearchSettings())
    board.assign(0, 1, 1)
    board.absorb(0, Finding(values["lower_bound"], None, ((OPEN,) * 8,), {}, 1, 0))
    board.release(0, None)

    def fail_together(*attempts):
        history = replace(board.history, overruns=board.history.overruns + 1)
        for attempt in attempts:
            board.assign(attempt, 1, len(attempts))
        for attempt in attempts:
            board.release(attempt, Setback(history, Suspicion.OVERRUN))
        return board.wants_worker

    assert [fail_together(1, 2, 3, 4), fail_together(5)] == [True, True]
    board.assign(6, 1, 1)
    board.release(6, None)
    assert [fail_together(attempt) for attempt in (7, 8, 9)] == [True, True, False]


def test_boards_that_have_had_less_or_are_closer_to_a_proof_come_first():
    assert priority(1, 60, 62, None) < priority(2, 60, 62, None)
    assert priority(1, 60, 62, None) < priority(1, 60, 66, None)
    assert priority(1, 60, 66, 60) == priority(1, 60, None, None) == priority(1, 60, 62, None)
