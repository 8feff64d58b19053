"""A report as one HTML page."""

import base64
import hashlib
import itertools
import re
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from pipeline.commands.report import drawing
from pipeline.commands.report.charts import Chart, Timeline
from pipeline.commands.report.document import Document, Walk
from pipeline.settings.search import puzzle_of
from pipeline.store.manifest import TOOL, installed_version
from solver.board.puzzle import BoardError, Puzzle, members

_WIDTHS = {"half": 5.2, "whole": 10.6, "phone": 3.9}  # inches; the style sheet picks one
_MOVE = re.compile(r"([a-z][0-9]+)([a-z][0-9]+)")
_UNUSED_ID = re.compile(r'<g id="[^"]*"')  # Matplotlib gives every chart the same ones

_TEMPLATES = Environment(
    loader=PackageLoader(__package__),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def render(document: Document) -> str:
    salts, puzzle = itertools.count(), puzzle_of(document.manifest.goal)

    def draw(chart: Chart[Any]) -> dict[str, Markup]:
        sizes = ("whole" if isinstance(chart, Timeline) else "half", "phone")
        drawn = {size: drawing.svg(chart, _WIDTHS[size], str(next(salts))) for size in sizes}
        return {size: Markup(_UNUSED_ID.sub("<g", svg)) for size, svg in drawn.items()}

    script = _TEMPLATES.get_template("stepper.js").render()
    return _TEMPLATES.get_template("page.html").render(
        document=document,
        puzzle=puzzle,
        draw=draw,
        with_code=_with_code,
        playable=lambda walks: [*filter(None, (_playable(puzzle, w) for w in walks))],
        script=Markup(script),
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        version=installed_version(TOOL),
    )


def _with_code(text: str) -> Markup:
    return Markup(re.sub("`([^`]+)`", r"<code>\1</code>", str(escape(text))))


def _playable(puzzle: Puzzle, walk: Walk) -> dict[str, Any] | None:
    """With each move as two cell numbers. None if an edited file has made nonsense of it."""
    cells = {puzzle.square_name(cell): cell for cell in members(puzzle.squares)}
    names = walk.moves.split()
    try:
        puzzle.parse(walk.board)
        moves = [[cells[square] for square in _MOVE.findall(name)[0]] for name in names]
    except (BoardError, KeyError, IndexError):
        return None
    return {"label": walk.label, "board": walk.board, "names": names, "moves": moves}
