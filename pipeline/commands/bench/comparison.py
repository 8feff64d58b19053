"""Sets the cells of a benchmark side by side."""

import statistics
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import pyarrow as pa

from pipeline.commands.bench.agreement import Agreement
from pipeline.commands.bench.grid import Cell, Side, planned_cells
from pipeline.commands.bench.measuring import Measured, Row, finished_run, measure, ratio
from pipeline.commands.bench.summary import COSTS, SUMMARY_SCHEMA, BenchSummary
from pipeline.commands.measures.worker_time import SHARES
from pipeline.settings.search import puzzle_of
from pipeline.store.locations import Location
from pipeline.store.manifest import Manifest

_OF_A_SIDE = ("solved", "coverage", *COSTS)
_OF_A_SIZE = (
    "workers",
    "workers_used",
    "work_seconds",
    "seconds_mean",
    "boards_per_second",
    "nodes_per_second",
    *(f"share_{name}" for name in SHARES),
)


def is_flagged(row: Row) -> bool:
    return bool(row["interrupted"] or row["fewer_workers"])


def trusted(repeats: Sequence[Measured]) -> list[Measured]:
    """Flagged repeats count only where there are no others."""
    return [each for each in repeats if not is_flagged(each.row)] or list(repeats)


def _medians(repeats: Sequence[Measured], names: Iterable[str]) -> Row:
    medians: Row = {}
    for name in names:
        values = [each.row[name] for each in repeats if each.row[name] is not None]
        is_count = pa.types.is_integer(SUMMARY_SCHEMA.field(name).type)
        median = statistics.median_low if is_count else statistics.median
        medians[name] = median(values) if values else None
    return medians


def _gain(row: Row, base: Row) -> Row:
    """Efficiency is by the workers that were at work, so a small cluster is not blamed twice."""
    speedup = ratio(base["work_seconds"], row["work_seconds"])
    ideal = ratio(row["workers_used"], base["workers_used"])
    return {"speedup": speedup, "efficiency": ratio(speedup, ideal)}


@dataclass(frozen=True)
class Comparison:
    folder: Location
    manifest: Manifest
    planned: list[Cell]
    measured: list[Measured]  # the finished cells, in the order of `planned`

    @property
    def sides(self) -> list[Side]:
        return list(dict.fromkeys(each.cell.side for each in self.measured))

    def label(self, side: Side) -> str:
        return side.label([cell.side for cell in self.planned])

    def sizes(self, side: Side) -> list[list[Measured]]:
        """The repeats at each worker count, fewest workers first."""
        groups: dict[int | None, list[Measured]] = {}
        for each in self.measured:
            if each.cell.side == side:
                groups.setdefault(each.cell.workers, []).append(each)
        return list(groups.values())

    def baseline(self, side: Side) -> list[Measured]:
        """The cells with fewest workers, whose searches disturbed each other least."""
        return trusted(self.sizes(side)[0])

    def typical(self, side: Side) -> Measured:
        """The baseline's repeat of median speed."""
        repeats = sorted(self.baseline(side), key=lambda each: each.row["work_seconds"] or 0)
        return repeats[(len(repeats) - 1) // 2]

    def cell_rows(self) -> list[Row]:
        bases = {side: _medians(self.baseline(side), _OF_A_SIZE) for side in self.sides}
        rows = [each.row | _gain(each.row, bases[each.cell.side]) for each in self.measured]
        return [{name: row[name] for name in SUMMARY_SCHEMA.names} for row in rows]

    def side_rows(self) -> list[Row]:
        return [
            self._named(side) | _medians(self.baseline(side), _OF_A_SIDE) for side in self.sides
        ]

    def scaling_rows(self) -> list[Row]:
        return [self._scaling(side, size) for side in self.sides for size in self.sizes(side)]

    def summary(self, complete: bool) -> BenchSummary:
        manifest, cells = self.manifest, self.cell_rows()
        return BenchSummary(
            path=str(self.folder),
            goal=puzzle_of(manifest.goal).name,
            complete=complete and len(cells) == len(self.planned),
            boards=manifest.rows,
            common_boards=cells[0]["common_boards"] if cells else 0,
            planned_cells=len(self.planned),
            settings=manifest.settings,
            sides=self.side_rows(),
            scaling=self.scaling_rows(),
            cells=cells,
        )

    def _named(self, side: Side) -> Row:
        return {"side": self.label(side), **side._asdict()}

    def _scaling(self, side: Side, repeats: Sequence[Measured]) -> Row:
        counted = trusted(repeats)
        row = _medians(counted, _OF_A_SIZE)
        seconds = [each.row["work_seconds"] for each in counted if each.row["work_seconds"]]
        return {
            **self._named(side),
            **row,
            **_gain(row, _medians(self.baseline(side), _OF_A_SIZE)),
            "repeats": len(counted),
            "work_seconds_min": min(seconds, default=None),
            "work_seconds_max": max(seconds, default=None),
            "flagged": is_flagged(counted[0].row),
        }


def compare(folder: Location, manifest: Manifest, agreement: Agreement | None = None) -> Comparison:
    """Measure the finished cells. `agreement`, if given, has seen every one of them."""
    planned = planned_cells(manifest)
    runs = {cell: run for cell in planned if (run := finished_run(cell.folder(folder)))}
    if agreement is None:
        agreement = Agreement(manifest.rows or 0)
        for cell in runs:
            agreement.add(cell.folder(folder))
    machines = manifest.details.get("machines", {})
    measured = [
        measure(cell, cell.folder(folder), run, agreement.solved_by_all, machines)
        for cell, run in runs.items()
    ]
    return Comparison(folder, manifest, planned, measured)
