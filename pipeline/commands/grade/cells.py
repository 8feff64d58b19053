"""The cells of a moves column as texts. A cell may be a text, a list, or a chat's messages."""

import ast
import re
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from pipeline.commands.grade.reading import Unreadable, read_answer
from pipeline.commands.grade.reading.chats import from_json, is_message, text_of
from pipeline.inputs.arrays import as_text, is_list, is_text, one_array

_LITERAL = r"""(?>'(?>[^'\\]+|\\.)*'|"(?>[^"\\]+|\\.)*"|None)"""
_PRINTED_LIST = re.compile(rf"\[\s*+(?>(?:{_LITERAL}[\s,]*+)+)\]")


def holds_moves(kind: pa.DataType) -> bool:
    if is_list(kind):
        return holds_moves(kind.value_type)
    return bool(is_text(kind) or pa.types.is_struct(kind))


def one_text_each(column: pa.Array | pa.ChunkedArray) -> pa.Array:
    column = one_array(column)
    if is_text(column.type):
        return as_text(column)
    if not (is_list(column.type) and is_text(column.type.value_type)):
        return texts_of(column.to_pylist())
    lists = column.cast(pa.list_(pa.binary()))
    items = pa.ListArray.from_arrays(lists.offsets, as_text(lists.values).fill_null("null"))
    return pc.if_else(lists.is_valid(), pc.binary_join(items, " "), None)


def values_as_text(column: pa.Array | pa.ChunkedArray) -> pa.Array:
    """A column of any single values, such as lengths or names."""
    column = one_array(column)
    return as_text(column) if is_text(column.type) else column.cast(pa.string())


def texts_of(values: Iterable[Any]) -> pa.Array:
    texts = map(text_of, values)  # half a character cannot be held in Arrow
    return pa.array([text and text.encode(errors="replace") for text in texts], pa.string())


def lists_in(column: pa.Array | pa.ChunkedArray) -> list[list[Any]]:
    """Each cell's items, and at least one. What is no list is its own only item."""
    column = one_array(column)
    cells = (as_text(column) if is_text(column.type) else column).to_pylist()
    return [_items(from_json(cell)) or [None] for cell in cells]


def _items(cell: Any) -> list[Any]:
    if isinstance(cell, str) and _PRINTED_LIST.fullmatch(cell):  # as pandas writes one to CSV
        with suppress(ValueError, SyntaxError):
            return list(map(ast.literal_eval, re.findall(_LITERAL, cell)))
    return cell if isinstance(cell, list) else [cell]


def unwrapped(items: list[Any]) -> list[Any]:
    return (items[0] or [None]) if len(items) == 1 and isinstance(items[0], list) else items


def is_wrapped(cells: list[list[Any]]) -> bool:
    """Whether each list of answers lies in a list of one, as lm-evaluation-harness logs them."""
    lists = [items for items in cells if items != [None]]
    if not all(len(items) == 1 and isinstance(items[0], list) for items in lists):
        return False
    return len(lists) > 1 or any(looks_like_samples(items[0]) for items in lists)


def looks_like_samples(items: list[Any]) -> bool:
    """Rather than like the moves of one answer, which come one at a time and never twice over."""
    if len(items) < 2 or any(map(is_message, items)):
        return False
    answers = []
    for item in items:
        with suppress(Unreadable):
            answers.append(read_answer(text_of(item) or "", extract=True))
    return any(" " in moves for moves in answers) or len(set(answers)) == 1 < len(answers)
