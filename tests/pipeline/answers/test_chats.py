"""Model-written messages, in the shapes that the providers document."""

import json

import numpy as np
import pyarrow as pa
import pytest

import pipeline

BOARD, RIGHT, WRONG = "0*0/1*1/***", "a2c1 c2a1", "<answer>a3b1 c3a2</answer>"
ASKS = {"role": "user", "content": f"For example {WRONG}"}


def assistant(*parts):
    return {"role": "assistant", "content": list(parts)}


def replies(thought, said):
    """Each API's reply with this thought. `said` is empty if a token limit cut it short."""
    texts = [{"type": "text", "text": said}] * bool(said)
    bare = [{"text": said}] * bool(said)
    outputs = [{"type": "message", **assistant({"type": "output_text", "text": said})}] * bool(said)
    gemini = {"role": "model", "parts": [{"text": thought, "thought": True}, *bare]}
    deepseek = {"role": "assistant", "content": said or None, "reasoning_content": thought}
    return {
        "Anthropic": [assistant({"type": "thinking", "thinking": thought}, *texts)],
        "Anthropic, redacted": [assistant({"type": "redacted_thinking", "data": thought}, *texts)],
        "Bedrock": [assistant({"reasoningContent": {"reasoningText": {"text": thought}}}, *bare)],
        "DeepSeek": deepseek,
        "DeepSeek, a choice": {"index": 0, "message": deepseek},
        "Gemini": [{"role": "user", "parts": [{"text": WRONG}]}, gemini],
        "Gemini, a candidate": {"content": gemini, "finishReason": "STOP"},
        "Gemini, parts": gemini["parts"],
        "gpt-oss": [
            {"role": "assistant", "channel": "analysis", "content": thought},
            *[{"role": "assistant", "channel": "final", "content": said}] * bool(said),
        ],
        "Inspect": [assistant({"type": "reasoning", "reasoning": thought}, *texts)],
        "OpenAI": [
            {"type": "reasoning", "summary": [{"type": "summary_text", "text": thought}]},
            *outputs,
        ],
        "OpenAI, parts": [{"type": "reasoning_text", "text": thought}, *texts],
    }


@pytest.mark.parametrize(
    "stored",
    [lambda reply: reply, json.dumps, repr, lambda reply: pa.array([reply]).to_pylist()[0]],
    ids=["objects", "JSON", "Python", "Arrow"],
)
@pytest.mark.parametrize(
    ("thought", "said", "expected"), [(WRONG, RIGHT, 1), (f"<answer>{RIGHT}</answer>", "", 0)]
)
def test_only_what_is_said_counts(stored, thought, said, expected):
    forms = replies(thought, said)
    rewards = pipeline.reward(list(map(stored, forms.values())), BOARD, "guarini")
    assert dict(zip(forms, rewards, strict=True)) == dict.fromkeys(forms, expected)


def test_only_the_assistants_last_turn_counts():
    answers, thinks = assistant(RIGHT), assistant({"type": "thinking", "thinking": "Hm."})
    chats = [
        [ASKS, answers, ASKS],
        [ASKS, {"type": "reasoning", "summary": []}, answers],
        [ASKS, answers, {"role": "tool", "content": WRONG}, {"role": "assistant", "content": None}],
        [ASKS, answers, ASKS, thinks],
        [{"role": "user", "content": RIGHT}, {"type": "reasoning", "summary": []}],
    ]
    assert pipeline.reward(chats, BOARD, "guarini") == [1, 1, 1, 0, 0]


def chats(asks, says):
    """Each way to store a chat of two turns."""
    plain = [{"role": "user", "content": asks}, {"role": "assistant", "content": says}]
    kinds = [("human", asks), ("ai", says)]
    return {
        "a record": {"messages": plain, "answer": asks},
        "as NumPy prints it": str(np.array(plain)),
        "ChatGPT": [
            {"author": {"role": each["role"]}, "content": {"parts": [each["content"]]}}
            for each in plain
        ],
        "Cohere": [{"role": "USER", "message": asks}, {"role": "CHATBOT", "message": says}],
        "LangChain": [{"type": kind, "content": text} for kind, text in kinds],
        "LangChain, stored": [{"type": kind, "data": {"content": text}} for kind, text in kinds],
        "LangChain, dumped": [
            {"lc": 1, "type": "constructor", "kwargs": {"type": kind, "content": text}}
            for kind, text in kinds
        ],
        "LangChain, pairs": kinds,
        "ShareGPT": [{"from": "human", "value": asks}, {"from": "gpt", "value": says}],
        "ShareGPT, a tool": [
            {"from": "observation", "value": asks},
            {"from": "gpt", "value": says},
        ],
        "a call in Anthropic's": [
            assistant(
                {"type": "text", "text": says}, {"type": "tool_use", "input": {"moves": asks}}
            )
        ],
        "a call in Gemini's": {
            "role": "model",
            "parts": [{"text": says}, {"functionCall": {"args": {"moves": asks}}}],
        },
        "a call in OpenAI's": {
            "output": [assistant(says), {"type": "function_call_output", "output": asks}]
        },
    }


@pytest.mark.parametrize("stored", [lambda chat: chat, json.dumps, str])
def test_other_turns_never_count(stored):
    for asks, says, expected in (WRONG, RIGHT, 1), (f"<answer>{RIGHT}</answer>", "I give up.", 0):
        forms = chats(asks, says)
        values = [chat if isinstance(chat, str) else stored(chat) for chat in forms.values()]
        rewards = pipeline.reward(values, BOARD, "guarini")
        assert dict(zip(forms, rewards, strict=True)) == dict.fromkeys(forms, expected)


def graded(*replies):
    """Beside a plain text, so that the column is not one of lists."""
    texts = ["?", *(each if isinstance(each, str) else json.dumps(each) for each in replies)]
    rows = pipeline.grade_table({"board": [BOARD] * len(texts), "a": texts}, "a", goal="guarini")
    return rows.to_pylist()[1:]


def test_a_chat_that_cannot_be_taken_apart_is_not_read_as_text():
    tagged = f"<answer>{RIGHT}</answer>"
    rows = graded(
        json.dumps([{"role": "user", "content": tagged}, assistant("I give up.")])[:-9],
        f"[HumanMessage(content='{tagged}'), AIMessage(content='I give up.')]",
        f"Message(content=[ThinkingBlock(thinking='{tagged}')], role='assistant')",
        [{"question": tagged, "reply": "I give up."}],
    )
    assert [row["verdict"] for row in rows] == ["unparsable"] * 4


@pytest.mark.parametrize(
    "answers",
    [
        [RIGHT, "c2a1 a2c1"],
        [[RIGHT, "c2a1 a2c1"]],
        [["a2c1", "c2a1"], ["c2a1", "a2c1"]],
        ["a2c1", "a2c1"],
        ["a2c1", None],
        ["<answer>a2c1</answer>", "<answer>c2a1</answer>"],
        [assistant(RIGHT), assistant("a3b1")],
        [{"text": RIGHT}, {"text": RIGHT}],
        {"choices": [{"text": "a2c1", "finish_reason": "stop"}, {"text": "c2a1"}]},
    ],
)
def test_what_may_be_several_answers_is_never_joined(answers):
    assert pipeline.reward([answers], BOARD, "guarini") == [0]
    [row] = graded(answers)
    assert (row["verdict"], "--samples" in row["message"]) == ("unparsable", True)
    with pytest.raises(pipeline.UsageError, match=r"in row 0, .* --samples grades each"):
        pipeline.grade_table({"board": [BOARD], "a": [answers]}, "a", goal="guarini")


def test_a_response_says_itself_that_it_was_cut_off():
    said = assistant(RIGHT)
    rows = graded(
        {"choices": [{"message": said, "finish_reason": "length"}]},
        {**said, "stop_reason": "max_tokens"},
        {"candidates": [{"content": {"parts": [{"text": RIGHT}]}, "finishReason": "MAX_TOKENS"}]},
        {"output": [said], "incomplete_details": {"reason": "max_output_tokens"}},
        {"type": "ai", "content": RIGHT, "response_metadata": {"finish_reason": "length"}},
        {"choices": [{"message": said, "finish_reason": "stop"}]},
    )
    assert [(row["verdict"], row["truncated"]) for row in rows] == [
        *[("unparsable", True)] * 5,
        ("optimal", False),
    ]
