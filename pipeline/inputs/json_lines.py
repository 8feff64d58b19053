"""JSON Lines: an object a line, or just a board a line.

Any line may bring a new key or a new type, so the file is read once for its columns.
"""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from typing import Any

import pyarrow as pa

from pipeline.errors import UsageError
from pipeline.inputs.columns import BOARD, Layout, find_board_column, name_key
from pipeline.inputs.files import InputFile, text_blocks
from pipeline.inputs.textfiles import Block, at_line
from pipeline.store.locations import Location

MAX_KEYS = 10_000

Row = dict[str, Any]

_TYPES = (
    (set[str](), pa.null()),
    ({"bool"}, pa.bool_()),
    ({"int", "long"}, pa.int64()),
    ({"int", "float"}, pa.float64()),
    ({"list"}, pa.list_(pa.string())),
)


class _RepeatedKey(ValueError):
    pass


def _object(pairs: list[tuple[str, Any]]) -> Row:
    row = dict(pairs)
    if len(row) < len(pairs):
        raise _RepeatedKey("a key appears twice")
    return row


_DECODER = json.JSONDecoder(object_pairs_hook=_object)


@dataclass(frozen=True)
class JsonLinesInput(InputFile):
    board_keys: tuple[str, ...]  # the board column's name, in every letter case that occurs

    def batches(self) -> Iterator[pa.Table]:
        fields = [(field.name, field.type) for field in self.layout.schema]
        for block in text_blocks(self.location):
            rows = _rows(self.location, block, self.board_keys[0])
            columns = [_as_array(self._column(rows, key), kind) for key, kind in fields]
            yield pa.table(columns, schema=self.layout.schema)

    def _column(self, rows: list[Row], key: str) -> list[Any]:
        values = _values(rows, key)
        for spelling in self.board_keys[1:] if key == self.board_keys[0] else ():
            values = [row.get(spelling, value) for row, value in zip(rows, values, strict=True)]
        return values


def inspect_json_lines(location: Location, board_column: str | None) -> JsonLinesInput:
    wanted = board_column or BOARD
    kinds: dict[str, set[str]] = {}
    rival_keys: set[str] = set()  # spelt like the board's, but found beside it
    for block in text_blocks(location):
        rows = _rows(location, block, wanted)
        for shape in dict.fromkeys(map(tuple, rows)):
            alike = [key for key in shape if name_key(key) == name_key(wanted)]
            rival_keys.update(alike if len(alike) > 1 else ())
        keys = dict.fromkeys(chain.from_iterable(rows))
        if len(kinds.keys() | keys) > MAX_KEYS:
            raise UsageError(f"{location} has more than {MAX_KEYS:,} different keys")
        for key in keys:
            kinds.setdefault(key, set()).update(_kinds_of(_values(rows, key)))
    spellings = [key for key in kinds if name_key(key) == name_key(wanted)]
    others = [] if rival_keys else spellings[1:]
    names = [key for key in kinds if key not in others] or [wanted]
    board = find_board_column(names, board_column, location)
    kinds[names[board]] = {"str"}
    layout = Layout(pa.schema((name, _type_for(kinds[name])) for name in names), board)
    return JsonLinesInput(location, layout, (names[board], *others))


def _rows(location: Location, block: Block, board_key: str) -> list[Row]:
    rows = []
    for number, line in enumerate(block.lines(), block.first_line):
        if text := line.strip().lstrip("\ufeff"):
            try:
                value = _parse(text)
            except (ValueError, RecursionError) as error:
                raise at_line(location, number, _explain(text, error)) from None
            rows.append(value if type(value) is dict else {board_key: value})
    return rows


def _parse(text: str) -> Any:
    value, end = _DECODER.raw_decode(text)
    if end < len(text):
        raise json.JSONDecodeError("More text after the value", text, end)
    if type(value) is list and any(type(item) is dict for item in value):
        raise ValueError("a list of objects")
    return value


def _explain(text: str, error: Exception) -> str:
    if isinstance(error, _RepeatedKey):
        return str(error)
    if text in ("[", "{") or text.startswith(("[{", "[ {")):
        return "this is one JSON document; write one object a line, as `jq -c '.[]'` does"
    if isinstance(error, json.JSONDecodeError):
        return f"this is not JSON ({error.msg}: column {error.colno})"
    return "the value is too large or too deeply nested"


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
        values = [
            value if value is None or type(value) is str else json.dumps(value, ensure_ascii=False)
            for value in values
        ]
    return pa.array(values, kind)
