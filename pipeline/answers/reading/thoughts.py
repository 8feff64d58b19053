"""A reply without the model's thinking. docs/grading.md lists the marks by which that is known."""

import re

from pipeline.answers.reading.errors import CutOff, Unreadable
from pipeline.answers.reading.patterns import has_any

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
# Each mark has one of these, and they are quicker to look for.
_SIGNS = ("|>", "|channel", "[think", "[/think", "[begin", "◁", "assistant", " my ")
_TAG = re.compile(  # also <seed:think> and <longcat_think>
    r"<(/?)(?:[a-z]{1,12}[:_])?"
    r"(?:think|thinking|thoughts?|(reasoning|scratchpad|analysis|reflection|monologue))"
    r"(?: ?| [a-z_]+=[^<>\n]{0,200})>"
)
_BARE_CHANNEL = re.compile(r"\s*+(?:(analysis(?!:| [a-z]))|(thought\n)|final(?=[a-z][0-9]))")


def with_first_mark(text: str) -> str:
    """Decoded without special tokens, a reply begins with the bare name of its channel.

    Only its case tells that name from the first word of a sentence.
    """
    if not (channel := _BARE_CHANNEL.match(text)):
        return text
    if channel[2] and "<channel|>" not in text:  # Gemma
        raise Unreadable("the end of its thinking was removed with the special tokens")
    return ("<think>" if channel.lastindex else "</think>") + text[channel.end() :]


def without_thoughts(text: str) -> str:
    """`text` must be `cleaned` already."""
    for opening, closing in _MARKS if has_any(text, _SIGNS) else ():
        is_a_sentence = opening.startswith("here")  # which any model may write further on
        if not is_a_sentence or text.lstrip().startswith(opening):
            text = text.replace(opening, "<think>")
        text = text.replace(closing, "</think>")
    parts = _TAG.split(text)
    if len(parts) == 1:
        return text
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
    if open_tag:
        raise CutOff("the reply ends before its thinking does")
    return "\n\n".join(said)
