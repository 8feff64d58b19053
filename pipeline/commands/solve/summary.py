"""The totals of a run: added up from its parts, kept in its manifest, and shown at its end."""

import shlex
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from pipeline.commands.solve.appending import RunFolder
from pipeline.execution.job import Totals
from pipeline.execution.runtime import SPARED_RAY
from pipeline.inputs.arrays import value_counts
from pipeline.measures.distribution import spread
from pipeline.settings.options import flag
from pipeline.settings.search import RetrySettings, Settings
from pipeline.store import claims, layout
from pipeline.store.goals import OTHER, Goals
from pipeline.store.locations import Location
from pipeline.store.manifest import MIXED
from pipeline.store.reader import read_folder
from pipeline.store.schema import (
    GIVEN_UP_STATUSES,
    OPEN_STATUSES,
    RESULT_SCHEMA,
    RETRIED_STATUSES,
    STATUSES,
)
from pipeline.terminal import counted, facts_table

SUMS = {
    "nodes_expanded": "nodes_expanded",
    "nodes_generated": "nodes_generated",
    "search_seconds": "seconds",
}

_OF_CERTIFICATES = ("certified", "uncertified")
_MORE, _RAISED = 4, ("time_limit", "timeout", "task_timeout", "max_nodes")  # by a retry
_THE_RUNS_OWN = ("goal", "board_column", "goal_column")
_COUNTED = ("status", "length", "lower_bound", "upper_bound")


def _counts(rows: pa.Table | pa.RecordBatch) -> Totals:
    gaps = pc.subtract(rows["upper_bound"], rows["lower_bound"]).filter(rows["length"].is_null())
    return {
        f"{name}:{value}": count
        for name, column in (("status", rows["status"]), ("length", rows["length"]), ("gap", gaps))
        for value, count in value_counts(column).items()
    }


def part_totals(table: pa.Table) -> Totals:
    sums = {name: pc.sum(table[column]).as_py() or 0 for name, column in SUMS.items()}
    return sums | _counts(table)


def count_proofs(totals: Mapping[str, float]) -> tuple[int, int]:
    """The rows that are proven, and those that have only bounds."""
    proven, bounded = (
        round(sum(totals.get(f"status:{status}", 0) for status in statuses))
        for statuses in (("solved", "unsolvable", "too_long"), OPEN_STATUSES)
    )
    return proven, bounded


def describe_proofs(totals: Mapping[str, float]) -> str:
    """For the progress line."""
    return "{:,} proven, {:,} bounded".format(*count_proofs(totals)) if totals else ""


def _nested(totals: Mapping[str, float]) -> dict[str, Any]:
    """From a part's flat keys, such as "length:12", to a histogram for each prefix."""

    def histogram(name: str) -> dict[str, float]:
        numbers = (key.partition(":")[2] for key in totals if key.startswith(f"{name}:"))
        return {number: totals[f"{name}:{number}"] for number in sorted(numbers, key=int)}

    statuses = {status: totals.get(f"status:{status}", 0) for status in STATUSES}
    return {"statuses": statuses, "lengths": histogram("length"), "gaps": histogram("gap")}


def run_totals(totals: Totals, results: Location, goals: Goals) -> dict[str, Any]:
    """The sum of the parts' totals, as the manifest holds it."""
    summed = _nested(totals) | {name: totals.get(name, 0) for name in SUMS}
    summed |= {name: totals[name] for name in _OF_CERTIFICATES if name in totals}
    return summed | {"by_goal": _totals_by_goal(results, goals)} if goals.mixed else summed


def _totals_by_goal(results: Location, goals: Goals) -> dict[str, Any]:
    """From the rows, not the parts' totals, since an append changes which goals are commonest."""
    totals = {label: Counter[str]() for label in goals.labels()}
    for batch in read_folder(results, RESULT_SCHEMA, ["goal", *_COUNTED]):
        for label, positions in goals.by_label(batch):
            totals[label].update(_counts(batch.take(positions)))
    by_goal = {label: _nested(its) for label, its in totals.items() if its}
    return {name: {"rows": sum(its["statuses"].values()), **its} for name, its in by_goal.items()}


def _with_int_keys(totals: Mapping[str, Any]) -> dict[str, Any]:
    """The histograms of a manifest, whose keys are text as always in JSON."""
    return {
        name: {int(number): count for number, count in totals.get(name, {}).items()}
        for name in ("lengths", "gaps")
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
    # Unproven boards that have a solution, by its moves above their lower bound.
    gaps: dict[int, int]
    by_goal: dict[str, dict[str, Any]]  # if the goals are mixed
    mode: str | None  # where this call worked: in-process, local or cluster
    spared_ray: bool  # since the work was too small for it
    idle_seconds: float  # in this call, summed over the workers that had no task
    caveat: str | None  # for an earlier release's run under a user's heuristic
    certified: int  # rows with a stored certificate of their length or lower bound
    uncertified: int  # those that could have one, if the run has been asked for any
    retry_command: str | None  # that goes on with the work that is left

    @staticmethod
    def of(folder: RunFolder, settings: Settings, seconds: float, spared_ray: bool) -> "RunSummary":
        manifest, totals, session = folder.manifest, folder.manifest.totals, folder.session
        return RunSummary(
            output=str(folder.location),
            results=str(folder.location / layout.RESULTS),
            goal=Goals.of(manifest).name,
            heuristic=manifest.settings["heuristic"],
            rows=manifest.rows or 0,
            statuses=totals["statuses"],
            **_with_int_keys(totals),
            **{name: totals[name] for name in SUMS},
            rows_now=session.rows,
            seconds=seconds,
            boards_per_second=session.rows / seconds,
            by_goal={
                goal: its | _with_int_keys(its) for goal, its in totals.get("by_goal", {}).items()
            },
            mode=session.mode,
            spared_ray=spared_ray,
            idle_seconds=session.idle_seconds,
            caveat=claims.caveat(manifest),
            **{name: totals.get(name, 0) for name in _OF_CERTIFICATES},
            retry_command=_retry_command(folder, settings),
        )

    def as_dict(self) -> dict[str, Any]:
        return asdict(self)

    def __str__(self) -> str:
        return facts_table(self._lines())

    def _lines(self) -> Iterator[tuple[str, str | None]]:
        goal = "mixed goals" if self.goal == MIXED else self.goal
        yield "Boards", f"{self.rows:,} ({goal}, {self.heuristic})"
        yield "Statuses", _describe_statuses(self.statuses)
        if not self.by_goal:
            yield "Lengths", _describe_lengths(self.lengths, self.statuses)
            yield "Gaps", _describe_gaps(self.gaps)
        for goal, its in self.by_goal.items():
            yield "Goal", f"{goal}: {_describe_statuses(its['statuses'])}"
            if goal != OTHER:  # whose lengths are those of different puzzles
                yield "  Lengths", _describe_lengths(its["lengths"], its["statuses"])
            yield "  Gaps", _describe_gaps(its["gaps"])
        claimed = self.certified + self.uncertified
        yield "Certified", f"{self.certified:,} of {claimed:,}" if claimed else None
        on_ray = self.mode in ("local", "cluster")
        yield "Nodes", f"{self.nodes_expanded:,} expanded, {self.nodes_generated:,} generated"
        yield "Time", self._describe_time()
        yield "Idle", f"{self.idle_seconds:,.1f} s, over all workers" if on_ray else None
        yield "Done", SPARED_RAY if self.spared_ray else None
        yield "Caveat", self.caveat
        yield "Results", self.results
        yield "To go on", self.retry_command

    def _describe_time(self) -> str:
        if self.rows and not self.rows_now:
            return f"{self.seconds:.1f} s" if self.mode else "the run was finished already"
        rate = f"{self.boards_per_second:,.{0 if self.boards_per_second >= 100 else 2}f}"
        return f"{self.seconds:.1f} s for {counted(self.rows_now, 'board')}, {rate} boards a second"


def _retry_command(folder: RunFolder, settings: Settings) -> str | None:
    """A retry inherits no option, so it names those of this call, with the limits raised."""
    run, given, totals = folder.location, settings.as_dict(), folder.manifest.totals
    is_uncertified = given.get("certify") and totals.get("uncertified")
    if not (is_uncertified or any(totals["statuses"][status] for status in GIVEN_UP_STATUSES)):
        return None
    words = ["knightshift", "retry", str(run)]
    if folder.why_not_in_place(folder.manifest):
        words += ["-o", f"{run}-2"]
    defaults = RetrySettings.load(time_limit=given.get("time_limit")).as_dict()
    for name, default in (defaults | {"time_limit": None}).items():
        value = given.get(name, default)
        value = _MORE * value if value and name in _RAISED else value
        if value != default and name not in _THE_RUNS_OWN:
            words += [flag(name)] if value is True else [flag(name), str(value).removesuffix(".0")]
    return shlex.join(words)


def _describe_statuses(statuses: Mapping[str, int]) -> str:
    return ", ".join(f"{count:,} {name}" for name, count in statuses.items() if count) or "none"


def _describe_lengths(lengths: Mapping[int, int], statuses: Mapping[str, int]) -> str:
    if not lengths:
        return "none"
    unproven = sum(statuses[status] for status in RETRIED_STATUSES)
    left_out = f", without the {unproven:,} unproven" if unproven else ""
    return "{min} to {max} moves, mean {mean:.2f}".format(**spread(lengths)) + left_out


def _describe_gaps(gaps: Mapping[int, int]) -> str | None:
    if not gaps:
        return None
    return (
        f"{counted(sum(gaps.values()), 'unproven solution')} in best_moves, at most "
        f"{counted(max(gaps), 'move')} above the lower bound, mean {spread(gaps)['mean']:.2f}"
    )
