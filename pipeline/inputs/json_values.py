"""The values in a JSON file, a bounded number at a time: a line each, or laid out freely."""

import json
import re
from collections.abc import Iterator
from typing import Any

from pipeline.inputs import textfiles
from pipeline.inputs.files import text_blocks
from pipeline.inputs.textfiles import at_line, check_encoding, line_ends, read_text
from pipeline.store.locations import Location
from solver.board.puzzle import Puzzle
from solver.board.spellings import fitting_goal, is_board, spelt

_SPACE = re.compile(r"\s*")
_SURELY_DOCUMENT = re.compile(r"\s*(\[\s*\{|[\[{]\s*[\r\n]|\[\s*\]\s*$)")
# What is expected, with a mark that may come instead, and what is expected after that mark.
_MARKS = {
    ("value", "["): "item",
    ("item", "]"): "value",
    ("comma", "]"): "value",
    ("comma", ","): "item",
}


class _RepeatedKey(ValueError):
    pass


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    row = dict(pairs)
    if len(row) < len(pairs):
        raise _RepeatedKey("a key appears twice")
    return row


_DECODER = json.JSONDecoder(object_pairs_hook=_object)


def is_document(puzzle: Puzzle, start: str) -> bool:
    """Whether values run over several lines or stand in an array, which is not just one board."""
    if _SURELY_DOCUMENT.match(start):
        return True
    try:
        opening = re.match(r"\s*\[\s*", start)
        first = spelt(_DECODER.raw_decode(start, opening.end())[0]) if opening else ""
    except (ValueError, RecursionError):
        return False
    return "/" in first or is_board(puzzle, first) or bool(first and fitting_goal(first))


def line_values(location: Location) -> Iterator[list[Any]]:
    for block in text_blocks(location):
        values = []
        for number, line in enumerate(block.lines(), block.first_line):
            if text := line.strip().lstrip("\ufeff"):
                try:
                    value, end = _DECODER.raw_decode(text)
                    if end < len(text):
                        raise json.JSONDecodeError("More text after the value", text, end)
                except (ValueError, RecursionError) as error:
                    raise at_line(location, number, _explain(error)) from None
                values.append(value)
        yield values


def document_values(location: Location) -> Iterator[list[Any]]:
    """The items of arrays, and any objects that stand alone."""
    text, line, expected = "", 1, "value"
    with location.open() as file:
        pieces = read_text(file, location)
        while (piece := next(pieces, "")) or text:
            text += piece
            check_encoding(text, location, line)
            values, at = [], 0
            # Text is left for the next round while a value may run on into the next piece.
            until = len(text) - (textfiles.MAX_LINE if piece else 0)
            try:
                while (at := _SPACE.match(text, at).end()) < until:  # type: ignore[union-attr]
                    if following := _MARKS.get((expected, text[at])):
                        expected, at = following, at + 1
                    elif expected == "comma":
                        raise json.JSONDecodeError("Expecting ',' or ']'", text, at)
                    else:
                        value, at = _DECODER.raw_decode(text, at)
                        values.append(value)
                        expected = "comma" if expected == "item" else "value"
            except (ValueError, RecursionError) as error:
                line += line_ends(text[: getattr(error, "pos", at)])
                limit = f", or a value has over {textfiles.MAX_LINE:,} characters"
                raise at_line(location, line, _explain(error) + limit * bool(piece)) from None
            text, line = text[at:], line + line_ends(text[:at])
            yield values
    if expected != "value":
        raise at_line(location, line, "the file ends before the array does")


def _explain(error: Exception) -> str:
    if isinstance(error, _RepeatedKey):
        return str(error)
    if isinstance(error, json.JSONDecodeError):
        return f"this is not JSON ({error.msg}: column {error.colno})"
    return "the value is too large or too deeply nested"
