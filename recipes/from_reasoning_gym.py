"""Turns reasoning-gym's knight_swap tasks into rows for `knightshift solve` and `grade`.

    python recipes/from_reasoning_gym.py < entries.jsonl > tasks.jsonl

Each line is one of its entries, with any keys of your own, such as a model's reply.
"""

import json
import sys

SYMBOLS = {"w": "0", "B": "1", None: "*"}
TURNS = {"w": "+white-first", "B": "+black-first"}


def board_and_goal(metadata):
    """The grid starts at A1, even where that is a hole, so that squares keep their names."""
    squares = {
        (int(name[1:]), ord(name[0]) - ord("A")): SYMBOLS[piece]
        for name, piece in metadata["pieces"].items()
    }
    height, last_column = map(max, zip(*squares, strict=True))
    board = "/".join(
        "".join(squares.get((row, column), "#") for column in range(last_column + 1))
        for row in range(height, 0, -1)
    )
    swapped = board.translate(str.maketrans("01", "10"))
    return {"board": board, "goal": swapped + TURNS[metadata["start_turn"]]}


if __name__ == "__main__":
    for line in filter(str.strip, sys.stdin):
        entry = json.loads(line)
        print(json.dumps(board_and_goal(entry.pop("metadata")) | entry))
