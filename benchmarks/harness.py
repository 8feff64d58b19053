"""What every benchmark shares: the C baseline, timed commands, and the table of results."""

import csv
import json
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import psutil

from solver.board.puzzle import Puzzle

HERE = Path(__file__).parent
CLASSIC = Puzzle.from_goal("classic")


class Figure(NamedTuple):
    work: str
    measured: str
    baseline: str = ""
    ratio: str = ""


class BaselineRun(NamedTuple):
    lengths: list[int]  # -1 where time ran out
    nodes: int
    seconds: float


class CommandRun(NamedTuple):
    output: str
    seconds: float
    driver_megabytes: float
    largest_megabytes: float  # of any process

    def summary(self) -> Any:
        return json.loads(self.output)


def reference(name: str) -> list[dict[str, str]]:
    with (HERE.parent / "tests" / "reference" / f"{name}.csv").open(newline="") as file:
        return list(csv.DictReader(file))


def reference_boards(goal: str) -> list[str]:
    return [row["board"] for row in reference(f"{goal}_random")]


def require(condition: object, fault: str) -> None:
    """A fast wrong answer is no result."""
    if not condition:
        raise SystemExit(f"benchmark failed: {fault}")


def print_row(cells: Iterable[str]) -> None:
    print("| " + " | ".join(cells) + " |", flush=True)


class Harness:
    def __init__(self, scratch: Path) -> None:
        self.scratch = scratch

    @cached_property
    def _baseline_program(self) -> Path:
        program = self.scratch / "baseline"
        compiler = os.environ.get("CC", "cc")
        flags = ["-O3", "-march=native"]
        subprocess.run([compiler, *flags, HERE / "baseline.c", "-o", program], check=True)
        return program

    def baseline(
        self, heuristic: str, puzzle: Puzzle, boards: Sequence[str], timeout: float = 1e9
    ) -> BaselineRun:
        command = [str(self._baseline_program), heuristic, puzzle.goal, str(timeout)]
        output = subprocess.check_output(command, input="\n".join(boards), text=True)
        lengths, nodes, seconds = zip(*map(str.split, output.splitlines()), strict=True)
        return BaselineRun(list(map(int, lengths)), sum(map(int, nodes)), sum(map(float, seconds)))

    @cached_property
    def classic_baseline(self) -> BaselineRun:
        return self.baseline("flow", CLASSIC, reference_boards("classic"))

    def knightshift(self, *arguments: object) -> CommandRun:
        """Runs the command as a user would, and samples its processes' resident memory."""
        driver = largest = 0
        with (self.scratch / "out").open("w+") as output, (self.scratch / "err").open("w+") as log:
            began = time.perf_counter()
            command = [sys.executable, "-m", "pipeline", *map(str, arguments)]
            process = psutil.Popen(command, stdout=output, stderr=log)
            while process.poll() is None:
                with suppress(psutil.Error):
                    driver = max(driver, process.memory_info().rss)
                    family = process.children(recursive=True)
                    largest = max(largest, driver, *(each.memory_info().rss for each in family))
                    process.wait(0.2)
            seconds = time.perf_counter() - began
        require(not process.returncode, f"{command}: {(self.scratch / 'err').read_text()}")
        return CommandRun((self.scratch / "out").read_text(), seconds, driver / 1e6, largest / 1e6)

    def random_input(self, count: int) -> Path:
        folder = self.scratch / f"boards-{count}"
        self.knightshift("generate", "-n", count, "--seed", 1, "-o", folder)
        return folder

    def solve(self, boards: Path, *options: object) -> CommandRun:
        output = self.scratch / "run"
        shutil.rmtree(output, ignore_errors=True)
        run = self.knightshift("solve", boards, "-o", output, "--json", *options)
        require(run.summary()["statuses"]["solved"] == run.summary()["rows"], "unsolved boards")
        return run
