"""Sets the cases of a benchmark side by side."""

import statistics
from collections.abc import Iterable, Sequence
from itertools import groupby

import pyarrow as pa

from pipeline.commands.bench.agreement import Agreement
from pipeline.commands.bench.cases import Side, planned_cases
from pipeline.commands.bench.measuring import Measured, board_figures, finished_run, measure
from pipeline.commands.bench.summary import COSTS, GAPS, SUMMARY_SCHEMA, BenchSummary
from pipeline.commands.measures.distribution import Figures, ratio
from pipeline.commands.measures.scan import SHAPE
from pipeline.commands.measures.timing import SHARES
from pipeline.store.goals import Goals
from pipeline.store.locations import Location
from pipeline.store.manifest import Manifest

_OF_A_SIDE = ("solved", "coverage", *COSTS, *SHAPE, *GAPS)
_OF_A_SIZE = (
    "workers",
    "workers_used",
    "work_seconds",
    "seconds_mean",
    "boards_per_second",
    "nodes_per_second",
    *(f"share_{name}" for name in SHARES),
)


def is_flagged(row: Figures) -> bool:
    return bool(row["interrupted"] or row["fewer_workers"])


def _trusted(repeats: Sequence[Measured]) -> list[Measured]:
    """Flagged repeats count only where there are no others."""
    return [each for each in repeats if not is_flagged(each.row)] or list(repeats)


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
        runs = {case: run for case in self._planned if (run := finished_run(case.folder(folder)))}
        if agreement is None:
            agreement = Agreement(max((run.rows or 0 for run in runs.values()), default=0))
            for case in runs:
                agreement.add(case.folder(folder))
        machines = manifest.details.get("machines", {})
        self.measured = [
            measure(case, case.folder(folder), run, agreement.solved_by_all, machines)
            for case, run in runs.items()
        ]
        # The repeats of each side and worker count, fewest workers first.
        self._sizes = [_trusted([*own]) for _, own in groupby(self.measured, lambda m: m.case[:2])]
        # A side's cases with fewest workers, whose searches disturbed each other least.
        self._baselines = {repeats[0].case.side: repeats for repeats in reversed(self._sizes)}
        self._sides = list(dict.fromkeys(case.side for case in runs))

    def label(self, side: Side) -> str:
        return side.label([case.side for case in self._planned])

    def typical(self) -> dict[str, Measured]:
        """For each side's label, its baseline's repeat of median speed."""
        by_speed = (
            sorted(self._baselines[side], key=lambda each: each.row["work_seconds"] or 0)
            for side in self._sides
        )
        return {self.label(own[0].case.side): own[(len(own) - 1) // 2] for own in by_speed}

    def summary(self) -> BenchSummary:
        rows = [each.row | self._gain(each.case.side, each.row) for each in self.measured]
        return BenchSummary(
            path=str(self.folder),
            goal=Goals.of(self.manifest).name,
            complete=self.manifest.complete and len(rows) == len(self._planned),
            boards=rows[0]["boards"] if rows else self.manifest.rows,
            common_boards=rows[0]["common_boards"] if rows else 0,
            planned_cells=len(self._planned),
            settings=self.manifest.settings,
            sides=[self._digest(self._baselines[side], _OF_A_SIDE) for side in self._sides],
            scaling=[self._scaling(repeats) for repeats in self._sizes],
            cells=[{name: row[name] for name in SUMMARY_SCHEMA.names} for row in rows],
            by_goal=[
                {"goal": goal, "side": label, **board_figures(each.scan.by_goal[goal])}
                for goal in (self.measured[0].scan.by_goal if rows else ())
                for label, each in self.typical().items()
            ],
        )

    def _digest(self, repeats: Sequence[Measured], names: Iterable[str]) -> Figures:
        side = repeats[0].case.side
        medians = {name: _median(repeats, name) for name in names}
        return {"side": self.label(side), **side._asdict(), **medians}

    def _gain(self, side: Side, row: Figures) -> Figures:
        """Efficiency is by the workers at work, so that a small cluster is not blamed twice."""
        speedup = ratio(_median(self._baselines[side], "work_seconds"), row["work_seconds"])
        ideal = ratio(row["workers_used"], _median(self._baselines[side], "workers_used"))
        return {"speedup": speedup, "efficiency": ratio(speedup, ideal)}

    def _scaling(self, repeats: Sequence[Measured]) -> Figures:
        row = self._digest(repeats, _OF_A_SIZE)
        seconds = [each.row["work_seconds"] for each in repeats if each.row["work_seconds"]]
        return {
            **row,
            **self._gain(repeats[0].case.side, row),
            "repeats": len(repeats),
            "work_seconds_min": min(seconds, default=None),
            "work_seconds_max": max(seconds, default=None),
            "flagged": is_flagged(repeats[0].row),
        }
