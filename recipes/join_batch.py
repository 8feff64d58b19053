"""Joins a provider's batch output to its boards, as JSON Lines for `knightshift grade`.

    python recipes/join_batch.py DATASET OUTPUT.jsonl > replies.jsonl

The request for row N of the test split must have had the custom_id "row-N".
"""

import json
import sys
from pathlib import Path

import pyarrow.parquet as pq


def message_of(line):
    """None for a request that failed."""
    if "result" in line:  # Anthropic
        return line["result"].get("message")
    body = (line.get("response") or {}).get("body") or {}  # OpenAI, Mistral, vLLM
    return body["choices"][0]["message"] if "choices" in body else body.get("output")


dataset, output = sys.argv[1:]
files = sorted(Path(dataset).glob("data/test-*.parquet"))
rows = pq.read_table(files, columns=["board", "goal"]).to_pylist()
tasks = {f"row-{number}": row for number, row in enumerate(rows)}

with open(output, encoding="utf-8") as lines:
    replies = {line["custom_id"]: message_of(line) for line in map(json.loads, lines)}
if unknown := replies.keys() - tasks.keys():
    sys.exit(f"no row of {dataset} has the custom_id {min(unknown)!r}")

# A board without a reply stays, and is graded `missing`. Leaving it out would raise the rates.
for custom_id, task in tasks.items():
    print(json.dumps({"custom_id": custom_id, **task, "reply": replies.get(custom_id)}))
