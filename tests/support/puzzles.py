"""Plain Python references for the solver, and random small puzzles to compare them on."""

import csv
from functools import cache
from pathlib import Path

import numpy as np
from hypothesis import strategies as st

from solver.board.puzzle import Puzzle

REFERENCE = Path(__file__).parents[1] / "reference"
CORRIDOR = "11###11#/#11##1#1/1111#111/1#######/1####1##/######*#/#1##11##/###1###0"
OPEN_CORRIDOR = "**###**#/#**##*#*/****#***/*#######/*####*##/######0#/#*##*1##/###1###1"


def reference(name):
    with (REFERENCE / f"{name}.csv").open(newline="") as file:
        return list(csv.DictReader(file))


def boards_of(puzzle, texts):
    return np.array([puzzle.parse(text) for text in texts], np.int64).reshape(-1, 2)


@cache
def _jumps(shape):
    rows = shape.split("/")
    places = {
        (row * (len(rows[0]) + 1) + column): (column, len(rows) - row)
        for row, line in enumerate(rows)
        for column, symbol in enumerate(line)
        if symbol != "#"
    }
    return [
        (source, target, f"{chr(97 + x)}{y}{chr(97 + to_x)}{to_y}")
        for source, (x, y) in places.items()
        for target, (to_x, to_y) in places.items()
        if abs((x - to_x) * (y - to_y)) == 2
    ]


def successors(board):
    """Each legal move's name, and the board after it."""
    after = {}
    for source, target, name in _jumps(board.replace("0", "*").replace("1", "*")):
        if board[target] == "*" and board[source] != "*":
            cells = list(board)
            cells[source], cells[target] = "*", board[source]
            after[name] = "".join(cells)
    return after


def play(board, moves):
    for move in moves:
        board = successors(board)[move]
    return board


@cache
def breadth_first(goal):
    """Each solvable board's length and number of optimal solutions."""
    known, layer, length = {goal: (0, 1)}, {goal: 1}, 0
    while layer:
        length, following = length + 1, {}
        for board, ways in layer.items():
            for after in successors(board).values():
                if after not in known:
                    following[after] = following.get(after, 0) + ways
        known |= {board: (length, ways) for board, ways in following.items()}
        layer = following
    return known


def shuffled(goal, random):
    pieces = [symbol for symbol in goal if symbol in "01*"]
    random.shuffle(pieces)
    return "".join(pieces.pop() if symbol in "01*" else symbol for symbol in goal)


def random_goal(random, squares, empties):
    """Mostly connected by jumps, on any grid; the last cell of an 8x8 grid is a favourite."""
    rows, columns = random.choice([(3, 4), (4, 4), (4, 5), (5, 5), (3, 8), (2, 12), (8, 8)])
    grid = [(row, column) for row in range(rows) for column in range(columns)]
    chosen = [grid[-1]]
    while len(chosen) < min(squares, len(grid)):
        free = [cell for cell in grid if cell not in chosen]
        near = [
            (row, column)
            for row, column in free
            for y, x in chosen
            if abs((row - y) * (column - x)) == 2
            for _ in range(20)
        ]
        near += [cell for cell in set(near) if near.count(cell) > 20 for _ in range(200)]
        chosen.append(random.choice(sorted(near) + free[:2]))
    random.shuffle(chosen)
    symbols = {cell: random.choice("01") for cell in chosen} | dict.fromkeys(chosen[:empties], "*")
    return "/".join(
        "".join(symbols.get((row, column), "#") for column in range(columns)) for row in range(rows)
    )


@st.composite
def small_puzzles(draw, empties=(1, 1, 1, 2, 3, 5)):
    """A puzzle, and some of its boards: solvable ones and arbitrary ones."""
    random = draw(st.randoms(use_true_random=True))
    empty_squares = draw(st.sampled_from(empties))
    goal = random_goal(random, random.randint(5, 12 if empty_squares == 1 else 9), empty_squares)
    solvable = list(breadth_first(goal))
    texts = [solvable[-1], *random.choices(solvable, k=6)]
    return Puzzle.from_goal(goal), texts + [shuffled(goal, random) for _ in range(4)]
