"""Turns the samples of an Inspect log into JSON Lines for `knightshift grade`.

    inspect log dump LOG.eval | python recipes/from_inspect.py > replies.jsonl

Each sample's metadata must hold its `board` and `goal`.
"""

import json
import sys

log = json.load(sys.stdin)
for sample in log["samples"]:  # one for each board and epoch
    task = {key: sample["metadata"][key] for key in ("board", "goal")}
    print(json.dumps({"model": log["eval"]["model"], **task, "reply": sample["messages"]}))
