"""JSON Lines and JSON arrays: an object a row, or just a board a row.

Any row may bring a new key or a new type, so the file is read once for its columns.
"""

import json
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any

import pyarrow as pa

from pipeline.errors import UsageError
from pipeline.inputs import textfiles
from pipeline.inputs.arrays import json_text, with_whole_characters
from pipeline.inputs.columns import (
    BOARD,
    GOAL,
    Layout,
    find_board_column,
    list_names,
    name_key,
    roots,
)
from pipeline.inputs.files import InputFile, text_blocks
from pipeline.inputs.textfiles import at_line, check_encoding, line_ends, read_text
from pipeline.store.locations import Location
from solver.board.puzzle import Puzzle
from solver.board.spellings import fitting_goal, is_board, spelt

MAX_KEYS = 10_000
_LONGEST_TOKEN = 64  # characters of a number, a word such as null, or an escape

Row = dict[str, Any]

_TYPES = (
    (set[str](), pa.null()),
    ({"bool"}, pa.bool_()),
    ({"int", "long"}, pa.int64()),
    ({"int", "float"}, pa.float64()),
    ({"list"}, pa.list_(pa.string())),
)

_SPACE = re.compile(r"\s*")
_SURELY_DOCUMENT = re.compile(r"\s*(\[\s*\{|[\[{]\s*[\r\n]|\[\s*\]\s*$)")
# What is expected, with a mark that may come instead, and what is expected after that mark.
_MARKS = {
    ("value", "["): "item",
    ("item", "]"): "value",
    ("comma", "]"): "value",
    ("comma", ","): "item",
}


@dataclass(frozen=True)
class JsonInput(InputFile):
    spellings: dict[str, list[str]]  # a column's keys in other letter cases
    is_document: bool

    def batches(self) -> Iterator[pa.Table]:
        fields = [(field.name, field.type) for field in self.layout.schema]
        for rows in _rows(self.location, self.layout.board.root, self.is_document):
            columns = [_as_array(self._column(rows, key), kind) for key, kind in fields]
            yield pa.table(columns, schema=self.layout.schema)

    def _column(self, rows: list[Row], key: str) -> list[Any]:
        values = _values(rows, key)
        for spelling in self.spellings.get(key, ()):
            values = [row.get(spelling, value) for row, value in zip(rows, values, strict=True)]
        return values


def inspect_json(
    location: Location, puzzle: Puzzle, board_column: str | None, is_document: bool
) -> JsonInput:
    wanted = board_column or BOARD
    kinds: dict[str, set[str]] = {}
    merged = {name_key(wanted), GOAL}  # one column in any letter case, unless a row has it twice
    first_rows: list[Row] = []
    for rows in _rows(location, wanted, is_document):
        first_rows += rows[: 2 - len(first_rows)]
        for shape in dict.fromkeys(map(tuple, rows)):
            merged -= {name for name, count in Counter(map(name_key, shape)).items() if count > 1}
        keys = dict.fromkeys(chain.from_iterable(rows))
        if len(kinds.keys() | keys) > MAX_KEYS:
            raise UsageError(f"{location} has more than {MAX_KEYS:,} different keys")
        for key in keys:
            kinds.setdefault(key, set()).update(_kinds_of(_values(rows, key)))
    if len(first_rows) == 1 and _is_whole_table(puzzle, first_rows[0], wanted):
        raise UsageError(
            f"{location} is one JSON object, not an object for each board. Write records, as "
            "pandas does with to_json(orient='records', lines=True), or name the board of "
            f"this one object with --board-column; its keys are {list_names(list(kinds))}."
        )
    alike = ([key for key in kinds if name_key(key) == name] for name in merged)
    spellings = {keys[0]: keys[1:] for keys in alike if keys}
    for key, others in spellings.items():
        kinds[key].update(*map(kinds.pop, others))
    names = list(kinds) or [wanted]
    board = find_board_column(
        pa.schema((name, pa.string()) for name in names), board_column, location
    )
    if not board.steps:
        kinds[board.root] = {"str"}
    schema = pa.schema((name, _type_for(kinds[name])) for name in names)
    layout = Layout(schema, find_board_column(schema, board_column, location))
    return JsonInput(location, layout, spellings, is_document)


def _is_whole_table(puzzle: Puzzle, row: Row, board_column: str) -> bool:
    """Whether it holds columns or a list of rows, as most of pandas' orientations do."""
    values = {name_key(key): value for key, value in row.items()}
    if values.keys() & set(map(name_key, roots(board_column)[1:])):
        return False  # a path leads into it
    named = values.get(name_key(board_column))
    return any(
        isinstance(value, dict) or (isinstance(value, list) and _starts_rows(puzzle, value[:1]))
        for value in (row.values() if named is None else [named])
    )


def _starts_rows(puzzle: Puzzle, items: list[Any]) -> bool:
    """Whether a list's first item is more than one row or square of a board."""
    first = spelt(items[0]) if items else ""
    return "/" in first or is_board(puzzle, first) or bool(first and fitting_goal(first))


def _rows(location: Location, board_key: str, is_document: bool) -> Iterator[list[Row]]:
    for values in (_document_values if is_document else _line_values)(location):
        yield [value if type(value) is dict else {board_key: value} for value in values]


def _values(rows: list[Row], key: str) -> list[Any]:
    return [row.get(key) for row in rows]


def _kinds_of(values: list[Any]) -> set[str]:
    """What a column holds, as far as that decides its type."""
    by_type = set(map(type, values))
    kinds = {kind.__name__ for kind in by_type - {type(None)}}
    if int in by_type:
        largest = max(abs(value) for value in values if type(value) is int)
        kinds |= {"long"} if largest > 2**53 else set()  # no float holds it
        kinds |= {"other"} if largest >= 2**63 else set()
    if list in by_type:
        items = chain.from_iterable(value for value in values if type(value) is list)
        kinds |= {"other"} if set(map(type, items)) - {str} else set()
    return kinds


def _type_for(kinds: set[str]) -> pa.DataType:
    """Text, which holds anything as JSON, unless another type keeps every value."""
    return next((kind for held, kind in _TYPES if kinds <= held), pa.string())


def _as_array(values: list[Any], kind: pa.DataType) -> pa.Array:
    if kind == pa.string() and set(map(type, values)) - {str, type(None)}:
        values = list(map(json_text, values))
    try:
        return pa.array(values, kind)
    except UnicodeEncodeError:
        return pa.array(with_whole_characters(values), kind)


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
        items = [_DECODER.raw_decode(start, opening.end())[0]] if opening else []
    except (ValueError, RecursionError):
        return False
    return _starts_rows(puzzle, items)


def _line_values(location: Location) -> Iterator[list[Any]]:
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


def _document_values(location: Location) -> Iterator[list[Any]]:
    """The items of arrays, and any objects that stand alone."""
    text, line, expected = "", 1, "value"
    with location.open() as file:
        pieces = read_text(file, location)
        # What is left is doubled, so that a long value is parsed only a few times.
        while (piece := "".join(islice(pieces, 1 + len(text) // textfiles.BLOCK))) or text:
            text += piece
            check_encoding(text, location, line)
            values, at = [], 0
            until = len(text) - (_LONGEST_TOKEN if piece else 0)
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
                is_cut = bool(piece) and _ran_out(error, until)
                if not is_cut or len(text) - at > textfiles.MAX_LINE:
                    line += line_ends(text[: getattr(error, "pos", at)])
                    limit = f", or a value has over {textfiles.MAX_LINE:,} characters"
                    raise at_line(location, line, _explain(error) + limit * is_cut) from None
            text, line = text[at:], line + line_ends(text[:at])
            yield values
    if expected != "value":
        raise at_line(location, line, "the file ends before the array does")


def _ran_out(error: Exception, until: int) -> bool:
    """Whether more text might complete the value."""
    return isinstance(error, json.JSONDecodeError) and (
        error.pos >= until or error.msg.startswith("Unterminated string")
    )


def _explain(error: Exception) -> str:
    if isinstance(error, _RepeatedKey):
        return str(error)
    if isinstance(error, json.JSONDecodeError):
        return f"this is not JSON ({error.msg}: column {error.colno})"
    return "the value is too large or too deeply nested"
