"""The hardware that a benchmark ran on."""

import os
import platform
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

Machine = dict[str, Any]

ANSWER_SECONDS = 30


def this_machine() -> Machine:
    return {
        "cpu": _cpu_model(),
        "cpus": len(os.sched_getaffinity(0))
        if hasattr(os, "sched_getaffinity")
        else os.cpu_count(),
        "memory_gib": round(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30),
        "system": f"{platform.system()} {platform.machine()}",
    }


def _cpu_model() -> str:
    with suppress(OSError):
        for line in Path("/proc/cpuinfo").read_text().splitlines():
            if line.startswith("model name"):
                return " ".join(line.partition(":")[2].split())
    return platform.processor() or platform.machine()


def cluster_machines(nodes: Iterable[str]) -> dict[str, Machine]:
    """Asks each node of the Ray cluster that is connected. One that has gone is left out."""
    import ray
    from ray.exceptions import RayError
    from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

    ask = ray.remote(num_cpus=0, max_retries=0)(this_machine)
    asked = {
        ask.options(scheduling_strategy=NodeAffinitySchedulingStrategy(node, False)).remote(): node
        for node in nodes
    }
    answers, _ = ray.wait(list(asked), num_returns=len(asked), timeout=ANSWER_SECONDS)
    machines = {}
    for answer in answers:
        with suppress(RayError):
            machines[asked[answer]] = ray.get(answer)
    return machines


def describe(machine: Machine) -> str:
    return "{cpu}, {cpus} CPUs, {memory_gib} GiB, {system}".format(**machine)
