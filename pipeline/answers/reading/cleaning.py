"""Cleans a reply for the reader: one spelling for each symbol, and none of a model's thinking.

docs/grading.md lists the marks by which thinking is known.
"""

import html
import re
import unicodedata
from collections.abc import Callable

from pipeline.answers.reading.patterns import STRING
from pipeline.answers.reading.whole import Unreadable

_NOT_ASCII = re.compile(r"[^\x00-\x7f]{1,32}")  # in pieces, since normalising can be quadratic
_SQUARE_UNDER_A_KEY = re.compile(
    r"""["'](?:(from|source|src|start|origin)|(to|target|destination|dest|dst|end)|move)"""
    r"""(?:_?(?:square|position|pos))?["']\s*+:\s*+["']([a-z][0-9][^"']{0,12})["']"""
)


def _move_of_object(found: re.Match[str]) -> str:
    """Its keys may come in any order, and among others, such as a reason."""
    fields = _SQUARE_UNDER_A_KEY.findall(found[0])
    sources = [square for source, _, square in fields if source]
    targets = [square for _, target, square in fields if target]
    if re.search(r"""(?:answer|moves|solution)["']\s*+:""", found[0]):
        return found[0]
    if len(sources) == len(targets) == 1:
        return f'"{sources[0]}{targets[0]}"'
    return f'"{fields[0][2]}"' if len(fields) == 1 and not sources + targets else found[0]


# Each starts with a substring that is quicker to look for than its pattern.
_RESPELLINGS: tuple[tuple[str, re.Pattern[str], Callable[[re.Match[str]], str]], ...] = (
    ("&", re.compile(r"&#?\w{1,8};"), lambda found: html.unescape(found[0])),
    ("\\u", re.compile(r"\\u([0-9a-f]{4})"), lambda found: chr(int(found[1], 16))),
    ("\x1b", re.compile(r"\x1b\[[0-9;]{0,20}m"), lambda _: ""),  # a terminal's colours
    ("\b", re.compile("\x08"), lambda _: "\\b"),  # \boxed, from a string that was not raw
    ("<h", re.compile(r"</?h[1-6]>"), lambda _: "\n"),  # not a square
    ("\\", re.compile(r"\\[a-z]{4,6}\{([a-z])\}(?=[0-9_])"), lambda found: found[1]),  # \text{a}2
    (
        "_",
        re.compile(r"_(?<=[^a-z][a-z]_)(?:\{([0-9]+)\}|(?=[0-9]))"),
        lambda found: found[1] or "",
    ),
    ("{", re.compile(r"\{\s*+[\"'][^{}]*+\}"), _move_of_object),
)


def cleaned(text: str) -> str:
    """In lower case, with escapes undone and each move that is a JSON object written as a2c1."""
    if not text.isascii():
        text = _NOT_ASCII.sub(lambda found: unicodedata.normalize("NFKC", found[0]), text)
    text = f" {text}".lower().replace("’", "'")
    for sign, pattern, replacement in _RESPELLINGS:
        text = pattern.sub(replacement, text) if sign in text else text
    return text[1:]


# What each model writes for <think> and for </think>, in lower case.
_MARKS = (
    ("[think]", "[/think]"),  # Magistral
    ("◁think▷", "◁/think▷"),  # Kimi
    ("<|open|>think<|sep|>", "<|close|>think<|sep|>"),  # Kimi K3
    ("<|channel>", "<channel|>"),  # Gemma
    ("<|channel|>analysis", "<|channel|>final"),  # gpt-oss
    ("<|channel|>commentary", "<|channel|>final"),
    ("assistantanalysis", "assistantfinal"),  # gpt-oss, decoded without its special tokens
    ("assistantcommentary", "assistantfinal"),
    ("<|start_thinking|>", "<|end_thinking|>"),  # Command
    ("<|begin_of_thought|>", "<|end_of_thought|>"),  # OpenThinker
    ("<|inner_prefix|>", "<|inner_suffix|>"),  # Apertus
    ("here are my reasoning steps:", "[begin final response]"),  # Apriel
    ("here is my thought process:", "here is my response:"),  # Granite
    ("here's my thought process:", "here's my response:"),
)
_SIGNS = ("|", "[", "◁", "assistant", " my ")  # each mark has one, and they are quicker to look for
_TAG = re.compile(  # also <seed:think> and <longcat_think>
    r"<(/?)(?:[a-z]{1,12}[:_])?(?:think|thinking|thoughts?|(reasoning|scratchpad|analysis))"
    r"(?: ?| [a-z_]+=[^<>\n]{0,200})>"
)
_UNDER_A_KEY = re.compile(
    r"""["'](?:thinking|thoughts?|reason(?:ing(?:_content)?)?|scratchpad|analysis|explanation)"""
    rf"""["']\s*+:\s*+(?:{STRING}|\[(?:[\s,]*+{STRING})++)"""
)
_BARE_CHANNEL = re.compile(r"\s*+(?:(analysis(?!:| [a-z])|thought\n)|final(?=[a-z][0-9]))")


def with_first_mark(text: str) -> str:
    """Decoded without special tokens, a reply begins with the bare name of its channel.

    Only its case tells that name from the first word of a sentence.
    """
    if not (channel := _BARE_CHANNEL.match(text)):
        return text
    return ("<think>" if channel[1] else "</think>") + text[channel.end() :]


def without_thoughts(text: str) -> str:
    """`text` must be `cleaned` already."""
    for opening, closing in _MARKS if any(sign in text for sign in _SIGNS) else ():
        is_a_sentence = opening.startswith("here")  # which any model may write further on
        if not is_a_sentence or text.lstrip().startswith(opening):
            text = text.replace(opening, "<think>")
        text = text.replace(closing, "</think>")
    parts = _TAG.split(text)
    said, open_tag = [parts[0]], None
    for closes, name, following in zip(parts[1::3], parts[2::3], parts[3::3], strict=True):
        name = name or "think"
        if not closes:
            open_tag = open_tag or name
        elif name == open_tag:
            said.append(following)
            open_tag = None
        elif not open_tag or name == "think":  # the prompt opened it
            said, open_tag = [following], None
    answer = "\n\n".join(said)
    if open_tag and not answer.strip():
        raise Unreadable("the text ends before its thinking does")
    return _UNDER_A_KEY.sub("", answer) if "{" in answer else answer
