"""The figures of one finished case, and its hardware: a row of summary.parquet."""

import platform
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from pipeline.measures.benchmark.cases import BenchCase, planned_cases
from pipeline.measures.distribution import Figures, ratio, spread
from pipeline.measures.scan import SHAPE, RunScan, RunTally
from pipeline.measures.timing import (
    SHARES,
    TIMED_APART,
    SessionWork,
    load_tasks,
    time_shares,
    work_by_session,
)
from pipeline.store import layout
from pipeline.store.locations import Location
from pipeline.store.manifest import Manifest, find_manifest, read_manifest
from pipeline.store.parts import list_parts, tile
from solver.host import machine_memory, usable_cpus

_STATISTICS = ("mean", "geomean", "median", "p95", "max")
COSTS = tuple(f"{cost}_{name}" for cost in ("nodes", "seconds") for name in _STATISTICS)
GAPS = ("unproven_with_solution", "gap_mean", "gap_max")

SUMMARY_SCHEMA = pa.schema(
    {
        "cell": pa.string(),
        "heuristic": pa.string(),
        "memory": pa.int64(),
        "pruning": pa.string(),
        "workers": pa.int64(),
        "repeat": pa.int64(),
        "started": pa.float64(),
        "workers_used": pa.int64(),
        "interrupted": pa.bool_(),
        "fewer_workers": pa.bool_(),
        "boards": pa.int64(),
        "solved": pa.int64(),
        "errors": pa.int64(),
        "coverage": pa.float64(),
        "common_boards": pa.int64(),
        **dict.fromkeys(COSTS, pa.float64()),
        "nodes_expanded": pa.int64(),
        **dict.fromkeys(TIMED_APART, pa.float64()),
        "work_seconds": pa.float64(),
        "boards_per_second": pa.float64(),
        "nodes_per_second": pa.float64(),
        "speedup": pa.float64(),
        "efficiency": pa.float64(),
        **{f"share_{name}": pa.float64() for name in SHARES},
        "mode": pa.string(),
        "node_count": pa.int64(),
        "hardware": pa.string(),
        "versions": pa.string(),
        "search_version": pa.string(),
        **dict.fromkeys(SHAPE, pa.float64()),
        "unproven_with_solution": pa.int64(),
        "gap_mean": pa.float64(),
        "gap_max": pa.int64(),
    }
)

_LOSSES = {"crashed", "node_lost", "abandoned"}

Machine = dict[str, Any]


class Measured(NamedTuple):
    case: BenchCase
    row: Figures  # of summary.parquet
    scan: RunScan  # whose common boards are those that every case solved
    work: list[SessionWork]
    run: Manifest


def finished_run(folder: Location) -> Manifest | None:
    run = find_manifest(folder)
    if run is None or not run.complete or not run.sessions:
        return None
    return run if tile(list_parts(folder / layout.RESULTS), run.rows or 0) else None


def finished_runs(benchmark: Location, manifest: Manifest) -> dict[BenchCase, Manifest]:
    cases = planned_cases(manifest)
    return {case: run for case in cases if (run := finished_run(case.folder(benchmark)))}


def measure(
    case: BenchCase,
    folder: Location,
    run: Manifest,
    solved_by_all: NDArray[np.bool_],
    machines: Mapping[str, Machine],
) -> Measured:
    scan = RunScan(folder, run, solved_by_all)
    nodes = int(scan.sums["nodes_expanded"])
    tasks = load_tasks(folder)
    work = work_by_session(tasks, run.sessions)
    # A driver that was killed may have left no record of how long its rows took.
    timed = sum(session.rows for session in work) >= (run.rows or 0)
    seconds = sum(session.seconds for session in work) if timed else None
    used = {describe(machines[n]) for n in tasks["node"].unique().to_pylist() if n in machines}
    row = {
        "cell": case.name,
        **case.side._asdict(),
        **_conditions(case, run, tasks),
        **board_figures(scan.whole),
        "nodes_expanded": nodes,
        **{name: sum(getattr(each, name) for each in run.sessions) for name in TIMED_APART},
        "work_seconds": seconds,
        "boards_per_second": ratio(run.rows, seconds),
        "nodes_per_second": ratio(nodes, seconds),
        **{f"share_{name}": share for name, share in time_shares(work).items()},
        "hardware": "; ".join(sorted(used)) or None,
    }
    return Measured(case, row, scan, work, run)


def board_figures(tally: RunTally) -> Figures:
    boards, common, gaps = tally.statuses.total(), tally.common.figures(), spread(tally.gaps)
    return {
        "boards": boards,
        "solved": tally.statuses["solved"],
        "errors": tally.statuses["error"],
        "coverage": ratio(tally.statuses["solved"], boards),
        "common_boards": tally.common.seconds.count,
        "length_mean": tally.common.mean_length,
        **{
            f"{cost}_{name}": n for cost in ("nodes", "seconds") for name, n in common[cost].items()
        },
        **{name: common[name] for name in SHAPE},
        **dict(zip(GAPS, (tally.gaps.total(), gaps["mean"], gaps["max"]), strict=True)),
    }


def _conditions(case: BenchCase, run: Manifest, tasks: pa.Table) -> Figures:
    lost_a_worker = not _LOSSES.isdisjoint(tasks["outcome"].unique().to_pylist())
    # A task that is killed for its own --task-timeout is part of the measurement.
    lost_a_worker |= bool(pc.any(pc.match_substring(tasks["message"], "was silent")).as_py())
    used = max(session.workers for session in run.sessions)
    return {
        "workers": case.workers or used,
        "repeat": case.repeat,
        "started": run.sessions[0].started,
        "workers_used": used,
        "interrupted": run.sessions[-1].rows < (run.rows or 0) or lost_a_worker,
        "fewer_workers": used < (case.workers or 0),
        "mode": run.sessions[-1].mode,
        "node_count": max(session.nodes for session in run.sessions),
        "versions": ", ".join(f"{name} {version}" for name, version in run.versions.items()),
        "search_version": run.search_version,
    }


def this_machine() -> Machine:
    return {
        "cpu": _cpu_model(),
        "cpus": usable_cpus(),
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
        from pipeline.execution.ray.pool import ask_nodes  # Ray is slow to import

        known.update(ask_nodes(this_machine, nodes))


def describe(machine: Machine) -> str:
    return "{cpu}, {cpus} CPUs, {memory_gib} GiB, {system}".format(**machine)
