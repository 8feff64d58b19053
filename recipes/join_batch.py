"""Joins a provider's batch output to its boards, as JSON Lines for `knightshift grade`.

    python recipes/join_batch.py DATASET OUTPUT.jsonl > replies.jsonl

The request for row N of the test split must have had the custom_id "row-N".
"""

import json
import sys
from pathlib import Path

import pyarrow.parquet as pq


def reply_of(line):
    """The message and why it ended. Both are None for a request that failed."""
    if "result" in line:  # Anthropic
        message = line["result"].get("message") or {}
        return message or None, message.get("stop_reason")
    body = (line.get("response") or {}).get("body") or {}  # OpenAI, Mistral, vLLM
    if "choices" not in body:  # the Responses API
        return body.get("output"), (body.get("incomplete_details") or {}).get("reason")
    choice = body["choices"][0]
    return choice.get("message", choice.get("text")), choice.get("finish_reason")


dataset, output = sys.argv[1:]
files = sorted(Path(dataset).glob("data/test-*.parquet"))
rows = pq.read_table(files, columns=["board", "goal"]).to_pylist()
tasks = {f"row-{number}": row for number, row in enumerate(rows)}

with open(output, encoding="utf-8") as lines:
    responses = map(json.loads, filter(str.strip, lines))
    replies = {line["custom_id"]: reply_of(line) for line in responses}
if unknown := replies.keys() - tasks.keys():
    sys.exit(f"no row of {dataset} has the custom_id {min(unknown)!r}")

# A board without a reply stays, and is graded `missing`. Leaving it out would raise the rates.
for custom_id, task in tasks.items():
    reply, reason = replies.get(custom_id, (None, None))
    print(json.dumps({"custom_id": custom_id, **task, "reply": reply, "finish_reason": reason}))
