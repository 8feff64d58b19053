"""Boards and solutions as SVG, with no script and no font for the pieces.

Pieces stand on squares, and text is a middle grey, so that a picture suits light and dark pages.
"""

from collections.abc import Iterator, Sequence
from itertools import product
from string import ascii_lowercase
from typing import NamedTuple
from xml.sax.saxutils import escape

from solver.board.playing import ends_of_moves
from solver.board.puzzle import Puzzle


class Shape(NamedTuple):
    """Two paths, within a square of side 100."""

    outline: str
    detail: str


_BASE = "M23 86V79Q23 76 27 76H73Q77 76 77 79V86Z"
SHAPES = {
    "knight": Shape(
        "M25 86V79Q25 76 29 76C29 63 43 58 47 45C41 50 35 50 31 55Q26 61 20 57Q13 53 17 46"
        "C22 38 27 33 30 26Q33 22 38 20L38 11L48 19C71 20 79 45 75 76Q79 76 79 79V86Z",
        "M29 76H75M36 32L37 31",
    ),
    "bishop": Shape(
        f"{_BASE}M33 76Q41 70 40 62C25 52 33 35 50 22C67 35 75 52 60 62Q59 70 67 76Z"
        "M50 22a5.5 5.5 0 1 1 .1 0Z",
        "M34 76H66M42 62H58M57 35L49 47",
    ),
    "rook": Shape(
        f"{_BASE}M31 76L36 40L27 33V16H37V24H45V16H55V24H63V16H73V33L64 40L69 76Z",
        "M33 76H67M38 40H62",
    ),
    "queen": Shape(
        f"{_BASE}M30 76L15 31L35 52L36 22L50 49L64 22L65 52L85 31L70 76Z"
        + "".join(f"M{at}a5 5 0 1 1 .1 0Z" for at in ("14 31", "36 22", "64 22", "86 31")),
        "M32 76H68M30 66Q50 60 70 66",
    ),
    "king": Shape(
        f"{_BASE}M31 76C28 64 15 58 17 46C20 32 41 33 50 46C59 33 80 32 83 46C85 58 72 64 69 76Z"
        "M46 41V26H39V19H46V11H54V19H61V26H54V41L50 46Z",
        "M33 76H67M50 48V62M31 66Q50 60 69 66",
    ),
}

_SIDE = 100
_PIXELS_A_SIDE = 56
_MARGIN, _CAPTION_HEIGHT, _NARROWEST_CAPTION = 44, 56, 480
_GOAL_SCALE, _GOAL_GAP = 0.45, 40
_LIGHT, _DARK, _MOVED, _TEXT = "#d3dde8", "#97acc1", "#f5cf3d", "#768390"
_PAINT = {"0": ("#fff", "#111"), "1": ("#26303a", "#fff")}  # the fill, and the detail on it
_PAUSE, _SLIDE, _STEP = 1.5, 0.55, 1.0  # seconds: at either end, in motion, and for a move


def board_picture(puzzle: Puzzle, board: str) -> str:
    """A board alone. It has no ids and no styles, so a page may hold many."""
    size = _SIDE * puzzle.columns, _SIDE * puzzle.rows
    return _document(f"The board {board}", *size, _board(puzzle, board))


def solution_picture(puzzle: Puzzle, board: str, moves: Sequence[str], caption: str) -> str:
    """The moves played over and over, beside the goal. Without animation it shows the start."""
    width, height = _SIDE * puzzle.columns, _SIDE * puzzle.rows
    goal_left = width + _GOAL_GAP
    animation = _Animation(len(moves))
    last = len(moves)
    captions = [caption, *(f"Move {n} of {last}: {move}" for n, move in enumerate(moves, 1))]
    caption_top = height + _MARGIN + _CAPTION_HEIGHT // 2
    body = [
        f'<g transform="translate({_MARGIN} 4)" font-family="sans-serif" font-size="28">',
        *_squares(puzzle),
        *_coordinates(puzzle),
        *_play(puzzle, board, moves, animation),
        *(
            animation.during(step, step + 1, _text(0, caption_top, words, "start"))
            for step, words in enumerate(captions)
        ),
        f'<g transform="translate({goal_left} 0) scale({_GOAL_SCALE})">',
        *_board(puzzle, puzzle.board_text),
        "</g>",
        _text(goal_left + width * _GOAL_SCALE / 2, height * _GOAL_SCALE + 34, "Goal"),
        "</g>",
    ]
    return _document(
        f"From {board} to {puzzle.goal}. {caption}. {' '.join(moves)}".strip(),
        _MARGIN + max(round(goal_left + width * _GOAL_SCALE) + 12, _NARROWEST_CAPTION),
        height + _MARGIN + _CAPTION_HEIGHT,
        [*animation.style(), *body],
    )


class _Animation:
    """One loop of CSS animation. Step 0 is the start, and step n is move n."""

    def __init__(self, moves: int) -> None:
        self._moves, self._seconds = moves, 2 * _PAUSE + moves * _STEP
        self._rules: list[str] = []

    def during(self, first: int, end: int, element: str) -> str:
        """The element, seen only from step `first` up to step `end`."""
        if not first and end > self._moves:
            return element
        frames = f"{self._at(first)}{{opacity:1}}"
        frames += f"{self._at(end)},to{{opacity:0}}" if end <= self._moves else "to{opacity:1}"
        hidden = ' opacity="0"' if first else ""
        return f'<g class="{self._add(frames, "step-end")}"{hidden}>{element}</g>'

    def sliding(self, step: int, right: int, down: int, element: str) -> str:
        """The element, which comes to its place from so far away."""
        frames = (
            f"from,{self._at(step)}{{transform:translate({right}px,{down}px)}}"
            f"{self._at(step, _SLIDE)},to{{transform:none}}"
        )
        return f'<g class="{self._add(frames, "ease-in-out")}">{element}</g>'

    def style(self) -> list[str]:
        still = "@media (prefers-reduced-motion:reduce){g{animation:none!important}}"
        return ["<style>", *self._rules, still, "</style>"] if self._rules else []

    def _at(self, step: int, later: float = 0) -> str:
        seconds = _PAUSE + (step - 1) * _STEP + later if step else 0
        return f"{100 * seconds / self._seconds:.5g}%"

    def _add(self, frames: str, timing: str) -> str:
        name = f"a{len(self._rules)}"
        use = f"animation:{name} {self._seconds:g}s {timing} infinite"
        self._rules.append(f".{name}{{{use}}}@keyframes {name}{{{frames}}}")
        return name


def _play(puzzle: Puzzle, board: str, moves: Sequence[str], animation: _Animation) -> Iterator[str]:
    """A piece is drawn anew for each move, so that the one in motion lies above all the others."""
    symbols = board.replace("/", "")
    # Each drawing with its first step, and which of them stands on each cell.
    drawings = [(0, _piece(puzzle, cell, symbol)) for cell, symbol in enumerate(symbols)]
    standing, ended = {cell: (cell, symbol) for cell, symbol in enumerate(symbols)}, {}
    for step, (source, target) in enumerate(ends_of_moves(puzzle, moves), 1):
        old, symbol = standing[source]
        ended[old], standing[target] = step, (len(drawings), symbol)
        (x, y), (to_x, to_y) = _corner(puzzle, source), _corner(puzzle, target)
        piece = animation.sliding(step, x - to_x, y - to_y, _piece(puzzle, target, symbol))
        drawings.append((step, piece))
        marks = _square(puzzle, source, _MOVED) + _square(puzzle, target, _MOVED)
        yield animation.during(step, step + 1, f'<g opacity=".6">{marks}</g>')
    for number, (step, drawing) in enumerate(drawings):
        if drawing:
            yield animation.during(step, ended.get(number, len(moves) + 1), drawing)


def _document(title: str, width: int, height: int, body: Sequence[str]) -> str:
    pixels = [round(each * _PIXELS_A_SIDE / _SIDE) for each in (width, height)]
    start = (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" '
        f'width="{pixels[0]}" height="{pixels[1]}" role="img">'
    )
    return "\n".join([start, f"<title>{escape(title)}</title>", *body, "</svg>", ""])


def _board(puzzle: Puzzle, board: str) -> list[str]:
    pieces = (_piece(puzzle, cell, symbol) for cell, symbol in enumerate(board.replace("/", "")))
    return [*_squares(puzzle), *filter(None, pieces)]


def _squares(puzzle: Puzzle) -> Iterator[str]:
    for cell, (row, column) in enumerate(product(range(puzzle.rows), range(puzzle.columns))):
        if puzzle.squares >> cell & 1:
            yield _square(puzzle, cell, _DARK if (puzzle.rows - row + column) % 2 else _LIGHT)


def _square(puzzle: Puzzle, cell: int, colour: str) -> str:
    x, y = _corner(puzzle, cell)
    look = f'fill="{colour}" shape-rendering="crispEdges"'
    return f'<rect x="{x}" y="{y}" width="{_SIDE}" height="{_SIDE}" {look}/>'


def _piece(puzzle: Puzzle, cell: int, symbol: str) -> str:
    """Empty for an empty square or a hole."""
    if symbol not in _PAINT:
        return ""
    (x, y), (fill, ink), shape = _corner(puzzle, cell), _PAINT[symbol], SHAPES[puzzle.rules.piece]
    return (
        f'<g transform="translate({x} {y})" stroke-linejoin="round" stroke-linecap="round">'
        f'<path d="{shape.outline}" fill="{fill}" stroke="#111" stroke-width="2.5"/>'
        f'<path d="{shape.detail}" fill="none" stroke="{ink}" stroke-width="3"/></g>'
    )


def _coordinates(puzzle: Puzzle) -> Iterator[str]:
    for column in range(puzzle.columns):
        yield _text((column + 0.5) * _SIDE, puzzle.rows * _SIDE + 30, ascii_lowercase[column])
    for row in range(puzzle.rows):
        yield _text(-_MARGIN / 2, (row + 0.6) * _SIDE, str(puzzle.rows - row))


def _text(x: float, y: float, words: str, anchor: str = "middle") -> str:
    return f'<text x="{x:g}" y="{y:g}" text-anchor="{anchor}" fill="{_TEXT}">{escape(words)}</text>'


def _corner(puzzle: Puzzle, cell: int) -> tuple[int, int]:
    return cell % puzzle.columns * _SIDE, cell // puzzle.columns * _SIDE
