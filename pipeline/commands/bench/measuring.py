"""The figures of one finished case."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from pipeline.commands.bench.cases import BenchCase
from pipeline.commands.bench.machines import Machine, describe
from pipeline.commands.bench.summary import GAPS
from pipeline.commands.measures.distribution import Figures, ratio, spread
from pipeline.commands.measures.scan import SHAPE, RunScan, RunTally
from pipeline.commands.measures.timing import SessionWork, load_tasks, time_shares, work_by_session
from pipeline.store import layout
from pipeline.store.locations import Location
from pipeline.store.manifest import Manifest, find_manifest
from pipeline.store.parts import list_parts, tile

_TIMED_APART = ("startup_seconds", "table_seconds", "warm_up_seconds")
_LOSSES = {"crashed", "node_lost", "abandoned"}


class Measured(NamedTuple):
    case: BenchCase
    row: Figures  # of summary.parquet
    scan: RunScan  # whose common boards are those that every case solved
    work: list[SessionWork]


def finished_run(folder: Location) -> Manifest | None:
    run = find_manifest(folder)
    if run is None or not run.complete or not run.sessions:
        return None
    return run if tile(list_parts(folder / layout.RESULTS), run.rows or 0) else None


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
        **{name: sum(getattr(each, name) for each in run.sessions) for name in _TIMED_APART},
        "work_seconds": seconds,
        "boards_per_second": ratio(run.rows, seconds),
        "nodes_per_second": ratio(nodes, seconds),
        **{f"share_{name}": share for name, share in time_shares(work).items()},
        "hardware": "; ".join(sorted(used)) or None,
    }
    return Measured(case, row, scan, work)


def board_figures(tally: RunTally) -> Figures:
    boards, common, gaps = tally.statuses.total(), tally.common.figures(), spread(tally.gaps)
    return {
        "boards": boards,
        "solved": tally.statuses["solved"],
        "errors": tally.statuses["error"],
        "coverage": ratio(tally.statuses["solved"], boards),
        "common_boards": tally.common.seconds.count,
        **{
            f"{cost}_{name}": n for cost in ("nodes", "seconds") for name, n in common[cost].items()
        },
        **{name: common[name] for name in SHAPE},
        **dict(zip(GAPS, (tally.gaps.total(), gaps["mean"], gaps["max"]), strict=True)),
    }


def _conditions(case: BenchCase, run: Manifest, tasks: pa.Table) -> Figures:
    lost_a_worker = not _LOSSES.isdisjoint(tasks["outcome"].unique().to_pylist())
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
