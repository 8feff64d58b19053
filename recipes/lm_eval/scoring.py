"""The harness's own figures, from a board's first answer. `knightshift grade` takes them all."""

from typing import Any

import pipeline


def process_results(doc: dict[str, Any], results: list[str]) -> dict[str, float]:
    [score] = pipeline.reward(results, doc["board"], doc["goal"])
    return {"score": score, "optimal": float(score == 1)}
