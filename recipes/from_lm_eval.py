"""Turns the logs of lm-evaluation-harness into JSON Lines for `knightshift grade --samples`.

    python recipes/from_lm_eval.py LOGS > replies.jsonl

Each log is a `model` of its own: the second run of "small" is "small (2)".
"""

import json
import sys
from collections import Counter
from pathlib import Path

[folder] = sys.argv[1:]
logs = sorted(Path(folder).rglob("samples_knightshift*.jsonl"))  # a name ends with its date
if not logs:
    sys.exit(f"{folder} holds no samples of the task knightshift; pass --log_samples to lm-eval")

runs = Counter()
for log in logs:
    name = log.parent.name
    runs[name] += 1
    run = {"model": name if runs[name] == 1 else f"{name} ({runs[name]})", "log": log.name}
    with log.open(encoding="utf-8") as lines:
        # The harness logs the same replies again for each of a task's filters.
        samples = {sample["doc_id"]: sample for sample in map(json.loads, lines)}
    for sample in samples.values():
        task = {key: sample["doc"][key] for key in ("board", "goal")}
        print(json.dumps({**run, **task, "replies": sample["resps"][0]}))
