"""What a model said last, where its reply is more than text: a chat, a response or a list."""

import ast
import json
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import dropwhile, takewhile
from typing import Any

import numpy as np

from pipeline.answers.reading import MODEL_ROLES, CutOff, SeveralAnswers, Unreadable, is_one_move
from pipeline.answers.reading.patterns import STRING

RAN_OUT = (
    r"(?i)\b(?:length|max_tokens|max_output_tokens|model_length|model_context_window_exceeded)\b"
)
RAN_OUT_MESSAGE = "the model ran out of tokens"

_LISTS = list, tuple, np.ndarray
_USER_ROLES = ("user", "human")
_ROLES = {*MODEL_ROLES, *_USER_ROLES, "system", "developer", "tool", "function", "observation"}
_ROLE_KEYS = ("from", "type", "speaker", "sender", "author")  # ShareGPT, LangChain and others
_ANSWER_KEYS = {"from", "move", "moves", "answer", "final_answer", "solution"}
_THOUGHT_KEYS = ("reasoning", "thinking", "explanation")  # dropped here only to save time
_KEYS_OF_OBJECTS = ("choices", "candidates", "messages", "conversations", "data", "kwargs")
_KEYS_OF_TEXT = ("message", "output", "content", "parts", "text", "response", "generated_text")
_FINISH_KEYS = {
    *("finish_reason", "finishReason", "stop_reason", "stopReason", "done_reason"),
    "incomplete_details",
}
_NOT_SPEECH = re.compile("think|thought|reasoning|summary_text|tool|function|_call|_result|image")
_NOT_SPEECH_KEYS = {  # of Gemini and Bedrock, whose parts have no type
    *("functionCall", "functionResponse", "function_response", "toolUse", "toolResult"),
    *("executableCode", "codeExecutionResult", "executable_code", "code_execution_result"),
    "reasoningContent",
}

_STARTS_AS_DATA = re.compile(r"""\s*+(?:\[\s*+[\[\]{("'Nn]|\{\s*+["']|\[?[A-Za-z]++\(|[a-z_]++=)""")
# NumPy prints no commas between items.
_PRINTED_ITEM = re.compile(rf"""({STRING}|None|[\]}}])(\s++(?=["'\[{{N]))?""")
_PRINTED_CHAT = re.compile(
    r"""["'](?:role["']: ?["']|(?:from|type)["']: ?["'](?:human|gpt|ai)["'])"""
    r"""|\b(?:role|content|text|thinking)=["'\[]|\(["'](?:user|human)["'],"""
)


def said_in(reply: Any) -> str | None:
    """The text of the model's last turn; None if there is none. Raises Unreadable."""
    match reply:
        case [{"role": "assistant", "content": str(text), **more}] if not more:
            return text  # a short cut for the form that a trainer gives
    try:
        value = parsed(reply)
        if isinstance(value, str) and _STARTS_AS_DATA.match(value) and _PRINTED_CHAT.search(value):
            raise Unreadable("it is a chat that is cut short, or not saved as JSON")
        return _text(value)
    except RecursionError:
        raise Unreadable("it is nested too deeply") from None


def parsed(value: Any) -> Any:
    """CSV and JSON Lines keep lists and messages as JSON text, and pandas as Python's."""
    if isinstance(value, bytes):
        value = value.decode(errors="backslashreplace")
    if not (isinstance(value, str) and _STARTS_AS_DATA.match(value)):
        return value
    with suppress(ValueError, RecursionError):
        return json.loads(value)
    if value.rstrip().endswith(("]", "}")):
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            with_commas = _PRINTED_ITEM.sub(lambda item: item[1] + "," * bool(item[2]), value)
            if isinstance(found := ast.literal_eval(with_commas.strip()), list | dict):
                return found
    return value


def _text(value: Any) -> str | None:
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    if isinstance(value, Mapping):
        return _text_of_object(_present(value))
    if isinstance(value, _LISTS):
        return _text_of_list(list(value))
    if hasattr(value, "model_dump"):  # as the providers' clients and LangChain give them
        return _text(value.model_dump())
    return said_in(str(value))


def _present(value: Mapping[Any, Any]) -> dict[str, Any]:
    """Arrow gives each object the keys of all the others, with nulls."""
    return {str(key): item for key, item in value.items() if item is not None}


def _text_of_object(value: dict[str, Any]) -> str | None:
    if _ran_out(value):
        raise CutOff(RAN_OUT_MESSAGE)
    role = _role(value)
    if _is_not_speech(value) or role not in (None, *MODEL_ROLES):
        return None
    keys = [key for key in _KEYS_OF_OBJECTS if _holds_objects(value.get(key))]
    if role or value.keys().isdisjoint(_ANSWER_KEYS):
        keys += [key for key in (*_KEYS_OF_TEXT, *["value"] * bool(role)) if key in value]
    if not (keys or role):
        value = {key: item for key, item in value.items() if key not in _THOUGHT_KEYS} or value
        return json.dumps(value, ensure_ascii=False, default=_as_json, skipkeys=True)
    texts = (_joined(value[key]) if role else _text(value[key]) for key in keys)
    return next(filter(None, texts), "" if role else None)


def _as_json(value: Any) -> Any:
    return value.tolist() if isinstance(value, np.ndarray) else str(value)


def _holds_objects(value: Any) -> bool:
    first = value[0] if isinstance(value, _LISTS) and len(value) else value
    return isinstance(first, Mapping)


def _ran_out(value: Mapping[str, Any]) -> bool:
    if isinstance(more := value.get("response_metadata"), Mapping):  # LangChain
        value = {**value, **more}
    return any(re.search(RAN_OUT, str(value[key])) for key in _FINISH_KEYS.intersection(value))


def _is_not_speech(part: Mapping[str, Any]) -> bool:
    return (
        bool(_NOT_SPEECH.search(str(part.get("type"))))  # Anthropic, OpenAI, Mistral, Inspect
        or part.get("thought") is True  # Gemini
        or str(part.get("channel")) in ("analysis", "commentary")  # gpt-oss
        or any(part.get(key) is not None for key in _NOT_SPEECH_KEYS)
    )


def _role(value: Any) -> str | None:
    """Who wrote it, if it is a message."""
    if isinstance(value, _LISTS) and len(value) == 2 and isinstance(value[0], str):
        return value[0] if value[0] in _ROLES else None  # ("user", "Solve this.")
    if hasattr(value, "model_dump"):
        value = value.model_dump()
    if not isinstance(value, Mapping):
        return None
    if value.get("role") is not None:
        return str(value["role"]).lower()
    for name in map(value.get, _ROLE_KEYS):
        if isinstance(name, str) and name.lower() in _ROLES:
            return name.lower()
    within = (_role(value.get(key)) for key in ("author", "kwargs"))  # ChatGPT, LangChain's dumpd
    return next(filter(None, within), None)


def _joined(content: Any) -> str | None:
    """The parts of one message."""
    if not isinstance(content, _LISTS):
        return _text(content)
    return "\n".join(filter(None, map(_text, content)))


def _text_of_list(items: list[Any]) -> str | None:
    """One chat, the parts of one message, or the moves of one answer."""
    roles = list(map(_role, items))
    if any(roles):
        return _last_turn(list(zip(roles, items, strict=True)))
    if len(items) < 2:
        return _text(parsed(items[0])) if items else ""
    if all(map(_is_typed_part, items)) or any(map(_is_silent, items)):
        return _joined(items) or None
    if not any(isinstance(item, Mapping) and _FINISH_KEYS.intersection(item) for item in items):
        texts = [_text(item) or "" for item in items]
        if all(map(is_one_move, texts)) and len(set(texts)) > 1:
            return ", ".join(texts)
    raise SeveralAnswers


def _is_typed_part(item: Any) -> bool:
    return isinstance(item, Mapping) and item.get("type") in ("text", "output_text")


def _is_silent(item: Any) -> bool:
    return isinstance(item, Mapping) and _is_not_speech(item)


def _last_turn(messages: Sequence[tuple[str | None, Any]]) -> str | None:
    """If the model's last turn says nothing, an earlier one does not stand in for it."""
    if len(messages) > 1 and all(
        role in MODEL_ROLES and _is_whole(each) for role, each in messages
    ):
        raise SeveralAnswers
    backwards = dropwhile(lambda message: message[0] not in MODEL_ROLES, reversed(messages))
    turn = takewhile(lambda message: message[0] not in _USER_ROLES, backwards)
    own = (each for role, each in turn if role in MODEL_ROLES)
    texts = (_text(each[1] if isinstance(each, _LISTS) else each) for each in own)
    return next(filter(None, texts), None)


def _is_whole(message: Any) -> bool:
    """Whether it could be a reply by itself, and not one step of a turn."""
    steps = ("channel", "phase", "tool_calls")
    return not (isinstance(message, Mapping) and any(map(message.get, steps)))
