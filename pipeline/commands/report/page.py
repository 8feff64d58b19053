"""A report as one HTML page."""

import base64
import hashlib
import itertools
import re
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from pipeline.answers.prompts import rules_in_words
from pipeline.commands.report import drawing
from pipeline.commands.report.charts import Chart, Timeline
from pipeline.commands.report.document import Document, Walk
from pipeline.commands.report.shared import MOST_DRAWN
from pipeline.pictures import SHAPES, board_picture
from pipeline.settings.search import puzzle_of
from pipeline.store.manifest import MIXED, TOOL, installed_version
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
    salts, own = itertools.count(), document.manifest.goal
    goals = document.goals or ({} if own == MIXED else {"The goal": puzzle_of(own)})

    def draw(chart: Chart[Any]) -> dict[str, Markup]:
        sizes = ("whole" if isinstance(chart, Timeline) else "half", "phone")
        drawn = {size: drawing.svg(chart, _WIDTHS[size], str(next(salts))) for size in sizes}
        return {size: Markup(_UNUSED_ID.sub("<g", svg)) for size, svg in drawn.items()}

    script = _TEMPLATES.get_template("stepper.js").render()
    return _TEMPLATES.get_template("page.html").render(
        document=document,
        goals=dict(itertools.islice(goals.items(), MOST_DRAWN)),
        draw=draw,
        rules_in_words=rules_in_words,
        draw_goal=lambda puzzle: Markup(board_picture(puzzle, puzzle.board_text)),
        with_code=_with_code,
        playable=lambda walks: [*filter(None, (_playable(w, w.goal or own) for w in walks))],
        script=Markup(script),
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        version=installed_version(TOOL),
    )


def _with_code(text: str) -> Markup:
    return Markup(re.sub("`([^`]+)`", r"<code>\1</code>", str(escape(text))))


def _playable(walk: Walk, goal: str) -> dict[str, Any] | None:
    """With each move as two cell numbers. None if an edited file has made nonsense of it."""
    names = walk.moves.split()
    try:
        puzzle = Puzzle.from_goal(goal)
        puzzle.parse(walk.board)
        cells = {puzzle.square_name(cell): cell for cell in members(puzzle.squares)}
        moves = [[cells[square] for square in _MOVE.findall(name)[0]] for name in names]
    except (BoardError, KeyError, IndexError):
        return None
    drawn = {"goal": puzzle.board_text, "shape": SHAPES[puzzle.rules.piece]}
    return walk._asdict() | drawn | {"names": names, "moves": moves}
