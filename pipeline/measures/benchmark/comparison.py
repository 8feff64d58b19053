"""Sets the cases of a benchmark side by side, and sums them up."""

import statistics
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from itertools import groupby
from typing import Any

import pyarrow as pa

from pipeline.measures.benchmark.agreement import Agreement
from pipeline.measures.benchmark.by_length import costs_by_length
from pipeline.measures.benchmark.cases import Side, planned_cases
from pipeline.measures.benchmark.measuring import (
    COSTS,
    GAPS,
    SUMMARY_SCHEMA,
    Measured,
    board_figures,
    finished_runs,
    measure,
)
from pipeline.measures.distribution import Figures, ratio
from pipeline.measures.scan import SHAPE
from pipeline.measures.timing import SHARES
from pipeline.store.goals import Goals
from pipeline.store.locations import Location
from pipeline.store.manifest import Manifest

_SIDE_COLUMNS = ("solved", "coverage", *COSTS, *SHAPE, *GAPS)
_SCALING_COLUMNS = (
    "workers",
    "workers_used",
    "work_seconds",
    "seconds_mean",
    "boards_per_second",
    "nodes_per_second",
    *(f"share_{name}" for name in SHARES),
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
    by_length: list[Figures]  # one for each goal, optimal length and side
    sides: list[Figures]  # one for each heuristic, memory and pruning
    scaling: list[Figures]  # one for each side and worker count
    cells: list[Figures]  # the rows of summary.parquet
    by_goal: list[Figures]  # one for each goal and side, if there are several goals

    def as_dict(self) -> dict[str, Any]:
        return asdict(self)


def flags(row: Figures) -> str:
    """Why a case's times are not to be trusted; empty if they are."""
    found = ["interrupted"] if row["interrupted"] else []
    if row["fewer_workers"]:
        found.append(f"{row['workers_used']:,} of {row['workers']:,} workers")
    return ", ".join(found)


def _trusted(repeats: Sequence[Measured]) -> list[Measured]:
    """Flagged repeats count only where there are no others."""
    return [each for each in repeats if not flags(each.row)] or list(repeats)


def _median(repeats: Sequence[Measured], name: str) -> float | None:
    values = [each.row[name] for each in repeats if each.row[name] is not None]
    is_count = pa.types.is_integer(SUMMARY_SCHEMA.field(name).type)
    return (statistics.median_low if is_count else statistics.median)(values) if values else None


class Comparison:
    """The finished cases. `agreement`, if given, has seen every one of them."""

    def __init__(
        self, folder: Location, manifest: Manifest, agreement: Agreement | None = None
    ) -> None:
        self.folder, self.manifest, self._planned = folder, manifest, planned_cases(manifest)
        runs = finished_runs(folder, manifest)
        self._agreement = agreement = agreement or Agreement.among(folder, runs)
        machines = manifest.details.get("machines", {})
        self.measured = [
            measure(case, case.folder(folder), run, agreement.solved_by_all, machines)
            for case, run in runs.items()
        ]
        # The repeats of each side and worker count, fewest workers first.
        groups = groupby(self.measured, lambda each: (each.case.side, each.case.workers))
        self._repeats = [_trusted(list(repeats)) for _, repeats in groups]
        # A side's cases with fewest workers, whose searches disturbed each other least.
        self._baselines: dict[Side, list[Measured]] = {}
        for repeats in self._repeats:
            self._baselines.setdefault(repeats[0].case.side, repeats)

    def label(self, side: Side) -> str:
        return side.label([case.side for case in self._planned])

    def typical(self) -> dict[str, Measured]:
        """For each side's label, its baseline's repeat of median speed."""
        found = {}
        for side, repeats in self._baselines.items():
            by_speed = sorted(repeats, key=lambda each: each.row["work_seconds"] or 0)
            found[self.label(side)] = by_speed[(len(by_speed) - 1) // 2]
        return found

    @cached_property
    def _by_length(self) -> list[Figures]:
        runs = {label: each.case.folder(self.folder) for label, each in self.typical().items()}
        lengths = self._agreement.lengths(self.manifest)
        return costs_by_length(runs, Goals.of(self.manifest), lengths)

    def summary(self) -> BenchSummary:
        rows = [each.row | self._speedup(each.case.side, each.row) for each in self.measured]
        return BenchSummary(
            path=str(self.folder),
            goal=Goals.of(self.manifest).name,
            complete=self.manifest.complete and len(rows) == len(self._planned),
            boards=rows[0]["boards"] if rows else self.manifest.rows,
            common_boards=rows[0]["common_boards"] if rows else 0,
            planned_cells=len(self._planned),
            settings=self.manifest.settings,
            by_length=self._by_length,
            sides=[self._medians(repeats, _SIDE_COLUMNS) for repeats in self._baselines.values()],
            scaling=[self._scaling(repeats) for repeats in self._repeats],
            cells=[{name: row[name] for name in SUMMARY_SCHEMA.names} for row in rows],
            by_goal=[
                {"goal": goal, "side": label, **board_figures(each.scan.by_goal[goal])}
                for goal in (self.measured[0].scan.by_goal if rows else ())
                for label, each in self.typical().items()
            ],
        )

    def _medians(self, repeats: Sequence[Measured], names: Iterable[str]) -> Figures:
        side = repeats[0].case.side
        medians = {name: _median(repeats, name) for name in names}
        return {"side": self.label(side), **side._asdict(), **medians}

    def _speedup(self, side: Side, row: Figures) -> Figures:
        """Efficiency counts the workers that a case really had, not those that it asked for."""
        speedup = ratio(_median(self._baselines[side], "work_seconds"), row["work_seconds"])
        ideal = ratio(row["workers_used"], _median(self._baselines[side], "workers_used"))
        return {"speedup": speedup, "efficiency": ratio(speedup, ideal)}

    def _scaling(self, repeats: Sequence[Measured]) -> Figures:
        row = self._medians(repeats, _SCALING_COLUMNS)
        seconds = [each.row["work_seconds"] for each in repeats if each.row["work_seconds"]]
        return {
            **row,
            **self._speedup(repeats[0].case.side, row),
            "repeats": len(repeats),
            "work_seconds_min": min(seconds, default=None),
            "work_seconds_max": max(seconds, default=None),
            "flagged": bool(flags(repeats[0].row)),
        }
