"""JSON Lines and JSON arrays: an object a row, or just a board a row.

Any row may bring a new key or a new type, so the file is read once for its columns.
"""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from typing import Any

import pyarrow as pa

from pipeline.errors import UsageError
from pipeline.inputs.columns import BOARD, Layout, find_board_column
from pipeline.inputs.files import InputFile
from pipeline.inputs.json_values import document_values, line_values
from pipeline.inputs.paths import name_key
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


@dataclass(frozen=True)
class JsonInput(InputFile):
    board_keys: tuple[str, ...]  # the board column's name, in every letter case that occurs
    is_document: bool

    def batches(self) -> Iterator[pa.Table]:
        fields = [(field.name, field.type) for field in self.layout.schema]
        for rows in _rows(self.location, self.board_keys[0], self.is_document):
            columns = [_as_array(self._column(rows, key), kind) for key, kind in fields]
            yield pa.table(columns, schema=self.layout.schema)

    def _column(self, rows: list[Row], key: str) -> list[Any]:
        values = _values(rows, key)
        for spelling in self.board_keys[1:] if key == self.board_keys[0] else ():
            values = [row.get(spelling, value) for row, value in zip(rows, values, strict=True)]
        return values


def inspect_json(location: Location, board_column: str | None, is_document: bool) -> JsonInput:
    wanted = board_column or BOARD
    kinds: dict[str, set[str]] = {}
    rival_keys: set[str] = set()  # spelt like the board's, but found beside it
    for rows in _rows(location, wanted, is_document):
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
    board = find_board_column(
        pa.schema((name, pa.string()) for name in names), board_column, location
    )
    if not board.steps:
        kinds[board.root] = {"str"}
    schema = pa.schema((name, _type_for(kinds[name])) for name in names)
    layout = Layout(schema, find_board_column(schema, board_column, location))
    return JsonInput(location, layout, (board.root, *others), is_document)


def _rows(location: Location, board_key: str, is_document: bool) -> Iterator[list[Row]]:
    for values in (document_values if is_document else line_values)(location):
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
        values = [
            value if value is None or type(value) is str else json.dumps(value, ensure_ascii=False)
            for value in values
        ]
    return pa.array(values, kind)
