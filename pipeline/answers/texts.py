"""The values of a column as replies. A reply may be a text, a list, or a chat's messages."""

import json
from collections.abc import Iterable
from contextlib import suppress
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from pipeline.answers.chats import RAN_OUT, parsed, said_in
from pipeline.answers.reading import SeveralAnswers, Unreadable
from pipeline.inputs.arrays import as_text, is_list, is_text, one_array

Replies: TypeAlias = pa.Array | list[Any]  # in Arrow if they are all text

STRICT_MOVE = "[a-z][1-9]?[0-9][a-z][1-9]?[0-9]"


def holds_moves(kind: pa.DataType) -> bool:
    if is_list(kind):
        return holds_moves(kind.value_type)
    return bool(is_text(kind) or pa.types.is_struct(kind))


def replies_in(column: pa.Array | pa.ChunkedArray) -> Replies:
    """One for each row."""
    column = one_array(column)
    if is_text(column.type):
        return as_text(column)
    if _is_list_of_texts(column.type) and _are_plainly_moves(lists := _lists_of_texts(column)):
        return pc.binary_join(lists, " ")
    return values_in(column)


def _are_plainly_moves(lists: pa.Array) -> bool:
    """Such lists need no look from Python."""
    items, rows = lists.flatten(), pc.list_parent_indices(lists)
    if not pc.all(pc.match_substring_regex(items, f"^{STRICT_MOVE}$").fill_null(False)).as_py():
        return False
    return not pc.any(pc.and_(*(pc.equal(each[1:], each[:-1]) for each in (items, rows)))).as_py()


def values_in(column: pa.Array | pa.ChunkedArray) -> list[Any]:
    column = one_array(column)
    if is_text(column.type):  # Parquet does not check that strings are UTF-8
        column = as_text(column)
    elif _is_list_of_texts(column.type):
        column = _lists_of_texts(column)
    return list(column.to_pylist())


def _is_list_of_texts(kind: pa.DataType) -> bool:
    return is_list(kind) and is_text(kind.value_type)


def _lists_of_texts(column: pa.Array) -> pa.Array:
    lists = pa.concat_arrays([column.cast(pa.list_(pa.binary()))])  # which is no slice
    return pa.ListArray.from_arrays(lists.offsets, as_text(lists.values), mask=lists.is_null())


def values_as_text(column: pa.Array | pa.ChunkedArray) -> pa.Array:
    """A column of any single values, such as lengths or names."""
    column = one_array(column)
    return as_text(column) if is_text(column.type) else column.cast(pa.string())


def texts_of(values: Iterable[Any]) -> pa.Array:
    """Text and null as they are, and any other value as JSON."""
    texts = (
        value
        if isinstance(value, str | None)
        else json.dumps(value, ensure_ascii=False, default=str)
        for value in values
    )
    # Half a character cannot be held in Arrow.
    return pa.array([text and text.encode(errors="replace") for text in texts], pa.string())


def say_ran_out(reasons: pa.Array | pa.ChunkedArray) -> NDArray[np.bool_]:
    """For each reason why a model stopped, whether it is a limit on tokens."""
    texts = as_text(one_array(reasons)) if is_text(reasons.type) else texts_of(reasons.to_pylist())
    return np.asarray(pc.match_substring_regex(texts, RAN_OUT).fill_null(False))


def lists_in(column: pa.Array | pa.ChunkedArray) -> list[list[Any]]:
    """Each value as a list of at least one item. A value that is no list becomes a list of one."""
    return list(map(_items, values_in(column)))


def _items(value: Any) -> list[Any]:
    items = parsed(value)
    return (items or [None]) if isinstance(items, list) else [value]


def unwrapped(items: list[Any]) -> list[Any]:
    return (items[0] or [None]) if len(items) == 1 and isinstance(items[0], list) else items


def is_wrapped(rows: list[list[Any]]) -> bool:
    """Whether each list of answers lies in a list of one, as lm-evaluation-harness logs them."""
    lists = [items for items in rows if items != [None]]
    if not all(len(items) == 1 and isinstance(items[0], list) for items in lists):
        return False
    return len(lists) > 1 or any(map(may_be_several, lists))


def may_be_several(reply: Any) -> bool:
    with suppress(Unreadable):
        try:
            said_in(reply)
        except SeveralAnswers:
            return True
    return False
