"""The forms here are model-written, after the ways in which chat models and planners answer."""

import json
import random
from pathlib import Path

import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

import pipeline
from pipeline.answers.reading import NO_SOLUTION, Unreadable, read_answer
from pipeline.answers.reading.moves import read_closing_list
from pipeline.answers.reading.prose import Prose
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
IN_PROSE = [
    f"<answer>{WRONG}</answer> No, wait. <answer>{RIGHT}</answer>",
    f"<answer>{RIGHT}</answer>\n\\boxed{{{WRONG}}}\nAnswer: {WRONG}\n```\n{WRONG}\n```\n{WRONG}",
    f"\\boxed{{{RIGHT}}}\nAnswer: {WRONG}\n```\n{WRONG}\n```\n{WRONG}",
    f"Answer: {RIGHT}\n```\n{WRONG}\n```\n{WRONG}",
    f"```\n{WRONG}\n```\nBetter:\n```\n{RIGHT}\n```\nand not {WRONG}.",
    f"<ANSWER>\n{RIGHT}\n</ANSWER> I used <answer> tags, as asked.",
    f"I will use <answer></answer> tags. Not {WRONG}. <answer>{RIGHT}",
    f"<final_answer>The moves are {RIGHT}.</final_answer> {WRONG}",
    f"<answer>Since {WRONG} fails, \\boxed{{{RIGHT}}}</answer>",
    f"<think><answer>{WRONG}</answer></think>{RIGHT}",
    f"\\boxed{{{WRONG}}}, I think.</think>\n{RIGHT}",
    f"{RIGHT}\n<think>or \\boxed{{{WRONG}}}",
    f"<thinking>Answer: {WRONG}</thinking> {RIGHT} <think>{WRONG}</think>",
    f"[THINK]Answer: {WRONG}[/THINK]{RIGHT}",
    f"<|channel|>analysis<|message|>Answer: {WRONG}<|end|><|channel|>final<|message|>{RIGHT}",
    f"The moves are {RIGHT}, so the minimum is $\\boxed{{2}}$.",
    f"{RIGHT}\n\nFinal answer: 2 moves",
    f"Answer: {WRONG}\nThat is illegal.\n**Final Answer:** {RIGHT}",
    f"**Answer**: {RIGHT}\n\nExplanation: a2c1 frees a2, whereas {WRONG} fails.",
    f"Answer: {RIGHT}\na2c1 is the key move.",
    f"### Final Answer\n\n{RIGHT}\n\nNote that {WRONG} fails.",
    f"The final answer is {RIGHT}. I hope it is correct; {WRONG} was not.",
    f"Answer: The shortest sequence is {RIGHT}. Note that {WRONG} fails.",
    f"Answer: Let me think. {WRONG} fails. So it must be {RIGHT}.",
    "Answer:\n1. a2c1\n2. c2a1\n\nCheck:\n1. a2c1 is legal.",
    f'{{"moves": ["a2c1", "c2a1"], "reasoning": "{WRONG} fails"}}',
    f"So the answer is **{RIGHT}** (a3b1 does not work).",
    f"The answer is {WRONG}. Wait, it is {RIGHT}.",
    f"Answer: {RIGHT}\n\nLet me verify the answer: a2c1 is legal.",
    f"Answer:\nAfter trying a3b1, I found:\n```\n{RIGHT}\n```",
    f"<answer>{RIGHT}</answer> in the form <answer>...</answer>",
    f"It goes in \\boxed{{}}. Answer: {RIGHT}",
    "To begin, send a2 to c1, which frees a2. Next, move c2 to a1.",
    "a2c1 (frees a square), c2a1 (done)",
    f"{WRONG}\n1. a2c1\n2. c2a1",
    f"<answer>{WRONG} fails. Answer: {RIGHT}</answer>",
    f"{RIGHT}. And I thought that it was unsolvable!",
    f"Maybe the answer is {WRONG}? No. The moves are {RIGHT}",
    f"Start:{BOARD}Play {RIGHT} to get:{BOARD}",
    f"Try {WRONG}.\n\n{RIGHT}",
    f"Try a3b1\n{RIGHT}",
    "Try a3b1.\na2c1\nc2a1",
    f"{WRONG}\n\n{RIGHT}",
    f"a3b1? {RIGHT}",
    f"Not a3b1. {RIGHT}",
    f"a3b1 (illegal)\n{RIGHT}",
    f"Draft: {WRONG}\n{RIGHT}",
    f"{WRONG}\nMoves: {RIGHT}",
    f"{WRONG} or {RIGHT}",
    f"The solution is {RIGHT}. Now the black knights are on a1, c1 and the white on a3 and c3.",
    f"{RIGHT}. There is no solution in 1 move, and no shorter solution.",
    f"At first it looks unsolvable, but it is not: {RIGHT}",
    f"On this 3x3 board (step1 of v2): {RIGHT}",
    "First, move the black knight from a2 to c1. Then move the other black knight from c2 to a1.",
    "a2c1 and then c2a1",
    "The knight on a2 jumps to the empty square c1, followed by c2 to a1.",
    "The moves are: a2c1\nc2a1\nand that is all.",
    "a2c1  # frees a2\nc2a1  # done",
    "Here you go:\n1. a2c1 (the left knight goes home)\n2. c2a1 (unlike a3b1, this helps)\nDone.",
    "1. **a2c1**: Move the knight from a2 to c1.\n2. **c2a1**: Move the knight from c2 to a1.",
    "1. Free the corner: a2c1\n   - so c2a1 can follow\n2. Finish: c2a1\n   - not a3b1",
    f"**Step 1:** a2 → c1{BOARD}Next comes c2a1.\n\n**Step 2:** c2 → a1{BOARD}Solved!",
    "### Move 1\nSend a2 to c1.\n\n### Move 2\nSend c2 to a1.",
    "Candidates:\n- a3b1\n- c3b1\n\nBest:\n- a2c1 frees a2\n- c2a1 ends it",
    "1. a3b1\n2. b1c3\n\n1. a2c1\n2. c2a1",
    f"1. a2c1\n2. c2a1\n\n{RIGHT}",
    f"1. Try a3b1: no use.\n2. Try c3b1: no use.\n3. Try a2c1. Good, so play {RIGHT}.",
    f"1. Try a3b1.\n2. Instead {RIGHT} works.",
    "| # | Move | Why |\n|---|---|---|\n| 1 | a2c1 | goes home |\n| 2 | c2a1 | so does this |",
    # Remarks after the answer.
    f"<answer>{RIGHT}</answer> They are between `<answer>` and `</answer>`, unlike {WRONG}.",
    f"<answer>{RIGHT}</answer> I used the <answer></answer> tags.",
    f"<answer>{RIGHT}</answer> It is in <answer></answer>.",
    f"<answer>{RIGHT}</answer> I opened an <answer> tag and closed it with </answer>.",
    f"<answer>{RIGHT}</answer> This is not the only way, and it does not fail.",
    f"<answer>{RIGHT} (there is no shorter solution)</answer>",
    f"{RIGHT}. No solution takes a single move.",
    f"{RIGHT}\n\nNo solution can beat this.",
    f"{RIGHT}. It cannot be solved more quickly.",
    f"{RIGHT}, not {WRONG}.",
    f"I play {RIGHT} rather than {WRONG}.",
    f"Play {RIGHT}. Note that {WRONG} would not help.",
    f"{RIGHT} is not only legal but optimal.",
    f"{RIGHT}. That is right, and no move is illegal.",
    f"{RIGHT}\nIllegal moves: none.",
    f"{RIGHT} (no illegal moves)",
    f"{WRONG} is wrong: {RIGHT}",
    f"<answer>{RIGHT}</answer>\n\nThis does not work in fewer moves.",
    f"<answer>{RIGHT}, which cannot be shortened</answer>",
    f"{RIGHT}\nEach knight must move, and no solution skips either.",
    f"Why not play {RIGHT}",
    f"If I am not wrong: {RIGHT}",
    f"Answer: not {WRONG} but {RIGHT}",
    # JSON.
    f'{{"answer": "{RIGHT}", "explanation": "A wrong answer: <answer>{WRONG}</answer>"}}',
    f'{{"result": "{RIGHT}", "thoughts": ["Try {WRONG}", "Answer: \\"{WRONG}\\""]}}',
    f"{{'moves': '{RIGHT}', 'tried': '{WRONG}'}}",
    f'{{"answer": "{RIGHT}", "start": "a3", "end": "b1"}}',
    # Words that only look like the marks of a thought.
    f"Analysis of the board shows {RIGHT}",
    f"analysis: two knights must move.\nanswer: {RIGHT}",
    f"Sure. Here is my thought process: {WRONG} fails. <answer>{RIGHT}</answer>",
]

CLAIMS = [
    *("No", "NO.", "-1", "-1.0", "unsolvable", "**Impossible**", "No solution", "no_solution"),
    *("There is no solution.", "No solution exists", "This puzzle is not solvable.", "None"),
    *("<answer>No</answer>", r"\boxed{-1}", r"\boxed{\text{No solution}}", "Answer: no"),
    *('{"answer": "unsolvable"}', "No, it's impossible.", "The goal is not reachable."),
    *("There is no solution to this puzzle.", "It is impossible to reach the goal."),
]


def read(text, extract):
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
        "I tried a3b1, which fails. Here is what works:\n\n{}\n\nThat should do it.",
        "<think>a3b1</think>\n<answer>\n{}\n</answer>\nnot a3b1",
        "a3b1 fails.\n\n**Final answer:**\n{}\n\nUnlike a3b1, it works.",
    ],
)
def test_any_markup_goes_with_any_place(frame):
    texts = [frame.format(text) for text in MARKED_UP]
    assert {text: got for text in texts if (got := read(text, True)) != RIGHT} == {}


def test_the_final_answer_is_taken_out_of_prose():
    assert {text: got for text in IN_PROSE if (got := read(text, True)) != RIGHT} == {}


def test_the_manuals_replies():
    page = (ROOT / "docs" / "grading.md").read_text(encoding="utf-8")
    replies = page.split("```text\n")[1].split("```")[0].splitlines()
    assert {read(reply, True) for reply in replies} == {RIGHT}


def test_it_is_the_place_that_decides_and_not_the_moves():
    for text in filter(lambda text: RIGHT in text and WRONG in text, IN_PROSE):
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
        ("1. a1a1\n2. z9c1", "a1a1 z9c1"),
        *((blank, "") for blank in ["", " \n", "[]", "<answer></answer>", "```\n```", "Answer:"]),
        *((claim, NO_SOLUTION) for claim in CLAIMS),
    ],
)
def test_other_readings(text, moves):
    assert read(text, False) == read(text, True) == moves


@pytest.mark.parametrize(
    "text",
    [
        f"I tried {WRONG}, and more. Hence the puzzle is unsolvable.",
        f"{WRONG} fails.\n\nNo",
        f"Answer: no solution. For instance, {WRONG} fails.",
        f"{WRONG} fails. There is no solution, because one move cannot change the order.",
        f'{{"answer": "no solution", "tried": "{WRONG}"}}',
        f"{WRONG} <answer>By parity, this cannot be solved.</answer>",
    ],
)
def test_a_claim_in_prose(text):
    assert read(text, True) == NO_SOLUTION


@pytest.mark.parametrize(
    "text",
    [
        *("I don't know", "42", "-12", "a2", "no idea", "If there is no solution, say so.", "..."),
        f"<think>{RIGHT}",
        f"<think>{RIGHT}</think> Done.",
        f"{RIGHT} <answer>I give up</answer>",
        f"{RIGHT}\nAnswer: I give up",
        f"<answer>{WRONG} or {RIGHT}</answer>",
        f"<answer>{RIGHT} or {WRONG}</answer>",
        f"\\boxed{{{RIGHT}, or it is unsolvable}}",
        f"<answer>{RIGHT} does not work</answer>",
        f"<answer>{RIGHT}</answer> Wait, that's wrong.",
        f"\\boxed{{\\text{{not }} {RIGHT}}}",
        f"\\boxed{{{RIGHT}}} is illegal.",
        f"The answer is not {RIGHT}.",
        f"I don't think the answer is {RIGHT}",
        f"Answer: {RIGHT}\nNo, that doesn't work.",
        f"{RIGHT} is wrong because c1 is taken.",
        f"<answer>I can't tell whether {RIGHT} works</answer>",
        f"<answer>Definitely NOT: {RIGHT}</answer>",
        f"{RIGHT} cannot be right.",
        f"{RIGHT} isn't the solution",
        f"I tried {RIGHT}, but it failed.",
        f"Try {RIGHT}. But then c2a1 is illegal.",
        "It is not true that there is no solution.",
        "No solution takes 1 move.",
        f'{{"moves": null, "tried": "{RIGHT}"}}',
    ],
)
def test_no_answer_is_made_up(text):
    assert read(text, False) is read(text, True) is None


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a2c1 then home", "move 2, 'then'"),
        (f"I think {RIGHT}", "move 1, 'i'"),
        ("a2c1 b3 c2a1", "move 2, 'b3'"),
        (f"<think>a3b1</think>{RIGHT}", "only --extract"),
        (f"Answer: {WRONG}\nAnswer: {RIGHT}", "move 3, 'answer:'"),
    ],
)
def test_without_extraction_a_stray_word_is_named(text, cause):
    with pytest.raises(Unreadable, match=cause):
        read_answer(text)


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
        assert not read(f"{opening}{thought}", extract)
        assert not read(f"{opening}{thought}{closing}", extract)
        assert not read(f"{opening}<analysis>So</analysis>{thought}", extract)


def test_other_thoughts():
    assert read(f"final{RIGHT}", True) == RIGHT
    assert not read(f"thought\nPerhaps <answer>{RIGHT}</answer>", True)  # its end leaves no mark
    assert not read(f'{{"reasoning": "The final answer is {RIGHT}, or', True)


@pytest.mark.parametrize(("name", "column"), [("replies", "reply"), ("chat-parts", "messages")])
def test_the_samples_are_graded_as_expected(tmp_path, name, column):
    sample = Path(__file__).parent / "samples" / f"{name}.jsonl"
    pipeline.grade(sample, tmp_path / "grades", moves_column=column, extract=True)
    rows = pq.read_table(tmp_path / "grades" / "results").to_pylist()
    assert len(rows) == len(sample.read_text().splitlines())
    for row in rows:
        assert row["score"] == (row["expected"] == "optimal"), row[column]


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
]


@pytest.mark.slow
@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=30), st.booleans())
def test_what_was_read_reads_the_same_again(pieces, extract):
    moves = read("".join(pieces), extract)
    if moves and all(len(move) >= 4 for move in moves.split()):
        assert read(moves, extract) == moves


@given(
    st.lists(st.sampled_from([*PIECES, "\n1. a3b1\n2. b1c3", "\n- a3b1", " then "]), max_size=12),
    st.lists(st.sampled_from(["a2c1", "c2a1", "a1a2", "a10b8"]), min_size=2, max_size=5),
    st.sampled_from(["", "-", " to ", "->", " → "]),
)
def test_the_short_cut_for_a_closing_list_reads_as_the_long_way_does(before, moves, link):
    items = (f"\n{at}. {move[:-2]}{link}{move[-2:]}" for at, move in enumerate(moves, 1))
    text = "".join([*before, *items])
    [the_long_way, _, _] = next(Prose(text).sequences(backwards=True))
    assert read_closing_list(text) == the_long_way == " ".join(moves)


def test_long_repetitive_texts_end():
    """In quadratic time, any of these would take hours."""
    pairs = random.Random(1).sample([a + b for a in PIECES for b in PIECES], 10)
    assert read("a1" + " " * 10**6 + "c1" + "\u0301\u0316" * 10**5, True) is None
    for piece in [*PIECES, *pairs]:
        assert read(piece * 20_000 + f"</think> <answer>{RIGHT}</answer>", True) == RIGHT
        assert read(f"{piece * 20_000}\n\nSo I say {RIGHT}", False) is None
        if not any(mark in piece.lower() for mark in "<{`"):
            assert read(f"{piece * 20_000}\n\nSo I say {RIGHT}", True) in (RIGHT, NO_SOLUTION)
