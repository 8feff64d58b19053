"""The forms here are model-written, after the ways in which chat models and planners answer."""

import json
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline.answers.reading import NO_SOLUTION, CutOff, Unreadable, read_answer
from tests.support.runs import ROOT

RIGHT, WRONG = "a2c1 c2a1", "a3b1 b1c3"

MARKED_UP = [
    *("a2c1 c2a1", "\n a2c1\r\nc2a1 \n", "a2c1, c2a1.", "a2c1;c2a1", "a2c1c2a1", "a2c1\n\nc2a1"),
    *("a2c1 | c2a1", "a2c1/c2a1", "a2c1-c2a1", "a2c1 -> c2a1", "a2c1→c2a1", "a2c1\tc2a1"),
    *("a2-c1 -> c2-a1", "a2 -> c1 -> c2 -> a1", "a2 c1 -> c2 a1", "a2,c1,c2,a1", "a2 c1\nc2 a1"),
    *("a2—c1 c2–a1", "a2=>c1 c2==>a1", "a2 → c1; c2 ⟶ a1", "a2 ➡️ c1, c2 ➜ a1", "a2>c1 c2>a1"),
    *("a2 to c1, c2 to a1", "from a2 to c1, from c2 to a1", "a2xc1 c2xa1", "a2:c1 c2:a1"),
    *("c1 <- a2, a1 ← c2", "to c1 from a2; to a1 from c2", "a2-&gt;c1 c2-&gt;a1", "a2_c1 c2_a1"),
    *("A2-C1, C2-A1", "ａ２ｃ１　c2a1", "a₂c₁ c₂a₁", "\ufeffa2c1\u200b c2a1", "“a2c1 c2a1”"),
    *("na2c1 nc2a1", "♞a2c1 ♞c2a1", "1. Na2-c1 Nc2-a1 *", "1. Na2c1 2. Nc2a1# 1-0", "Ba2c1 Bc2a1"),
    *("**a2c1 c2a1**", "_a2c1_ _c2a1_", "**a2**-**c1**, `c2` to `a1`", "`a2c1` `c2a1`"),
    *("- a2c1\n- c2a1", "* a2c1\n* c2a1", "• a2c1 • c2a1", "> a2c1\n> c2a1", "(a2c1) (c2a1)"),
    *("1. a2c1\n2. c2a1", "1) a2c1 2) c2a1", "1.a2c1 2.c2a1", "(1) a2c1 (2) c2a1", "① a2c1 ② c2a1"),
    *("1. a2c1\n1. c2a1", "1. a2c1\n\n2. c2a1", "1: a2c1\n2: c2a1", "1st: a2c1, 2nd: c2a1"),
    *("Move 1: a2c1\nMove 2: c2a1", "**Step 1:** a2c1\n\n**Step 2:** c2a1", "#1 a2c1\n#2 c2a1"),
    *("Black: a2c1\nBlack: c2a1", "1. a2c1 (a2 → c1)\n2. c2a1 (c2 → a1)", "a2c1 c2a1 (2 moves)"),
    "| Step | From | To |\n|---|---|---|\n| 1 | a2 | c1 |\n| 2 | c2 | a1 |",
    *("```\na2c1 c2a1\n```", "```text\na2c1\nc2a1\n```", "```a2c1 c2a1```", "~~~\na2c1 c2a1\n~~~"),
    *(
        r"\boxed{a2c1 c2a1}",
        r"$$\boxed{\text{a2c1},\ \text{c2a1}}$$",
        r"\(a_2 \to c_1, c_{2}a_{1}\)",
    ),
    r"\[ \boxed{a2 \rightarrow c1,\; c2 \rightarrow a1} \]",
    r"\boxed{\begin{array}{l} \texttt{a2c1} \\ \texttt{c2a1} \end{array}}",
    *("<answer>a2c1 c2a1</answer>", "<ol><li>a2c1</li><li>c2a1</li></ol>", "a2c1<br/>c2a1"),
    *("a2c1 c2a1<|im_end|>", "a2c1 c2a1</s>", "a2c1 c2a1<end_of_turn>", r"a2c1\nc2a1"),
    *("a2c1 c2a1<｜end▁of▁sentence｜>", "Answer: a2c1 c2a1", "Moves: a2c1\nc2a1"),
    *('["a2c1", "c2a1"]', "['a2c1' 'c2a1']", '[["a2","c1"],["c2","a1"]]', "(a2, c1), (c2, a1)"),
    *('["B,A2,C1", "B,C2,A1"]', '{"moves": ["a2c1", "c2a1"]}', '{"answer": "a2c1 c2a1"}'),
    '[{"from": "a2", "to": "c1"}, {"to": "a1", "from": "c2"}]',
    json.dumps([{"from": "a2", "to": "c1"}, {"from": "c2", "to": "a1"}], indent=2),
    '[\n  [\n    "a2",\n    "c1"\n  ],\n  [\n    "c2",\n    "a1"\n  ]\n]',
    *("a2;c1 c2;a1", "a2...c1 c2...a1", "Na2-Nc1 Nc2-Na1", "a) a2c1\nb) c2a1", "a2c1 then c2a1"),
    *(
        "a2&rarr;c1&nbsp;c2a1",
        r"a2\u2192c1 c2\u2192a1",
        "\x1b[1ma2c1\x1b[0m c2a1",
        "<h1>a2c1</h1> c2a1",
    ),
    *(
        r"\boxed{\text{a}2\text{c}1 \text{c}_2\text{a}_1}",
        "\boxed{a2c1 c2a1}",
        "Turn 1: a2c1\nTurn 2: c2a1",
    ),
    '[{"from_square": "a2", "to_square": "c1"}, {"from_square": "c2", "to_square": "a1"}]',
    '[{"destination": "c1", "source": "a2"}, {"destination": "a1", "source": "c2"}]',
    "[{'to': 'c1', 'why': 'not b3', 'from': 'a2'}, {'from': 'c2', 'n': 2, 'to': 'a1'}]",
    '[{"move": "a2c1", "note": "unlike a3b1"}, {"step": 2, "move": "c2-a1", "legal": true}]',
    "target: c1, source: a2\ntarget: a1, source: c2",
    "- from: a2\n  to: c1\n- from: c2\n  to: a1",
    "(move-black a2 c1)\n(move-black c2 a1)\n; cost = 2 (unit cost)\n",
    "0.000: (MOVE-BLACK A2 C1) [1]\n1.000: (MOVE-BLACK C2 A1) [1]",
]

BOARD = "\n```\n3 | 0 * 0\n2 | * * 1\n1 | * * 1\n    a b c\n```\n"
MARKED = [
    # The last place counts, whatever its kind, and a code block only if there is no other.
    f"<answer>{WRONG}</answer> No, wait. <answer>{RIGHT}</answer>",
    f"<answer>{WRONG}</answer>\n<answer>{RIGHT}</answer>",
    f"<answer>{WRONG}</answer> That fails.\nFinal answer: {RIGHT}",
    f"Answer: {WRONG}\nThat is illegal, so \\boxed{{{RIGHT}}}",
    f"Answer: {WRONG}\nThat is illegal.\n**Final Answer:** {RIGHT}",
    f"Answer: {WRONG}. Hm, no. The final answer is {RIGHT}.",
    f"<answer>{RIGHT}</answer>\n```\n{WRONG}\n```\n{WRONG}",
    f"```\n{WRONG}\n```\nBetter:\n```\n{RIGHT}\n```\nand not {WRONG}.",
    f"Start:{BOARD}Play\n```text\n{RIGHT}\n```\nto get:{BOARD}",
    f"The answer is as follows:\n```\n{RIGHT}\n```",
    # Tags.
    f"<ANSWER>\n{RIGHT}\n</ANSWER> I used <answer> tags, unlike {WRONG}.",
    f"I will use <answer></answer> tags. Not {WRONG}. <answer>{RIGHT}",
    f"<final_answer>{RIGHT}</final_answer> {WRONG}",
    f"<answer>{RIGHT}</answer> in the form <answer>...</answer>",
    f"<answer>{RIGHT}</answer> They are between `<answer>` and `</answer>`, unlike {WRONG}.",
    f"<answer>{RIGHT}</answer> I used the <answer></answer> tags.",
    f"<answer>{RIGHT}</answer> It is in <answer></answer>.",
    f"<answer>{RIGHT}</answer> I opened an <answer> tag and closed it with </answer>.",
    f"<answer>{RIGHT}</answer>\n\nThere is no solution in fewer moves.",
    f"<answer>{RIGHT}</answer>\n\nSo the answer is {RIGHT}, which is optimal.",
    f"<answer>{RIGHT}</answer>\n\nThe answer is optimal, since {WRONG} fails.",
    f"<answer>{RIGHT}</answer>\n\nLet me check the answer: a2c1 is legal.",
    f"<answer>{RIGHT}</answer>\n\nCan it be done in one move? The answer is no.",
    f"<answer>{RIGHT}</answer> That is like the example, <answer>a1b3 c1a2</answer>",
    f"<answer>{RIGHT}</answer> If there were none I would write <answer>no solution</answer>.",
    f"<answer>{RIGHT}</answer>\n```python\nprint('Answer: {WRONG}')\n```",
    f"## Final Answer\n\nBoth knights go down.\n\n**<answer>{RIGHT}</answer>**",
    f"```xml\n<answer>{RIGHT}</answer>\n```",
    f"&lt;answer&gt;{RIGHT}&lt;/answer&gt;",
    f"<answer><answer>{RIGHT}</answer></answer>",
    f"Question: can a3b1 help? No.\nModel: a graph.\n<answer>{RIGHT}</answer>",
    # Boxes.
    f"**Final Answer**\n\n$$\\boxed{{\\text{{{RIGHT}}}}}$$\n\nThe minimum is $\\boxed{{2}}$.",
    f"Final Answer: The final answer is $\\boxed{{{RIGHT}}}$. I hope it is correct.",
    f"The answer is <|begin_of_box|>{RIGHT}<|end_of_box|>, unlike {WRONG}.",
    f"<answer>{RIGHT}</answer>\n\n\\boxed{{{RIGHT}}}",
    # Labels.
    f"It goes in \\boxed{{}}. Answer: {RIGHT}",
    f"{WRONG} fails.\n\nANSWER: {RIGHT}",
    f"**Answer**: {RIGHT}\n\nExplanation: a2c1 frees a2, whereas {WRONG} fails.",
    f"### Final Answer\n\n{RIGHT}\n\nNote that {WRONG} fails.",
    f"{WRONG} fails.\nAnswer\n{RIGHT}",
    f"### ✅ Final Answer (2 moves):\n```\n{RIGHT}\n```\nLet me know if you need more!",
    f"Final answer: {RIGHT}. This puts the black knights on a1 and c1.",
    f"The final answer is {RIGHT}. I hope it is correct.",
    f"{WRONG} fails. So the answer is **{RIGHT}**.",
    f"Here is my answer: {RIGHT}",
    f"Answer: {RIGHT}\n\nLet me verify the answer: a2c1 is legal.",
    f"Answer: {RIGHT}\n\nA wrong answer: c2a1",
    "Answer:\n1. a2c1\n2. c2a1\n\nCheck:\n1. a2c1 is legal.",
    f"\\textbf{{Answer:}} {RIGHT}",
    # JSON.
    f'{{"moves": ["a2c1", "c2a1"], "reasoning": "{WRONG} fails"}}',
    f'Here it is:\n```json\n{{"tried": "{WRONG}",\n "moves": ["a2c1", "c2a1"], "n": 2}}\n```',
    f'{{"answer": "{RIGHT}", "note": "A wrong answer: <answer>{WRONG}</answer>"}}',
    f'{{"result": "{RIGHT}", "thoughts": ["Try {WRONG}", "Answer: \\"{WRONG}\\""]}}',
    f'{{"moves": "{RIGHT}", "rejected": [{{"moves": "{WRONG}"}}]}}',
    f"{{'moves': '{RIGHT}', 'why': \"it's short\", 'tried': '{WRONG}'}}",
    f'{{"moves": "{RIGHT}", "answer": 2, "start": "a3", "end": "b1"}}',
    '<answer>{"moves": [{"from": "a2", "to": "c1"}, {"from": "c2", "to": "a1"}]}</answer>',
    f"With the graph {{'a3': ['b1', 'c2'], and so on: <answer>{RIGHT}</answer>.",
    # Thoughts, and words that only look like their marks.
    f"<think><answer>{WRONG}</answer></think>{RIGHT}",
    f"<thinking>Answer: {WRONG}</thinking> {RIGHT} <think>{WRONG}</think>",
    f"<|channel|>analysis<|message|>Answer: {WRONG}<|end|><|channel|>final<|message|>{RIGHT}",
    f"analysis: two knights must move.\nanswer: {RIGHT}",
    f"Sure. Here is my thought process: {WRONG} fails. <answer>{RIGHT}</answer>",
]

UNCLEAR = [
    *("I don't know", "42", "-12", "a2", "no idea", "If there is no solution, say so.", "..."),
    # Prose.
    f"I play {RIGHT}, since a3b1 does not work.",
    "First move a2 to c1, then c2 to a1. No solution uses one move, so this is optimal.",
    f"{RIGHT}. No, that is wrong.",
    f"I tried {WRONG}, and more. Hence the puzzle is unsolvable.",
    f"I will use <answer></answer> tags. The moves are {RIGHT}.",
    f"{RIGHT}\n\nFinal answer: two moves",
    f"```python\nprint(check('{RIGHT}'))\n```",
    f"Let me try:\n```\n{RIGHT}\n```\nHmm, does that work? Let me",
    f"<think>{RIGHT}</think> Done.",
    f"<think>{RIGHT}</think>",
    # A marked place that holds more than moves. No earlier one stands in for it.
    f"{RIGHT} <answer>I give up</answer>",
    f"<answer>anything except {RIGHT}</answer>",
    f"<answer>{WRONG} or {RIGHT}</answer>",
    f"<answer>~~{WRONG}~~ {RIGHT}</answer>",
    f"<answer>❌ {RIGHT}</answer>",
    f"<answer>不是 {RIGHT}</answer>",
    f"<answer>not \\boxed{{{RIGHT}}}</answer>",
    f"<answer>{RIGHT}</answer> Better: <answer>Nc1 Na1</answer>",
    f"<answer>{RIGHT}</answer> Better: <answer>c2a1 a2",
    f"<answer>{RIGHT}</answer> No: <answer>By parity, this cannot be solved.</answer>",
    f"<answer>{RIGHT}</answer> No move is needed after all.\n<answer></answer>",
    f"\\boxed{{{RIGHT}, or it is unsolvable}}",
    f"\\boxed{{\\neg {RIGHT}}}",
    "\\boxed{a2c1",
    f"Answer: {WRONG}\n\n## Final answer\n\nThe moves are these.\n\n{RIGHT}",
    f"Answer: {WRONG}. No. So the answer is {RIGHT}, which is optimal.",
    f"Answer: not {RIGHT}",
    f"Answer: no solution is shorter than {RIGHT}",
    f"The answer is not {RIGHT}.",
    f"I don't think the answer is {RIGHT}",
    f"Maybe the final answer is {RIGHT}",
    f"So the answer is {RIGHT}. Wait, is the first move legal",
    f"So the answer is {RIGHT}. Let me make sure that",
    f'{{"moves": null, "tried": "{RIGHT}"}}',
    '{"solvable": false, "moves": []}',
    f'{{"hint": "Answer: {RIGHT}"}}',
    f'Answer: {WRONG}\n{{"moves": ["a2c1", "c2',
    # An answer in pieces, or two answers.
    "The moves are \\boxed{a2c1} and \\boxed{c2a1}.",
    "Move 1: \\boxed{a2c1}, which frees a2.\nMove 2: \\boxed{c2a1}",
    f"Black: \\boxed{{{RIGHT}}}\nWhite: \\boxed{{{WRONG}}}",
    "Answer: a2c1\nNote that we must then play c2a1.",
    "<answer>a2c1</answer>\n<answer>c2a1</answer>",
    "First\n```\na2c1\n```\nand after that\n```\nc2a1\n```",
    f"\\boxed{{{RIGHT}}} The last move, \\boxed{{c2a1}}, fills the corner.",
    f"<answer>{RIGHT}</answer> or <answer>{WRONG}</answer>",
    f'<answer>["{RIGHT}", "c2a1 a2c1"]</answer>',
    '{"moves": [["a2c1", "c2a1"], ["c2a1", "a2c1"]]}',
    f"<answer>{RIGHT} (a2 to c1, c2 to a1)</answer>",
    f"Answer: {RIGHT}\n1. a2c1\n2. c2a1",
    f"Answer: {RIGHT}\n```\n{WRONG}\n```",
    "Answer: a2c1. Then the knight on c2 goes home.",
    "Answer:\n1. a2c1\n2. c2a1 (home)",
    f"{WRONG}\n\n{RIGHT}",
    f"a3b1? {RIGHT}",
]

CLAIMS = [
    *("No", "NO.", "-1", "-1.0", "unsolvable", "**Impossible**", "No solution", "no_solution"),
    *("There is no solution.", "No solution exists", "This puzzle is not solvable.", "None"),
    *("<answer>No</answer>", r"\boxed{-1}", r"\boxed{\text{No solution}}", "Answer: no"),
    *('{"answer": "unsolvable"}', "No, it's impossible.", "The goal is not reachable."),
    *("There is no solution to this puzzle.", "It is impossible to reach the goal."),
]


def read(text, extract=True):
    try:
        return read_answer(text, extract)
    except Unreadable:
        return None


@pytest.mark.parametrize("extract", [False, True])
def test_markup_never_changes_an_answer(extract):
    assert {text: got for text in MARKED_UP if (got := read(text, extract)) != RIGHT} == {}


@pytest.mark.parametrize(
    "frame",
    [
        "<think>a3b1</think>\n<answer>\n{}\n</answer>\nnot a3b1",
        "a3b1 fails.\n\n**Final answer:**\n{}\n\nThat should do it.",
    ],
)
def test_any_markup_goes_with_any_place(frame):
    texts = [frame.format(text) for text in MARKED_UP]
    assert {text: got for text in texts if (got := read(text, True)) != RIGHT} == {}


def test_the_marked_answer_is_read():
    assert {text: got for text in MARKED if (got := read(text, True)) != RIGHT} == {}


def test_the_manuals_replies():
    page = (ROOT / "docs" / "grading.md").read_text(encoding="utf-8")
    replies = page.split("```text\n")[1].split("```")[0].splitlines()
    assert {read(reply, True) for reply in replies} == {RIGHT}


def test_it_is_the_place_that_decides_and_not_the_moves():
    for text in filter(lambda text: RIGHT in text and WRONG in text, MARKED):
        swapped = text.replace(RIGHT, "\0").replace(WRONG, RIGHT).replace("\0", WRONG)
        assert read(swapped, True) == WRONG


@pytest.mark.parametrize(
    ("text", "moves"),
    [
        ("a3 -> b1 -> c3 -> a2", "a3b1 b1c3 c3a2"),
        ("a1 -> a3 -> c3 -> a1", "a1a3 a3c3 c3a1"),
        ("1. Ra1-a3 Qb1-Qc2 2. wBc1xa3", "a1a3 b1c2 c1a3"),
        ("White rook a1 to a3, black bishop from c1 to b2", "a1a3 c1b2"),
        ("a2\nc1\nc2\na1", RIGHT),
        ("a3-b1 -> c3-a2", "a3b1 c3a2"),
        ("a10b12 n1o3 Nn1o3 x1w3", "a10b12 n1o3 n1o3 x1w3"),
        ("a2c1 a2c1", "a2c1 a2c1"),
        ("<answer>a1b3 c1a2</answer>", "a1b3 c1a2"),
        ("1. a1a1\n2. z9c1", "a1a1 z9c1"),
        *((blank, "") for blank in ["", " \n", "[]", "<answer></answer>", "```\n```", "Answer:"]),
        *((claim, NO_SOLUTION) for claim in CLAIMS),
    ],
)
def test_other_readings(text, moves):
    assert read(text, False) == read(text, True) == moves


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (f"{WRONG} fails. <answer>no solution</answer>", NO_SOLUTION),
        (
            f"<answer>{WRONG}</answer> No.\nAnswer: impossible. The knights cannot pass.",
            NO_SOLUTION,
        ),
        (f'{{"answer": "no solution", "tried": "{WRONG}"}}', NO_SOLUTION),
        ("The knights are on a1 and c1 already.\n\n<answer></answer>", ""),
        ("No move is needed: <answer>\n</answer>.", ""),
        ("It is solved already: $\\boxed{}$", ""),
        ('{"reasoning": "a1 and c1 are filled", "moves": []}', ""),
    ],
)
def test_an_answer_without_moves(text, expected):
    assert read(text) == expected


def test_no_answer_is_made_up():
    assert {text: got for text in UNCLEAR if (got := read(text)) is not None} == {}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a2c1 then home", "move 2, 'then'"),
        (f"I think {RIGHT}", "move 1, 'i'"),
        ("a2c1 b3 c2a1", "move 2, 'b3'"),
        (f"<think>a3b1</think>{RIGHT}", "a thought"),
        (f"Answer: {WRONG}\nAnswer: {RIGHT}", "move 3, 'answer:'"),
    ],
)
def test_without_extraction_a_stray_word_is_named(text, cause):
    with pytest.raises(Unreadable, match=cause):
        read_answer(text, extract=False)


THOUGHTS = [
    *((f"<{tag}>", f"</{tag}>") for tag in ["think", "thought", "seed:think", "longcat_think"]),
    *((f"<{tag}>", f"</{tag}>") for tag in ["THINKING", "reasoning", "scratchpad"]),
    ('<think signature="e30=">', "</think>"),
    ("[THINK]", "[/THINK]"),
    ("◁think▷", "◁/think▷"),
    ("<|open|>think<|sep|>", "<|close|>think<|sep|><|open|>response<|sep|>"),
    ("<|channel>thought\n", "<channel|>"),
    ("<|channel|>analysis<|message|>", "<|end|><|start|>assistant<|channel|>final<|message|>"),
    ("<|channel|>commentary<|message|>", "<|end|><|start|>assistant<|channel|>final<|message|>"),
    ("analysis", "assistantfinal"),
    ("assistantanalysis", "assistantfinal"),
    ("assistantcommentary to=python ", "assistantfinal"),
    ("<|START_THINKING|>", "<|END_THINKING|><|START_RESPONSE|>"),
    ("<|begin_of_thought|>", "<|end_of_thought|><|begin_of_solution|>"),
    ("<|inner_prefix|>", "<|inner_suffix|>"),
    ("Here are my reasoning steps:\n", "\n[BEGIN FINAL RESPONSE]\n"),
    ("Here is my thought process:\n", "\nHere is my response:\n"),
]


@pytest.mark.parametrize(("opening", "closing"), THOUGHTS)
def test_a_thought_is_never_the_answer(opening, closing):
    thought = f"<answer>{WRONG}</answer>"
    assert read(f"{opening}{thought}{closing}{RIGHT}", True) == RIGHT
    assert read(f"{thought}{closing}{RIGHT}", True) == RIGHT  # the prompt opened it
    for extract in False, True:
        assert not read(f"{opening}{thought}{closing}", extract)
    for cut_off in f"{opening}{thought}", f"{opening}<analysis>So</analysis>{thought}":
        with pytest.raises(CutOff):
            read_answer(cut_off)


def test_other_thoughts():
    assert read(f"final{RIGHT}") == RIGHT
    assert not read(f"thought\nPerhaps <answer>{RIGHT}</answer>")  # its end leaves no mark
    for cut_off in f'{{"reasoning": "Answer: {RIGHT}', f"<answer>{RIGHT}</answer><think>Or":
        with pytest.raises(CutOff):
            read_answer(cut_off)


PIECES = [
    *(
        "a",
        "0",
        "a2",
        "c1",
        "a2c1",
        " ",
        "\n",
        "\n\n",
        "1. ",
        "2. ",
        "- ",
        "->",
        "to",
        "{",
        "}",
        "(",
        "```",
    ),
    *("<answer>", "</answer>", "<think>", "</think>", "\\boxed{", "Answer:", "no", "-1", "\ud800"),
    *('{"reason": ["', '{"to": "c1"', '"moves": "', "not ", "no solution "),
    *("the answer is ", "\nuser\n", "\nUser:", "<tool_call>", "'", '"', "[", "<|", "```output "),
]


@pytest.mark.slow
@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=30), st.booleans())
def test_what_was_read_reads_the_same_again(pieces, extract):
    moves = read("".join(pieces), extract)
    if moves and all(len(move) >= 4 for move in moves.split()):
        assert read(moves, extract) == moves


def test_long_repetitive_texts_end():
    """In quadratic time, any of these would take hours."""
    pairs = random.Random(1).sample([a + b for a in PIECES for b in PIECES], 10)
    assert read("a1" + " " * 10**6 + "c1" + "\u0301\u0316" * 10**5) == "a1c1"
    for piece in [*PIECES, *pairs]:
        assert read(f"{piece * 20_000}</think>\nassistant\n\\boxed{{{RIGHT}}}") == RIGHT
        for extract in False, True:
            assert read(f"{piece * 20_000}\n\nI say a5b7, or so", extract) is None
