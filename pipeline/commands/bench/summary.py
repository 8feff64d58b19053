"""What a benchmark found: summary.parquet, with one row for each case, and what `bench` returns."""

from dataclasses import asdict, dataclass
from typing import Any

import pyarrow as pa

from pipeline.commands.measures.scan import SHAPE
from pipeline.commands.measures.timing import SHARES

STATISTICS = ("mean", "geomean", "median", "p95", "max")
COSTS = tuple(f"{cost}_{name}" for cost in ("nodes", "seconds") for name in STATISTICS)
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
        "startup_seconds": pa.float64(),
        "table_seconds": pa.float64(),
        "warm_up_seconds": pa.float64(),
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


@dataclass(frozen=True, kw_only=True)
class BenchSummary:
    """What `bench` returns. `--json` prints the same names."""

    kind: str = "benchmark"
    path: str
    goal: str
    complete: bool
    boards: int | None  # None until a case has counted them
    common_boards: int  # that every case solved
    planned_cells: int
    settings: dict[str, Any]
    sides: list[dict[str, Any]]  # one for each heuristic, memory and pruning
    scaling: list[dict[str, Any]]  # one for each side and worker count
    cells: list[dict[str, Any]]  # the rows of summary.parquet
    by_goal: list[dict[str, Any]]  # one for each goal and side, if there are several goals

    def as_dict(self) -> dict[str, Any]:
        return asdict(self)
