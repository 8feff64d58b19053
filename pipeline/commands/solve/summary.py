"""The totals of a run: added up from its parts, kept in its manifest, and shown at its end."""

from dataclasses import asdict, dataclass
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from pipeline.execution.job import Totals
from pipeline.settings.search import puzzle_of
from pipeline.store import layout
from pipeline.store.locations import Location
from pipeline.store.manifest import Manifest
from pipeline.store.schema import STATUSES
from pipeline.terminal import counted, plain

SUMS = {
    "nodes_expanded": "nodes_expanded",
    "nodes_generated": "nodes_generated",
    "search_seconds": "seconds",
}


def part_totals(table: pa.Table) -> Totals:
    totals = {name: pc.sum(table[column]).as_py() or 0 for name, column in SUMS.items()}
    for column in ("status", "length"):
        for each in pc.value_counts(table[column].drop_null()).to_pylist():
            totals[f"{column}:{each['values']}"] = each["counts"]
    return totals


def run_totals(totals: Totals) -> dict[str, Any]:
    """The sum of the parts' totals, as the manifest holds it."""
    lengths = {int(key[7:]): count for key, count in totals.items() if key.startswith("length:")}
    return {
        "statuses": {status: totals.get(f"status:{status}", 0) for status in STATUSES},
        "lengths": {str(length): lengths[length] for length in sorted(lengths)},
        **{name: totals.get(name, 0) for name in SUMS},
    }


@dataclass(frozen=True)
class RunSummary:
    """What `solve` and `retry` return. `--json` prints the same names."""

    output: str
    results: str  # the folder of Parquet parts
    goal: str
    heuristic: str
    rows: int
    statuses: dict[str, int]
    lengths: dict[int, int]
    nodes_expanded: int
    nodes_generated: int
    search_seconds: float  # summed over all boards
    rows_now: int  # done by this call; fewer than `rows` on a resume
    seconds: float  # of this call, start-up included
    boards_per_second: float  # `rows_now` over `seconds`

    @staticmethod
    def of(run: Location, manifest: Manifest, rows_now: int, seconds: float) -> "RunSummary":
        totals = manifest.totals
        return RunSummary(
            output=str(run),
            results=str(run / layout.RESULTS),
            goal=puzzle_of(manifest.goal).name,
            heuristic=manifest.settings["heuristic"],
            rows=manifest.rows or 0,
            statuses=totals["statuses"],
            lengths={int(length): count for length, count in totals["lengths"].items()},
            **{name: totals[name] for name in SUMS},
            rows_now=rows_now,
            seconds=seconds,
            boards_per_second=rows_now / seconds,
        )

    def as_dict(self) -> dict[str, Any]:
        return asdict(self)

    def __str__(self) -> str:
        statuses = ", ".join(f"{count:,} {name}" for name, count in self.statuses.items() if count)
        lines = {
            "Boards": f"{self.rows:,} ({self.goal}, {self.heuristic})",
            "Statuses": statuses or "none",
            "Lengths": self._describe_lengths(),
            "Nodes": f"{self.nodes_expanded:,} expanded, {self.nodes_generated:,} generated",
            "Time": self._describe_time(),
            "Results": plain(self.results),
        }
        return "\n".join(f"{name:<10}{text}" for name, text in lines.items())

    def _describe_lengths(self) -> str:
        if not self.lengths:
            return "none"
        moves = sum(length * count for length, count in self.lengths.items())
        mean = moves / sum(self.lengths.values())
        return f"{min(self.lengths)} to {max(self.lengths)} moves, mean {mean:.2f}"

    def _describe_time(self) -> str:
        if self.rows and not self.rows_now:
            return "the run was finished already"
        rate = f"{self.boards_per_second:,.{0 if self.boards_per_second >= 100 else 2}f}"
        return f"{self.seconds:.1f} s for {counted(self.rows_now, 'board')}, {rate} boards a second"
