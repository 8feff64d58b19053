"""Model-written messages, in the shapes that the providers document."""

import json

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
    [lambda reply: reply, json.dumps, lambda reply: pa.array([reply]).to_pylist()[0]],
    ids=["objects", "JSON", "Arrow"],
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
