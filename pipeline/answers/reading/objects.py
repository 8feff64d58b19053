"""JSON in a reply. An object's answer is under one of its own keys, and in none of its texts."""

import re

from pipeline.answers.reading.errors import CutOff
from pipeline.answers.reading.patterns import STRING
from pipeline.answers.reading.whole import is_blank

_KEY = r"""["']([^"'\n]{1,40})["']\s*+:"""
_OBJECT = re.compile(rf"\{{(?=\s*+{_KEY})")
_TOKEN = re.compile(rf"{_KEY}|(?<![a-z]){STRING}|[\[\]{{}}]")
_ANSWER_KEY = re.compile(r"(?:final[_ ]?)?(?:answer|moves)")
_THOUGHT_KEY = re.compile(
    r"thinking|thoughts?|reason(?:ing(?:_content)?)?|scratchpad|analysis|explanation"
)
_TOOL_KEYS = {"arguments", "parameters", "args", "input", "action_input", "tool", "tool_calls"}
_MARK = re.compile("answer|box")


def with_json_answers_tagged(text: str) -> str:
    """Each object gives way to its answer in tags, or else to its fields with no mark in them."""
    kept, end = [], 0
    while "{" in text and (found := _OBJECT.search(text, end)):
        kept.append(text[end : found.start()])
        fields, closed_at = _fields(text, found.start())
        if closed_at is None:
            if fields and _THOUGHT_KEY.fullmatch(fields[-1][0]):
                raise CutOff("the reply ends before its thinking does")
            return "".join([*kept, "<answer>unclosed ", text[found.start() :]])
        kept.append(_in_place_of(fields))
        end = closed_at
    return "".join([*kept, text[end:]]) if kept else text


def _fields(text: str, start: int) -> tuple[list[tuple[str, str]], int | None]:
    """The keys and values of the object at `start`, and where it ends, if it does."""
    keys, depth, end = list[re.Match[str]](), 0, None
    for token in _TOKEN.finditer(text, start):
        depth += (token[0] in "[{") - (token[0] in "]}")
        if not depth:
            end = token.end()
            break
        if depth == 1 and token[1]:
            keys.append(token)
    stops = [*(key.start() for key in keys[1:]), end - 1 if end else len(text)]
    return [(key[1], text[key.end() : stop]) for key, stop in zip(keys, stops, strict=False)], end


def _in_place_of(fields: list[tuple[str, str]]) -> str:
    answers = [value for key, value in fields if _ANSWER_KEY.fullmatch(key)]
    answers = answers or [value for key, value in fields if key == "solution"]
    if not answers and any(key in _TOOL_KEYS for key, _ in fields):
        return " a call of a tool "
    if any(value.strip(", \n") == "false" for _, value in fields):
        # Beside "solvable": false, an empty list does not say that no move is needed.
        answers = [value for value in answers if not is_blank(value)]
    if answers:
        return "".join(f"\n<answer>{value}</answer>\n" for value in answers)
    rest = " ".join(f"{key} {value}" for key, value in fields if not _THOUGHT_KEY.fullmatch(key))
    return _MARK.sub("text", rest) or " a thought "
