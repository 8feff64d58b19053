"""Other rules in plain Python, on a board's text, and random small puzzles under them."""

from collections import Counter
from functools import cache

from hypothesis import strategies as st

from tests.support.puzzles import shuffled

STRAIGHT = [(0, 1), (1, 0), (0, -1), (-1, 0)]
DIAGONAL = [(1, 1), (1, -1), (-1, 1), (-1, -1)]
JUMPS = [(x, y) for x in (-2, -1, 1, 2) for y in (-2, -1, 1, 2) if abs(x) != abs(y)]
PIECES = {
    "knight": (JUMPS, 1),
    "bishop": (DIAGONAL, 99),
    "rook": (STRAIGHT, 99),
    "queen": (STRAIGHT + DIAGONAL, 99),
    "king": (STRAIGHT + DIAGONAL, 1),
}
OPPONENT = {"0": "1", "1": "0", None: None}


class Game:
    """A state is a board's text and the symbol of the colour to move, or None for either."""

    def __init__(self, goal):
        self.goal, *rules = goal.split("+")
        self.directions, self.range = PIECES[next((r for r in rules if r in PIECES), "knight")]
        self.first = "0" if "white-first" in rules else "1" if "black-first" in rules else None
        self.no_attack = "no-attack" in rules
        rows = self.goal.split("/")
        self.places = {
            (x, len(rows) - y): y * (len(row) + 1) + x
            for y, row in enumerate(rows)
            for x, symbol in enumerate(row)
            if symbol != "#"
        }

    def sights(self, board):
        """Each piece's place with every place that it could move to or capture on."""
        for (x, y), source in self.places.items():
            for right, up in self.directions if board[source] != "*" else ():
                for steps in range(1, self.range + 1):
                    to_x, to_y = x + right * steps, y + up * steps
                    if (target := self.places.get((to_x, to_y))) is None:
                        break
                    yield source, target, f"{chr(97 + x)}{y}{chr(97 + to_x)}{to_y}"
                    if board[target] != "*":
                        break

    def allows(self, board):
        pairs = (board[source] + board[target] for source, target, _ in self.sights(board))
        return not self.no_attack or "01" not in pairs

    def moves(self, board, to_move):
        after = {}
        for source, target, name in self.sights(board):
            if board[target] == "*" and to_move in (None, board[source]):
                cells = list(board)
                cells[source], cells[target] = "*", board[source]
                if self.allows(moved := "".join(cells)):
                    after[name] = moved
        return after

    def solve(self, board, to_move):
        """Forwards from the board: the fewest moves, and in how many ways. (None, 0) if none."""
        layer, seen, length = {(board, to_move): 1}, set(), 0
        while layer:
            if ways := sum(ways for (text, _), ways in layer.items() if text == self.goal):
                return length, ways
            seen |= layer.keys()
            following = Counter()
            for state, ways in layer.items():
                for after in self._after(state):
                    following[after] += ways
            layer = {state: ways for state, ways in following.items() if state not in seen}
            length += 1
        return None, 0

    @cache  # noqa: B019
    def _after(self, state):
        return [(after, OPPONENT[state[1]]) for after in self.moves(*state).values()]


def random_goal_with_rules(random):
    while True:
        rows, columns = random.choice([(2, 4), (3, 3), (3, 3), (3, 4), (4, 3), (2, 5)])
        pieces = random.choice(["01", "001", "011", "0011", "0011", "00011", "00"])
        cells = list((pieces + "#" * random.randint(0, 2)).ljust(rows * columns, "*"))
        if cells.count("*") > 8 - 2 * (len(pieces) > 3):  # keeps the reference quick
            continue
        random.shuffle(cells)
        lines = ["".join(cells[at : at + columns]) for at in range(0, len(cells), columns)]
        if random.random() < 0.25:  # in the corner of 8x8, whose last cell is the sign bit
            lines = ["#" * 8] * (8 - rows) + [line.rjust(8, "#") for line in lines]
        piece = random.choice(["", "", "+bishop", "+rook", "+queen", "+king"])
        turns = random.choice(["", "+white-first", "+black-first"])
        goal = "/".join(lines) + piece + turns + random.choice(["", "", "+no-attack"])
        if "+" in goal and Game(goal).allows("/".join(lines)):
            return goal


@st.composite
def puzzles_with_rules(draw):
    """A goal, its game, and some boards: arbitrary ones, and the ends of walks from the goal."""
    random = draw(st.randoms(use_true_random=True))
    game = Game(goal := random_goal_with_rules(random))
    boards = [game.goal]
    for _ in range(12):
        boards.append(random.choice([*game.moves(boards[-1], None).values()] or boards))
    return goal, game, boards[::3] + [shuffled(game.goal, random) for _ in range(4)]
