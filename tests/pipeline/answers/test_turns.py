"""Model-written transcripts, after the chat templates and agent loops of real models."""

import pytest

import pipeline
from pipeline.answers.reading import CutOff, Unreadable, read_answer

RIGHT, WRONG = "a2c1 c2a1", "<answer>a3b1 b1c3</answer>"
TAGGED = f"<answer>{RIGHT}</answer>"
PROMPTS = [
    pipeline.prompt("0*0/1*1/***", "guarini"),
    pipeline.prompt("0*0/1*1/***", "0*0/***/1*1+white-first"),
    pipeline.prompt("0#0/1*1/***", "0#0/***/1*1"),
]

# What stands before the user's words, between them and the model's, and after the model's.
TEMPLATES = {
    "ChatML": ("<|im_start|>user\n", "<|im_end|>\n<|im_start|>assistant\n", "<|im_end|>\n"),
    "ChatML, stripped": ("user\n", "\nassistant\n", "\n"),
    "Command": (
        "<|START_OF_TURN_TOKEN|><|USER_TOKEN|>",
        "<|END_OF_TURN_TOKEN|><|START_OF_TURN_TOKEN|><|CHATBOT_TOKEN|><|START_RESPONSE|>",
        "<|END_RESPONSE|><|END_OF_TURN_TOKEN|>",
    ),
    "DeepSeek": ("<｜User｜>", "<｜Assistant｜>", "<｜end▁of▁sentence｜>"),
    "Gemma": ("<start_of_turn>user\n", "<end_of_turn>\n<start_of_turn>model\n", "<end_of_turn>\n"),
    "Gemma, stripped": ("user\n", "\nmodel\n", "\n"),
    "GLM": ("<|user|>\n", "<|assistant|>\n", ""),
    "gpt-oss": (
        "<|start|>user<|message|>",
        f"<|end|><|start|>assistant<|channel|>analysis<|message|>{WRONG}<|end|>"
        "<|start|>assistant<|channel|>final<|message|>",
        "<|return|>",
    ),
    "Granite": (
        "<|start_of_role|>user<|end_of_role|>",
        "<|end_of_text|>\n<|start_of_role|>assistant<|end_of_role|>",
        "<|end_of_text|>\n",
    ),
    "Kimi": (
        "<|im_user|>user<|im_middle|>",
        "<|im_end|><|im_assistant|>assistant<|im_middle|>",
        "<|im_end|>",
    ),
    "Llama": (
        "<|start_header_id|>user<|end_header_id|>\n\n",
        "<|eot_id|><|start_header_id|>assistant<|end_header_id|>\n\n",
        "<|eot_id|>",
    ),
    "Llama, stripped": ("user\n\n", "assistant\n\n", ""),
    "Mistral": ("<s>[INST] ", " [/INST] ", "</s>"),
    "OLMo": ("<|user|>\n", "\n<|assistant|>\n", "<|endoftext|>\n"),
    "Phi": ("<|user|>\n", "<|end|>\n<|assistant|>\n", "<|end|>\n"),
    "Alpaca": ("### Instruction:\n", "\n\n### Response:\n", "\n\n"),
    "plain": ("Human: ", "\n\nAssistant: ", "\n\n"),
    "tags": ("<user>", "</user><assistant>", "</assistant>"),
    "brackets": ("[user]: ", "\n[assistant]: ", "\n"),
    "Markdown": ("**User:** ", "\n\n**Assistant:** ", "\n\n"),
    "Vicuna": ("USER: ", " ASSISTANT: ", "</s>"),
}

TOOLS = [
    '<tool_call>\n{"name": "try", "arguments": {"moves": "@"}}\n</tool_call>',
    "<tool_response>@</tool_response>",
    '<function_calls><invoke name="t"><parameter name="m">@</parameter></invoke></function_calls>',
    "<tool_call><function=try><parameter=moves>@</parameter></function></tool_call>",
    "<tool_call></tool_call>\nuser\n<tool_response>\n@\n</tool_response>\nassistant\n",
    "[TOOL_CALLS]try[ARGS]{}</s>[TOOL_RESULTS]@[/TOOL_RESULTS]",
    "<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>try<｜tool▁sep｜>@<｜tool▁call▁end｜><｜tool▁calls▁end｜>",
    "<|tool_calls_section_begin|><|tool_call_begin|>@<|tool_call_end|><|tool_calls_section_end|>",
    "<|tool_call>call:try{}<tool_call|><|tool_response>@<tool_response|>",
    "<|START_ACTION|>@<|END_ACTION|>",
    "<|python_tag|>try()<|eom_id|><|start_header_id|>ipython<|end_header_id|>\n\n@<|eot_id|>"
    "<|start_header_id|>assistant<|end_header_id|>\n\n",
    "<|observation|>\n@<|assistant|>\n",
    "```python\nprint(solve())\n```\n```output\n@\n```\n",
    "<code>solve()</code>\n<interpreter>@</interpreter>",
    "<python>solve()</python> <result>@</result>",
    "Action: solve\nAction Input: the board\nObservation: @\nThought: ",
    '{"name": "try", "parameters": {"moves": "@"}}',
]


def read(text, extract=True):
    try:
        return read_answer(text, extract)
    except Unreadable:
        return None


@pytest.mark.parametrize("template", TEMPLATES)
def test_only_the_models_last_turn_counts(template):
    before, between, after = TEMPLATES[template]

    def chat(*turns):
        return "".join(f"{before}{asks}{between}{says}{after}" for asks, says in turns)

    for answer in RIGHT, TAGGED, f"Answer: {RIGHT}":
        assert read(chat((PROMPTS[0], answer))) == RIGHT
        assert read(chat(("Solve it.", WRONG), (f"No, not {WRONG}.", answer))) == RIGHT
    for turns in (
        [(TAGGED, "I give up.")],
        [(TAGGED, "")],
        [("Solve it.", TAGGED), ("Another?", "I give up.")],
    ):
        assert not read(chat(*turns))
    assert not read(chat((TAGGED, "I give up.")).replace("\n", "\r\n"))
    assert not read(f"{before}Would {TAGGED} do?")


@pytest.mark.parametrize("tool", TOOLS)
def test_a_tools_part_is_never_the_answer(tool):
    assert read(f"Let me try.\n{tool.replace('@', WRONG)}\nFinal answer: {RIGHT}") == RIGHT
    for answer in RIGHT, TAGGED:
        for ending in "", "I could not work it out.":
            assert read(f"{tool.replace('@', answer)}{ending}") is None
            assert read(f"{tool.replace('@', answer)}{ending}", extract=False) is None


@pytest.mark.parametrize("prompt", PROMPTS)
def test_a_copy_of_the_prompt_is_no_answer(prompt):
    for answer in RIGHT, TAGGED, f"```\n{RIGHT}\n```", f"Answer: {RIGHT}":
        assert read(prompt + answer) == read(f"{answer}\n\n{prompt}") == RIGHT
        assert read(f"{' '.join(prompt.split())} {answer}") == RIGHT
    assert {read(prompt[:end]) for end in range(1, len(prompt) + 1)} == {None}
    assert read(f"{TAGGED}\n{prompt[prompt.index('Write a move') :]}") == RIGHT
    with pytest.raises(CutOff):
        read_answer(f"<think>The user says: {prompt} So {TAGGED}")


@pytest.mark.parametrize(
    ("more", "expected"),
    [
        (f"<|endoftext|>Human: Another.\nAssistant: {WRONG}", RIGHT),
        (f"<|endoftext|><|im_start|>user\nAnother.<|im_end|><|im_start|>assistant\n{WRONG}", RIGHT),
        (f"<|im_end|>\n{WRONG}", RIGHT),
        ("<|im_end|><|endoftext|><|endoftext|>", RIGHT),
        (f"\nHuman: Would {WRONG} do?", RIGHT),
        (f"\nHuman: Another.\nAssistant: {WRONG}", None),
        (f"\n\nQuestion: Another.\n{WRONG}", None),
        (f"\n\n{PROMPTS[0]}{WRONG}", None),
    ],
)
def test_a_model_that_runs_on_is_never_graded_on_a_task_of_its_own(more, expected):
    assert read(TAGGED + more) == read(f"<|endoftext|>{RIGHT}{more}") == expected
