"""How fast `attempt` searches with a model that costs nothing, and how well the recipe learns."""

import heapq
import json
import os
import re
import subprocess
import sys
import time
from collections import deque
from collections.abc import Callable, Iterator

import numpy as np
from numpy.typing import NDArray

from benchmarks.harness import HERE, Figure, Harness, require
from solver.analysis.sampling import random_boards
from solver.board.puzzle import Puzzle, members
from solver.guided.models import users_model
from solver.guided.search import astar
from solver.heuristics import load_estimate

Model = Callable[[NDArray[np.int8]], NDArray[np.float64]]

_BOARDS, _NODES, _BATCH = 10, 100_000, 100


def free(goal: str) -> Model:
    return lambda boards: np.zeros(len(boards))


def attempt_rate(_: Harness) -> Iterator[Figure]:
    puzzle = Puzzle.from_goal("6x6")
    starts = [(white, black) for white, black in random_boards(puzzle, 31, 0, _BOARDS).tolist()]
    model = users_model(load_estimate("benchmarks.attempts:free"), puzzle)
    deque(astar(puzzle, starts[0], model, 1000, _BATCH, 1.0))  # compiles
    ours = plain = 0.0
    for start in starts:
        began = time.process_time()
        steps = sum(1 for _ in astar(puzzle, start, model, _NODES, _BATCH, 1.0))
        between = time.process_time()
        expanded = _plain_astar(puzzle, start, free(puzzle.goal))
        ours, plain = ours + between - began, plain + time.process_time() - between
        require(expanded >= _NODES and steps >= _NODES // _BATCH, "a search ended early")
    yield Figure(
        f"`attempt` with a free model, {_BOARDS} boards of 6x6, {_NODES:,} nodes each",
        f"{_BOARDS * _NODES / ours:,.0f} nodes a second",
        f"Python with heapq: {_BOARDS * _NODES / plain:,.0f}",
        f"{plain / ours:.1f}",
    )


def learned_model(harness: Harness) -> Iterator[Figure]:
    """The commands of docs/attempts.md, on the boards of another seed."""
    (harness.scratch / "recipes").symlink_to(HERE.parent / "recipes")
    page = (HERE.parent / "docs" / "attempts.md").read_text()
    script = re.findall(r"```sh\n(.*?)knightshift report", page, re.DOTALL)[0].rstrip() + " --json"
    script = script.replace("knightshift dataset", "knightshift dataset --seed 31")
    path = {"PATH": f"{os.path.dirname(sys.executable)}:{os.environ['PATH']}"}
    began = time.perf_counter()
    printed = subprocess.check_output(
        ["bash", "-ec", script], cwd=harness.scratch, env=os.environ | path, text=True
    )
    seconds = time.perf_counter() - began
    groups = json.loads(printed[printed.index("\n{") :])["statistics"]["by_group"]
    net, baseline = (groups[name]["all"] for name in ("recipes.net:distance", "misplaced"))
    rates = "{solve_rate[value]:.1%} solved, {optimal_rate[value]:.1%} optimally"
    yield Figure(
        f"The recipe's network on {net['boards']} test boards; {seconds:.0f} s in all",
        rates.format(**net),
        f"misplaced: {rates.format(**baseline)}",
    )


def _plain_astar(puzzle: Puzzle, start: tuple[int, int], model: Model) -> int:
    """The same search as one would write it in Python, with boards as bytes. Gives its nodes."""

    def cells(board: tuple[int, int]) -> bytes:
        return bytes("01*".index(cell) for cell in puzzle.format(*board).replace("/", ""))

    jumps = {at: [b for a, b in puzzle.paths if a == at] for at in members(puzzle.squares)}
    goal, heap, expanded = cells(puzzle.goal_board), [(0.0, 0, cells(start))], 0
    depths, parents = {cells(start): 0}, {}
    while heap and heap[0][2] != goal and expanded < _NODES:
        new = []
        for _, depth, board in [heapq.heappop(heap) for _ in range(min(_BATCH, len(heap)))]:
            expanded, empty = expanded + 1, board.index(2)
            for source in jumps[empty]:
                moved = bytearray(board)
                moved[empty], moved[source] = moved[source], 2
                if depths.get(child := bytes(moved), depth + 2) > depth + 1:
                    depths[child], parents[child] = depth + 1, board
                    new.append(child)
        grids = np.frombuffer(b"".join(new), np.int8).reshape(-1, puzzle.rows, puzzle.columns)
        for child, estimate in zip(new, model(grids).tolist(), strict=True):
            heapq.heappush(heap, (depths[child] + estimate, depths[child], child))
    return expanded
