"""The hardware that a benchmark ran on."""

import platform
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil
import pyarrow.compute as pc

from pipeline.commands.measures.timing import load_tasks
from pipeline.store.locations import Location
from pipeline.store.manifest import read_manifest
from solver.host import machine_memory

Machine = dict[str, Any]


def this_machine() -> Machine:
    return {
        "cpu": _cpu_model(),
        "cpus": len(psutil.Process().cpu_affinity()) if psutil.LINUX else psutil.cpu_count(),
        "memory_gib": round(machine_memory() / 2**30),
        "system": f"{platform.system()} {platform.machine()}",
    }


def _cpu_model() -> str:
    with suppress(OSError):
        for line in Path("/proc/cpuinfo").read_text().splitlines():
            if line.startswith("model name"):
                return " ".join(line.partition(":")[2].split())
    return platform.processor() or platform.machine()


def record_machines(run: Location, known: dict[str, Machine]) -> None:
    """Add the nodes that worked in the run's last session, by their ids."""
    last = read_manifest(run).sessions[-1]
    tasks = load_tasks(run).filter(pc.field("submitted") >= last.started)
    nodes = set(tasks["node"].drop_null().to_pylist()) - set(known)
    if last.mode != "cluster":
        known.update(dict.fromkeys(nodes, this_machine()))
    elif nodes:
        from pipeline.execution.ray.asking import ask_nodes  # Ray is slow to import

        known.update(ask_nodes(this_machine, nodes))


def describe(machine: Machine) -> str:
    return "{cpu}, {cpus} CPUs, {memory_gib} GiB, {system}".format(**machine)
