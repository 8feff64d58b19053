"""Checks that solutions of knight-swapping puzzles are shortest: python check.py FILE...

A folder stands for every .json file in it. This needs Python 3.11 or later and nothing else. The
exit code is 0 only if every file is right.

A board is rows of 0 (a white knight), 1 (a black one), * (empty) and # (no square), with / between
them. The bottom left square is a1. A move takes any knight to an empty square by a knight's jump.

A certificate gives a board, a goal, moves from one to the other, their number, and a proof that no
solution is shorter. The moves are replayed. In place of the moves and their number it may give just
a lower bound: a number that no solution is shorter than.

The proof is by contradiction. If there are shorter solutions, take the shortest ones, and of those
the first in alphabetical order: call it the *counterexample*. The proof divides what that might be
into cases, and shows each case to be impossible.

Its arguments are about *counts*: how often the counterexample makes each jump with each colour. The
count of "0a1b3" is how often a white knight goes from a1 to b3.
"""

import glob
import json
import os
import re
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

MAX_BYTES = 32 * 2**20
MAX_VALUES = 3_000_000  # in the JSON; each takes time and memory to read
MAX_CELLS = 64
MAX_LENGTH = 10_000
MAX_DIGITS = 18
MAX_DEPTH = 1000  # of cases within cases

WEIGHT = re.compile(f"[0-9]{{1,{MAX_DIGITS}}}")
EMPTY, COLOURS = "*", ("0", "1")
Board = dict[str, str]  # what each square holds
Claim = list[str] | int  # moves that are said to be the fewest, or a lower bound


class Refused(Exception):
    """The certificate is malformed, or does not prove its claim."""


def require(condition: object, message: str) -> None:
    if not condition:
        raise Refused(message)


def quoted(text: str) -> str:
    """Text from the file, made short and safe to print."""
    return ascii(text[:80])


# The puzzle


class Jump(NamedTuple):
    colour: str
    source: str
    target: str


def read_board(text: str) -> Board:
    require(
        len(text) < 2 * MAX_CELLS and re.fullmatch(r"[01*#]+(/[01*#]+)*", text),
        f"{quoted(text)} is not a board of 0, 1, * and #; no other pieces or rules are covered",
    )
    rows = text.split("/")
    width = len(rows[0])
    require(all(len(row) == width for row in rows), f"the rows of {text} differ in length")
    require(width <= 26 and width * len(rows) <= MAX_CELLS, f"{text} is too large")
    return {
        f"{chr(ord('a') + file)}{len(rows) - number}": content
        for number, row in enumerate(rows)
        for file, content in enumerate(row)
        if content != "#"
    }


def is_knights_jump(source: str, target: str) -> bool:
    files, ranks = ord(source[0]) - ord(target[0]), int(source[1:]) - int(target[1:])
    return abs(files * ranks) == 2


class Graph:
    """The jumps between some squares, by name ("0a1b3"), by source and by target."""

    def __init__(self, squares: Board) -> None:
        pairs = [(a, b) for a in squares for b in squares if is_knights_jump(a, b)]
        jumps = sorted((Jump(colour, *pair) for colour in COLOURS for pair in pairs), key="".join)
        self.jumps = {"".join(jump): jump for jump in jumps}
        self.leaving = {at: [jump for jump in jumps if jump.source == at] for at in squares}
        self.entering = {at: [jump for jump in jumps if jump.target == at] for at in squares}


def after(board: Board, colour: str, source: str, target: str) -> Board | None:
    """The board after a jump, if that is legal."""
    is_legal = board[source] == colour and board[target] == EMPTY
    return board | {source: EMPTY, target: colour} if is_legal else None


def play(graph: Graph, board: Board, moves: list[str]) -> Board:
    for number, move in enumerate(moves, 1):
        named = [graph.jumps.get(colour + move) for colour in COLOURS]
        boards = [new for jump in named if jump and (new := after(board, *jump))]
        require(boards, f"move {number}, {quoted(move)}, is not legal")
        board = boards[0]
    return board


# What is known of the counterexample


class Inequality(NamedTuple):
    """The sum of each jump's count times its coefficient is at least `least`."""

    coefficients: dict[Jump, int]
    least: int

    def without(self, made: Iterable[Jump]) -> "Inequality":
        """What it says of the other moves, once these are no longer counted."""
        taken = sum(self.coefficients.get(jump, 0) for jump in made)
        return Inequality(self.coefficients, self.least - taken)


def inequality(plus: Iterable[Jump], minus: Iterable[Jump], least: int) -> Inequality:
    """No jump may be both in `plus` and in `minus`."""
    return Inequality(dict.fromkeys(plus, 1) | dict.fromkeys(minus, -1), least)


class Assumption(NamedTuple):
    inequality: Inequality
    shown: frozenset[tuple[str, str]]  # what `shown_by` gives for every one of its jumps


def shown_by(jump: Jump) -> frozenset[tuple[str, str]]:
    """Both squares of a jump are empty at one time, and hold its colour at another."""
    return frozenset((at, content) for at in jump[1:] for content in (EMPTY, jump.colour))


@dataclass(frozen=True)
class Case:
    """The counterexample begins with `first_moves`, which lead to `board`, and ends with
    `last_moves`, which lead from `goal`. Counts are of the moves between those. There are at most
    `moves_left` of them, each is a `possible` jump, and they meet the `assumptions`.
    """

    graph: Graph
    board: Board
    goal: Board
    moves_left: int
    possible: frozenset[Jump]  # the other jumps are *closed*: their counts are 0
    first_moves: tuple[str, ...] = ()
    last_moves: tuple[str, ...] = ()
    assumptions: tuple[Assumption, ...] = ()
    history: tuple[tuple["Case", Jump], ...] = ()  # each of those moves, and the case before it

    @cached_property
    def has_one_empty(self) -> bool:
        return list(self.board.values()).count(EMPTY) == 1

    @cached_property
    def held(self) -> dict[str, set[str]]:
        """What each square is sure to hold at some time, from `board` to `goal`."""
        held = {at: {self.board[at], self.goal[at]} for at in self.board}
        for assumption in self.assumptions:
            if assumption.inequality.least > 0:  # so one of its jumps is made
                for at, content in assumption.shown:
                    held[at].add(content)
        return held


def knights_on_dark_squares(board: Board) -> int:
    return sum((ord(at[0]) + int(at[1:])) % 2 for at in board if board[at] != EMPTY)


def first_case(board_text: str, goal_text: str, claim: Claim) -> Case:
    """Each move changes the number of knights on dark squares by one. So the board and the goal
    tell whether all solutions are even in length or all are odd."""
    board, goal = read_board(board_text), read_board(goal_text)
    require(board.keys() == goal.keys(), "the board and the goal have different squares")
    graph = Graph(board)
    if isinstance(claim, list):
        require(play(graph, board, claim) == goal, "the moves do not reach the goal")
    most = (len(claim) if isinstance(claim, list) else claim) - 1
    change = knights_on_dark_squares(board) - knights_on_dark_squares(goal)
    moves_left = most if most % 2 == change % 2 else most - 1
    return Case(graph, board, goal, moves_left, frozenset(graph.jumps.values()))


# Facts: inequalities that the counterexample's counts meet


def fact(case: Case, name: str) -> Inequality:
    """The inequality of a name such as "spur 0a1b3". With "@2" after it, it is that of the case in
    which just 2 moves were known, since what held there still holds."""
    jumps = case.graph.jumps
    name, _, known = name.partition(" @")
    if known:
        since = case.history[index(known, len(case.history)) :]
        return fact(since[0][0], name).without(jump for _, jump in since)
    match name.split(" "):
        case ["length"]:
            return inequality([], case.possible, -case.moves_left)
        case ["assumption", number]:
            return case.assumptions[index(number, len(case.assumptions))].inequality
        case ["flow", colour, square] if colour in COLOURS and square in case.board:
            return flow(case, colour, square)
        case ["flows", colour, *weights] if colour in COLOURS and len(weights) == len(case.board):
            return flows(case, colour, weights)
        case ["island", *squares] if all(at in case.board for at in squares):
            return island(case, set(squares))
        case ["goal-island", *squares] if all(at in case.board for at in squares):
            return goal_island(case, set(squares))
        case ["spur", jump] if jump in jumps:
            return spur(case, *jumps[jump])
        case ["onward", move] if "0" + move in jumps:
            return onward(case, *jumps["0" + move][1:])
    raise Refused(f"{quoted(name)} names no fact")


def index(text: str, size: int) -> int:
    require(
        re.fullmatch("[0-9]{1,4}", text) and int(text) < size, f"{quoted(text)} is out of range"
    )
    return int(text)


def flow(case: Case, colour: str, square: str) -> Inequality:
    """A colour's departures from a square, less its arrivals, are what the square loses of it."""
    departures = [jump for jump in case.graph.leaving[square] if jump.colour == colour]
    arrivals = [jump for jump in case.graph.entering[square] if jump.colour == colour]
    lost = (case.board[square] == colour) - (case.goal[square] == colour)
    return inequality(departures, arrivals, lost)


def flows(case: Case, colour: str, weights: list[str]) -> Inequality:
    """A colour's flows added up, with a weight for each square in the order of the board's text.
    A jump is a departure from its source and an arrival at its target."""
    require(all(map(WEIGHT.fullmatch, weights)), "a weight is not a whole number of 0 or more")
    weight = dict(zip(case.board, map(int, weights), strict=True))
    jumps = [jump for jump in case.possible if jump.colour == colour]
    lost = sum(
        weight[at] * ((case.board[at] == colour) - (case.goal[at] == colour)) for at in weight
    )
    return Inequality({jump: weight[jump.source] - weight[jump.target] for jump in jumps}, lost)


def island(case: Case, squares: set[str]) -> Inequality:
    """Take squares that are all occupied, of which one must change. The first move to touch them
    cannot land on one, so it takes one of the knights that are there now to a square outside."""
    require(all(case.board[at] != EMPTY for at in squares), "an island has an empty square")
    require(any(len(case.held[at]) > 1 for at in squares), "an island need not change")
    jumps = [jump for at in squares for jump in case.graph.leaving[at]]
    exits = [j for j in jumps if j.colour == case.board[j.source] and j.target not in squares]
    return inequality(exits, [], 1)


def goal_island(case: Case, squares: set[str]) -> Inequality:
    """The same backwards, for squares that are all occupied in the goal. The last move to touch
    them cannot leave one, so it brings a knight from outside to a square that wants its colour."""
    require(all(case.goal[at] != EMPTY for at in squares), "an island has an empty square")
    require(any(len(case.held[at]) > 1 for at in squares), "an island need not change")
    jumps = [jump for at in squares for jump in case.graph.entering[at]]
    entries = [j for j in jumps if j.colour == case.goal[j.target] and j.source not in squares]
    return inequality(entries, [], 1)


def spur(case: Case, colour: str, square: str, neighbour: str) -> Inequality:
    """Take a square that holds `colour`, and later the other colour. At some time the one leaves
    it and the other is next to arrive; with one empty square, by the very next move. The two moves
    cannot both use `neighbour`, since the first would leave the wrong colour there."""
    other = "1" if colour == "0" else "0"
    require(case.has_one_empty, "a spur needs a board with one empty square")
    require(
        case.held[square] >= {colour, other}
        and (case.board[square] == colour or case.goal[square] == other),
        f"{square} need not hold {colour} and later {other}",
    )
    out = [j for j in case.graph.leaving[square] if j.colour == colour and j.target != neighbour]
    back = [j for j in case.graph.entering[square] if j.colour == other and j.source != neighbour]
    return inequality(out + back, [], 1)


def onward(case: Case, square: str, neighbour: str) -> Inequality:
    """With one empty square, each move from `square` to `neighbour` is followed by a move to
    `square`. That is not from `neighbour`, as a shortest solution undoes no move at once. Only the
    last move has none after it, and it leaves the goal's empty square."""
    require(case.has_one_empty, "onward needs a board with one empty square")
    out = [jump for jump in case.graph.leaving[square] if jump.target == neighbour]
    back = [jump for jump in case.graph.entering[square] if jump.source != neighbour]
    return inequality(back, out, -1 if case.goal[square] == EMPTY else 0)


# Steps: each replaces a case by the cases, if any, in which the counterexample could still be


def take_step(case: Case, step: object) -> Iterator[Case]:
    match step:
        case ["refute", dict(weights)]:
            least = add_up(case, weights).least
            require(least > 0, f"the sum is no contradiction, as its right side is {least}")
        case ["close", dict(weights)]:
            yield close(case, weights)
        case ["split", str(names), most] if type(most) is int:
            yield from split(case, names, most)
        case ["move", "first" | "last" as end]:
            yield from move(case, end)
        case ["shortcut", "first" | "last" as end, str(moves)]:
            shortcut(case, end, moves.split(maxsplit=MAX_LENGTH))
        case _:
            raise Refused("it is not a step of a known form")


def add_up(case: Case, weights: dict[str, Any]) -> Inequality:
    """A weighted sum of facts is a fact. No jump that can be made may have a positive coefficient
    in it, so its left side is at most 0. If its right side is above 0, the case is impossible."""
    coefficients, least = dict.fromkeys(case.possible, 0), 0
    for name, weight in weights.items():
        term = fact(case, name)
        require(type(weight) is int and weight >= 0, "a weight is not a whole number of 0 or more")
        least += weight * term.least
        for jump, coefficient in term.coefficients.items():
            if jump in coefficients:
                coefficients[jump] += weight * coefficient
    if positive := [pair for pair in coefficients.items() if pair[1] > 0]:
        jump, coefficient = min(positive)
        raise Refused(f"{''.join(jump)} has the positive coefficient {coefficient} in the sum")
    return Inequality(coefficients, least)


def close(case: Case, weights: dict[str, Any]) -> Case:
    """If a jump is made, the left side of such a sum is at most that jump's coefficient. So a jump
    whose coefficient is below the right side is not made."""
    coefficients, least = add_up(case, weights)
    unmade = {jump for jump, coefficient in coefficients.items() if coefficient < least}
    return replace(case, possible=case.possible - unmade)


def split(case: Case, names: str, most: int) -> Iterator[Case]:
    """Some jumps are made at most `most` times in all, or else at least once more than that."""
    require(all(name in case.graph.jumps for name in names.split(" ")), "a jump does not exist")
    jumps = {case.graph.jumps[name] for name in names.split(" ")}
    require(most >= 0, "a count cannot be below 0")
    few = Assumption(inequality([], jumps, -most), frozenset())
    many = Assumption(
        inequality(jumps, [], most + 1), frozenset.intersection(*map(shown_by, jumps))
    )
    if most == 0:
        yield replace(case, possible=case.possible - jumps)
    else:
        yield replace(case, assumptions=(*case.assumptions, few))
    yield replace(case, assumptions=(*case.assumptions, many))


def move(case: Case, end: str) -> Iterator[Case]:
    """Unless `board` is `goal`, there is a first and a last move between them. This gives one case
    for each jump that the one at `end` could be, in the order of their names."""
    require(case.board != case.goal, "the goal is reached, so there need be no other move")
    # The first move enters an empty square of the board; the last leaves one of the goal.
    graph = case.graph
    there, near = (case.board, graph.entering) if end == "first" else (case.goal, graph.leaving)
    for jump in sorted((j for at in there if there[at] == EMPTY for j in near[at]), key="".join):
        colour, source, target = jump
        if jump not in case.possible:
            continue
        if end == "first" and (board := after(case.board, colour, source, target)):
            known = replace(case, board=board, first_moves=(*case.first_moves, source + target))
        elif end == "last" and (goal := after(case.goal, colour, target, source)):
            known = replace(case, goal=goal, last_moves=(source + target, *case.last_moves))
        else:
            continue
        yield replace(
            known,
            moves_left=case.moves_left - 1,
            assumptions=tuple(
                Assumption(a.without([jump]), shown) for a, shown in case.assumptions
            ),
            history=(*case.history, (case, jump)),
        )


def shortcut(case: Case, end: str, moves: list[str]) -> None:
    """The counterexample does not begin (or end) as here if other moves do the same, and are fewer,
    or as many and earlier in the alphabet. With those it would be shorter, or come earlier."""
    known = list(case.first_moves if end == "first" else case.last_moves)
    require((len(moves), moves) < (len(known), known), "the shortcut is no better")
    whole = case.history[0][0]
    start, finish = (whole.board, case.board) if end == "first" else (case.goal, whole.goal)
    require(play(case.graph, start, moves) == finish, "the shortcut leads to another board")


def check_proof(first: Case, steps: list[object]) -> None:
    """The steps are in depth-first order: each is about the first case that is still open."""
    pending, taken = [iter([first])], 0
    while pending:
        try:
            case = next(pending[-1], None)  # a step is checked when its cases are asked for
        except Refused as refusal:
            raise Refused(f"step {taken} fails: {refusal}") from None
        if case is None:
            pending.pop()
            continue
        require(taken < len(steps), f"the proof ends after step {taken} with a case still open")
        require(len(pending) <= MAX_DEPTH, f"step {taken + 1} is over {MAX_DEPTH} cases deep")
        pending.append(take_step(case, steps[taken]))
        taken += 1
    require(taken == len(steps), f"step {taken + 1} has no case to be about")


# The file


def read_integer(digits: str) -> int:
    require(len(digits.lstrip("-")) <= MAX_DIGITS, f"a number has over {MAX_DIGITS} digits")
    return int(digits)


def read_object(pairs: list[tuple[str, object]]) -> dict[str, object]:
    """With a key given twice, another program might read another claim than the one checked."""
    require(len(dict(pairs)) == len(pairs), "an object has a key twice")
    return dict(pairs)


def read_claim(certificate: Any) -> Claim:
    kinds = {k: type(v) for k, v in certificate.items()} if type(certificate) is dict else {}
    if kinds == {"board": str, "goal": str, "lower_bound": int, "proof": list}:
        return int(certificate["lower_bound"])
    require(
        kinds == {"board": str, "goal": str, "length": int, "moves": str, "proof": list},
        "it is not an object of just board and goal (texts), proof (a list), "
        "and either moves (a text) and length, or lower_bound",
    )
    length, moves = certificate["length"], str(certificate["moves"]).split(maxsplit=MAX_LENGTH)
    require(len(moves) <= MAX_LENGTH, f"there are over {MAX_LENGTH} moves")
    require(length == len(moves), f"the length is {length}, but there are {len(moves)} moves")
    return moves


def check(data: bytes) -> tuple[str, str, Claim]:
    """A certificate's board, goal and claim, if it proves that. Else raises Refused."""
    require(len(data) <= MAX_BYTES, f"it is larger than {MAX_BYTES} bytes")
    require(sum(map(data.count, b",[{")) <= MAX_VALUES, f"it has over {MAX_VALUES} values")
    try:
        certificate = json.loads(data, parse_int=read_integer, object_pairs_hook=read_object)
    except (ValueError, RecursionError, MemoryError) as error:
        raise Refused(f"it cannot be read as JSON: {error}") from None
    claim, board, goal = read_claim(certificate), certificate["board"], certificate["goal"]
    check_proof(first_case(board, goal, claim), certificate["proof"])
    return board, goal, claim


def files_at(path: str) -> list[str]:
    """A folder with no certificate stands for itself, and so is refused."""
    names = glob.glob("*.json", root_dir=path) if os.path.isdir(path) else []
    names.sort(key=lambda name: (len(name), name))  # row-9 before row-10
    return [os.path.join(path, name) for name in names] or [path]


def main(arguments: list[str]) -> int:
    if not arguments:
        print("usage: python check.py FILE_OR_FOLDER...", file=sys.stderr)
    paths, checked = [path for each in arguments for path in files_at(each)], 0
    for path in paths:
        name = path if path.isascii() and path.isprintable() else ascii(path)
        try:
            require(not os.path.isdir(path), "it is a folder, and gave no .json file")
            with open(path, "rb") as file:
                board, goal, claim = check(file.read(MAX_BYTES + 1))
        except (Refused, OSError) as reason:
            print(f"{name}: REFUSED: {reason}", file=sys.stderr)
        else:
            fewest = len(claim) if isinstance(claim, list) else f"at least {claim}"
            print(f"{name}: from {board} to {goal} the fewest moves are {fewest}", flush=True)
            checked += 1
    return 0 if paths and checked == len(paths) else 1


if __name__ == "__main__":
    try:
        sys.exit(main(sys.argv[1:]))
    except BrokenPipeError:  # as after `| head`; the other files are not checked
        os._exit(1)
