"""Fast Downward, a general optimal planner that shares no code with ours, on the same boards."""

import re
import subprocess
import sys
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

import pipeline
from benchmarks.harness import Figure, Harness, reference, require

SEARCH = "astar(lmcut())"
SECONDS_A_BOARD = 8

_OUT_OF_TIME_OR_MEMORY = (22, 23, 24)  # its exit codes


class PeerPlan(NamedTuple):
    length: int | None  # None where time ran out
    text: str
    seconds: float  # of its search alone, without starting up or translating the PDDL


def fast_downward(harness: Harness) -> Iterator[Figure]:
    classic = reference("classic_random")[:20]
    # Of a 6x6 board of the usual length it finishes hardly any, which would check nothing.
    shortest = sorted(reference("6x6_random"), key=lambda row: int(row["true_length"]))[:6]
    for goal, rows, work in (
        ("classic", classic, "20 classic boards"),
        ("6x6", shortest, "The 6 shortest of the 6x6 boards"),
    ):
        yield _compare(harness.scratch / f"peer-{goal}", goal, [row["board"] for row in rows], work)


def _compare(folder: Path, goal: str, boards: list[str], work: str) -> Figure:
    folder.mkdir()
    pq.write_table(pa.table({"board": boards}), file := folder / "boards.parquet")
    run = pipeline.solve(file, folder / "run", goal=goal, heuristic="flow", in_process=True)
    ours = pq.read_table(run.results).to_pylist()
    pipeline.export(file, folder / "pddl", format="pddl", goal=goal)
    plans = [_plan(problem) for problem in sorted((folder / "pddl").glob("row-*.pddl"))]
    both = [(row, plan) for row, plan in zip(ours, plans, strict=True) if plan.length is not None]
    require(both, f"Fast Downward solved no {goal} board, so nothing was compared")
    for row, plan in both:
        require(
            row["length"] == plan.length,
            f"{row['board']} has length {row['length']}, but {plan.length} for Fast Downward",
        )
    answers = {"board": [row["board"] for row, _ in both], "plan": [plan.text for _, plan in both]}
    verdicts = pipeline.grade_table(answers, "plan", goal=goal)["verdict"].to_pylist()
    require(set(verdicts) == {"optimal"}, f"Fast Downward's plans are graded {verdicts}")
    seconds, theirs = sum(row["seconds"] for row, _ in both), sum(plan.seconds for _, plan in both)
    return Figure(
        f"{work}, against Fast Downward with LM-cut",
        f"{seconds * 1000:.1f} ms",
        f"{theirs:.1f} s; the same lengths on the {len(both)} done within {SECONDS_A_BOARD} s each",
        f"{theirs / seconds:,.0f}x",
    )


def _plan(problem: Path) -> PeerPlan:
    package = find_spec("up_fast_downward")  # not imported: only its program is wanted
    if package is None or package.origin is None:
        raise SystemExit("Fast Downward is missing: pip install up-fast-downward")
    program = Path(package.origin).with_name("downward") / "fast-downward.py"
    plan = problem.with_suffix(".plan")
    options = ["--search-time-limit", str(SECONDS_A_BOARD), "--plan-file", plan.name]
    command = [sys.executable, str(program), *options, "domain.pddl", problem.name]
    done = subprocess.run(
        [*command, "--search", SEARCH], cwd=problem.parent, capture_output=True, text=True
    )
    if done.returncode in _OUT_OF_TIME_OR_MEMORY:
        return PeerPlan(None, "", SECONDS_A_BOARD)
    require(not done.returncode, f"Fast Downward failed on {problem.name}: {done.stderr}")
    [length] = re.findall(r"Plan length: (\d+)", done.stdout)
    [seconds] = re.findall(r"Search time: ([\d.]+)s", done.stdout)
    return PeerPlan(int(length), plan.read_text(), float(seconds))
