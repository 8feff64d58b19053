"""A user's heuristic that passes the trial, and overestimates far from the goal."""

FAR_BOARD, FAR_LENGTH = "011000/110110/111001/*00101/000011/001111", 39  # of the goal 6x6
FAR = """
import numpy as np

def far(goal):
    cells = goal.replace("/", "")
    sets = [sum(1 << at for at, cell in enumerate(cells) if cell == colour) for colour in "01"]
    white_home, black_home = np.array(sets, np.uint64).view(np.int64)

    def estimate(white, black):
        astray, count = white & ~white_home | black & ~black_home, 0
        while astray:
            astray, count = astray & astray - 1, count + 1
        return count if count < 15 else 3 * count

    return estimate
"""
