"""The values of a moves column as texts. A value may be a text, a list, or a chat's messages."""

import ast
import json
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from itertools import dropwhile, takewhile
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.answers.reading import Unreadable, read_answer
from pipeline.inputs.arrays import as_text, is_list, is_text, one_array

_LITERAL = r"""(?>'(?>[^'\\]+|\\.)*'|"(?>[^"\\]+|\\.)*"|None)"""
_PRINTED_LIST = re.compile(rf"\[\s*+(?>(?:{_LITERAL}[\s,]*+)+)\]")

_THOUGHT_TYPE = re.compile("thinking|thought|reasoning|summary_text")
_KEYS_OF_ANSWERS = ("from", "move", "moves", "answer")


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
    """Each value as a list of at least one item. A value that is no list becomes a list of one."""
    column = one_array(column)
    values = (as_text(column) if is_text(column.type) else column).to_pylist()
    return [_items(_from_json(value)) or [None] for value in values]


def _items(value: Any) -> list[Any]:
    if isinstance(value, str) and _PRINTED_LIST.fullmatch(value):  # as pandas writes one to CSV
        with suppress(ValueError, SyntaxError):
            return list(map(ast.literal_eval, re.findall(_LITERAL, value)))
    return value if isinstance(value, list) else [value]


def unwrapped(items: list[Any]) -> list[Any]:
    return (items[0] or [None]) if len(items) == 1 and isinstance(items[0], list) else items


def is_wrapped(rows: list[list[Any]]) -> bool:
    """Whether each list of answers lies in a list of one, as lm-evaluation-harness logs them."""
    lists = [items for items in rows if items != [None]]
    if not all(len(items) == 1 and isinstance(items[0], list) for items in lists):
        return False
    return len(lists) > 1 or any(looks_like_samples(items[0]) for items in lists)


def looks_like_samples(items: list[Any]) -> bool:
    """Several answers, not one answer's moves: an item has several moves, or all are the same."""
    if len(items) < 2 or any(map(_is_message, items)):
        return False
    answers = []
    for item in items:
        with suppress(Unreadable):
            answers.append(read_answer(text_of(item) or "", extract=True))
    return any(" " in moves for moves in answers) or len(set(answers)) == 1 < len(answers)


def text_of(value: Any) -> str | None:
    """Of a chat, what the assistant said last; of any other list, its items in a row."""
    try:
        return _text(_from_json(value))
    except RecursionError:
        return "[" * 40  # unparsable


def _from_json(value: Any) -> Any:
    """CSV and JSON Lines keep lists and messages as JSON text."""
    if isinstance(value, str) and (value[:1] == "[" or (value[:1] == "{" and '"role"' in value)):
        with suppress(ValueError, RecursionError):
            return json.loads(value)
    return value


def _is_message(value: Any) -> bool:
    return isinstance(value, Mapping) and value.get("role") is not None


def _text(value: Any) -> str | None:
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    if isinstance(value, Mapping):
        return _text_of_object(value)
    if not isinstance(value, list | tuple | np.ndarray):
        return str(value)
    if messages := list(filter(_is_message, value)):
        return _last_turn(messages)
    return " ".join("null" if text is None else text for text in map(_text, value))


def _text_of_object(value: Mapping[Any, Any]) -> str | None:
    if _is_thought(value):
        return ""
    keys = [key for key in ("content", "parts", "text") if key in value]
    if _is_message(value) or (keys and value.keys().isdisjoint(_KEYS_OF_ANSWERS)):
        # Arrow gives each object the keys of all the others, with nulls.
        return next(filter(None, (_text(value[key]) for key in keys)), "")
    return json.dumps({str(key): _text(item) for key, item in value.items()}, ensure_ascii=False)


def _is_thought(part: Mapping[Any, Any]) -> bool:
    return (
        bool(_THOUGHT_TYPE.search(str(part.get("type"))))  # Anthropic, OpenAI, Mistral, Inspect
        or part.get("thought") is True  # Gemini
        or part.get("reasoningContent") is not None  # Bedrock
        or str(part.get("channel")) in ("analysis", "commentary")  # gpt-oss
    )


def _last_turn(messages: Sequence[Mapping[Any, Any]]) -> str | None:
    """If the assistant's last turn says nothing, an earlier one does not stand in for it."""

    def is_assistant(message: Mapping[Any, Any]) -> bool:
        return str(message["role"]).lower() in ("assistant", "model")

    backwards = dropwhile(lambda message: not is_assistant(message), reversed(messages))
    turn = takewhile(lambda message: str(message["role"]).lower() != "user", backwards)
    return next(filter(None, map(_text, filter(is_assistant, turn))), None)
