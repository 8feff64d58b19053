"""The text of a reply that comes as a list, as a chat's messages, or as a message's parts."""

import json
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import dropwhile, takewhile
from typing import Any

import numpy as np

_THOUGHT_TYPE = re.compile("thinking|thought|reasoning|summary_text")
_KEYS_OF_ANSWERS = ("from", "move", "moves", "answer")


def text_of(value: Any) -> str | None:
    """Of a chat, what the assistant said last; of any other list, its items in a row."""
    try:
        return _text(from_json(value))
    except RecursionError:
        return "[" * 40  # unparsable


def from_json(value: Any) -> Any:
    """CSV and JSON Lines keep lists and messages as JSON text."""
    if isinstance(value, str) and (value[:1] == "[" or (value[:1] == "{" and '"role"' in value)):
        with suppress(ValueError, RecursionError):
            return json.loads(value)
    return value


def is_message(value: Any) -> bool:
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
    if messages := list(filter(is_message, value)):
        return _last_turn(messages)
    return " ".join("null" if text is None else text for text in map(_text, value))


def _text_of_object(value: Mapping[Any, Any]) -> str | None:
    if _is_thought(value):
        return ""
    keys = [key for key in ("content", "parts", "text") if key in value]
    if is_message(value) or (keys and value.keys().isdisjoint(_KEYS_OF_ANSWERS)):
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
