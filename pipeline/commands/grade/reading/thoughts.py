"""A reasoning model's thoughts are no part of its answer. docs/grading.md lists their marks."""

import re

from pipeline.commands.grade.reading.patterns import STRING
from pipeline.commands.grade.reading.whole import Unreadable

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
    """Of a cleaned text."""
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
