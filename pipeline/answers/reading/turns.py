"""What the model itself said last, in a text that also holds other turns, tools or our prompt."""

import re

from pipeline.answers.reading.patterns import has_any

MODEL_ROLES = ("assistant", "model", "ai", "gpt", "bot", "chatbot")

# The marks of chat templates are matched before the text is cleaned, since their case matters.
_TURN_MARK = re.compile(  # with the role whose turn it opens, if any
    r"""<(?: \|(?:im_start|start|start_header_id|header_start|start_of_role)\|>
        | start_of_turn> | \|turn> ) \s?(\w{1,20}) (?:<\|end_header_id\|>)?
    | <[|｜](?:im_)?
        ((?i:user|human|system|developer|assistant|bot|chatbot|observation|tool)) (?:_TOKEN)?[|｜]>
        (?:[a-z]{1,9}<\|im_middle\|>)?
    | <(user|human|system|assistant)> | </s>(USER):
    | <｜tool▁outputs▁end｜>(?P<model>) | \[/(?:INST|TOOL_RESULTS)\](?P<assistant>)
    | \[INST\] | <\|(?:im_end|eot_id|eom_id|eot|endoftext|END_OF_TURN_TOKEN)\|>
    | <\|end\|>(?!<\|channel) | <end_of_turn> | <turn\|> | </s> | <｜end▁of▁sentence｜>""",
    re.VERBOSE,
)
_TURN_SIGNS = (
    "|>",
    "｜>",
    "_turn>",
    "/s>",
    "<eos>",
    "[INST",
    "[/",
    "<user>",
    "<human>",
    "<system>",
)  # each mark has one
# Decoded without special tokens, a mark leaves the bare name of its role.
_BARE_ROLE = re.compile(
    r"(?<![ \t])(?<!\|>)(?<!turn>)(user|assistant|ipython)\n|^(system|developer|model|tool)\n",
    re.MULTILINE,
)
_BARE_ROLE_SIGN = re.compile(r"\n(?<=[rtnl]\n)(?<=(?:user|tant|thon|odel|tool)\n)")  # sooner found
# What follows this has no bearing on the task, save in the templates that end each turn with it.
_END_OF_TEXT = re.compile(r"<(?:\|end_?of_?text\||eos)>(?!\s*+<\|(?:user|start_of_role)\|>)")
_PADDING = re.compile(r"(?:\s|<\|end_?of_?text\|>|</?s>|<[be]os>|<pad>)*+")

_TOOL = r"(?:tool|function)[_▁]?(?:call|response|result|output|use|code)s?(?:_section)?"
_TOOL_TAG = (
    rf"(?:[a-z]{{1,12}}:)?(?:{_TOOL}|tool|function|invoke|observation|information|interpreter)"
)
_TOOL_MARK = re.compile(  # the one group is a closing mark
    rf"""<(?: ( /{_TOOL_TAG}> | {_TOOL}\|> | \|(?:{_TOOL}[_▁]end|(?:/|end_){_TOOL}|end_action)\|> )
    | {_TOOL_TAG} (?:[ =][^<>\n]{{0,200}})?>
    | \|{_TOOL}(?:[_▁](?:begin|start))?\|?> | \|(?:start_(?:{_TOOL}|action)|python_tag)\|> )""",
    re.VERBOSE,
)
# Ways to write a tool's part that have no mark of their own, each with a sign that is soon found.
_UNMARKED_TOOLS = (
    ("`", re.compile(rf"```(?:output|{_TOOL})\s.*?(?:```|\Z)", re.DOTALL)),
    ("/", re.compile(r"</(?:code|python|search)>\s*+<(output|result)>.*?(?:</\1>|\Z)", re.DOTALL)),
    ("[", re.compile(rf"\[{_TOOL}\].*", re.DOTALL)),
    (":", re.compile(r"action input:.*?(?=\n(?:thought|final answer):|\Z)", re.DOTALL)),  # ReAct
)

_LABEL = re.compile(
    r"\n[#*\[ ]{0,6}+(?=[a-z ]{1,13}+[*\]]{0,3}+:)"
    r"(?:(user|human|system|instruction|tool(?: (?:result|output|response))?)"
    rf"|({'|'.join(MODEL_ROLES)}|response)|question|q)[*\] ]{{0,3}}+:"
)
_PROMPT_START = "solve this puzzle in as few moves as possible."
_PROMPT_END = re.compile(
    r"reach the goal \([^()\s]++\)\s++(?:[0-9]++ \|(?: [01*#](?!\S| \|))++\s++)++a(?: [b-z]\b)*+"
)
_PROMPT_EXAMPLE = re.compile(
    r"(?:an example, on another board\.[^<]{0,300}+<answer>|<answer>(?=x7y8))"
    r"[^<]{0,9}+(?:</answer>)?"
)


def template_turn(text: str) -> str:
    """The model's last turn, by the marks of a chat template or what is left of them.

    A text begins in the model's turn, since a completion does.
    """
    if _BARE_ROLE_SIGN.search(text):
        text = _BARE_ROLE.sub(r"<|start|>\1\2\n", text)
    if not has_any(text, _TURN_SIGNS):
        return text
    text = text.replace(" ASSISTANT:", "<|assistant|>")  # Vicuna
    text = _END_OF_TEXT.split(_PADDING.sub("", text, 1), 1)[0]
    turn, start, is_model = "", 0, True
    for mark in _TURN_MARK.finditer(text):
        if is_model:
            turn = text[start : mark.start()]
        role = mark.lastgroup or mark[mark.lastindex or 0]
        start, is_model = mark.end(), role.lower() in MODEL_ROLES
    return text[start:] if is_model else turn


def without_tools(text: str) -> str:
    """The last words that are neither a call of a tool nor its reply."""
    for sign, pattern in _UNMARKED_TOOLS:
        if sign in text:
            text = pattern.sub("<tool_call></tool_call>", text)
    parts = _TOOL_MARK.split(text) if "<" in text else [text]
    if len(parts) == 1:
        return text
    closes = [True, *map(bool, parts[1::2]), False]
    own = (part for at, part in enumerate(parts[::2]) if closes[at] and not closes[at + 1])
    return next(filter(str.strip, reversed([*own])), "")


def last_written_turn(text: str) -> tuple[str, list[str]]:
    """By labels such as "User:", and by copies of our prompt, which a model may write itself.

    So it also gives the earlier stretches that are the model's, and that a new task follows.
    """
    parts = _LABEL.split(f"\n{_without_prompts(text)}")
    if len(parts) == 1:
        return parts[0], []
    turn, earlier, is_model, is_labelled = parts[0], [], True, False
    for other, model, following in zip(parts[1::3], parts[2::3], parts[3::3], strict=True):
        if is_model and not is_labelled and not model:
            earlier.append(turn)
        if other or model:
            is_model, is_labelled = bool(model), True
        if model or (is_model and following.strip()):
            turn = following
    return turn, earlier


def _without_prompts(text: str) -> str:
    """A whole copy gives way to a label. Of a part, only the example could pass for an answer."""
    if "x7y8" not in text and not ("|" in text and "on another board" in text):
        return text
    kept, *copies = _PROMPT_EXAMPLE.sub("", text).split(_PROMPT_START)
    return "\nquestion:".join([kept, *(_PROMPT_END.split(copy, 1)[-1] for copy in copies)])
