"""The reward as verl calls it. Run as a script, it writes a dataset in verl's columns.

python recipes/verl_reward.py DATASET OUT
"""

import sys
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

import pipeline


def compute_score(data_source, solution_str, ground_truth, extra_info=None, opening="", **ignored):
    """`opening` is what the chat template writes for the model, such as <think>."""
    [score] = pipeline.reward([opening + solution_str], ground_truth["board"], ground_truth["goal"])
    return score


def for_verl(row):
    task = {"board": row["board"], "goal": row["goal"]}
    return {
        "data_source": "knightshift",
        "prompt": [{"role": "user", "content": row["prompt"]}],
        "reward_model": {"style": "rule", "ground_truth": task},
    }


if __name__ == "__main__":
    dataset, output = map(Path, sys.argv[1:])
    output.mkdir(parents=True, exist_ok=True)
    for file in dataset.glob("data/*.parquet"):
        rows = pq.read_table(file).to_pylist()
        pq.write_table(pa.Table.from_pylist(list(map(for_verl, rows))), output / file.name)
