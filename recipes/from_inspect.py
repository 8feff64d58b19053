"""Turns the samples of an Inspect log into JSON Lines for `knightshift grade`.

    inspect log dump LOG.eval | python recipes/from_inspect.py > replies.jsonl

Each sample's metadata must hold its `board` and `goal`.
"""

import json
import sys


def submitted(sample):
    """What an agent gave to submit(). Some agents keep that call only among the events."""
    in_messages = [call for each in sample["messages"] for call in each.get("tool_calls") or []]
    in_events = [event for event in sample.get("events", []) if event["event"] == "tool"]
    answers = [
        call["arguments"]["answer"]
        for call in [*in_messages, *in_events]
        if call["function"] == "submit" and "answer" in call["arguments"]
    ]
    attachments = sample.get("attachments", {})  # the long texts of the events
    return [attachments.get(str(each).removeprefix("attachment://"), each) for each in answers]


def reply_of(sample):
    if answers := submitted(sample):
        return {"reply": answers[-1], "stop_reason": None}
    [choice, *_] = sample.get("output", {}).get("choices") or [{}]
    return {"reply": sample["messages"], "stop_reason": choice.get("stop_reason")}


log = json.load(sys.stdin)
for sample in log["samples"]:  # one for each board and epoch
    task = {key: sample["metadata"][key] for key in ("board", "goal")}
    print(json.dumps({"model": log["eval"]["model"], **task, **reply_of(sample)}))
