"""Questions to particular nodes of the Ray cluster that is connected."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any

import ray
from ray.exceptions import RayError
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

ANSWER_SECONDS = 30


def ask_nodes(question: Callable[[], Any], nodes: Iterable[str]) -> dict[str, Any]:
    """Each node's answer. One that has gone, or is slow, is left out."""
    ask = ray.remote(num_cpus=0, max_retries=0)(question)
    asked = {
        ask.options(scheduling_strategy=NodeAffinitySchedulingStrategy(node, False)).remote(): node
        for node in nodes
    }
    answers = {}
    for ready in ray.wait(list(asked), num_returns=len(asked), timeout=ANSWER_SECONDS)[0]:
        with suppress(RayError):
            answers[asked[ready]] = ray.get(ready)
    return answers
