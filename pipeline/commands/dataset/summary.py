"""What `dataset` returns and prints, from the manifest alone."""

from collections.abc import Container, Mapping
from dataclasses import asdict, dataclass, field
from typing import Any

from pipeline.measures.datasets import (
    EXHAUSTED,
    UNFILLED,
    Cause,
    GoalContents,
    Shortage,
    contents_by_goal,
)
from pipeline.settings.lengths import spans
from pipeline.store.locations import Location
from pipeline.store.manifest import Manifest
from pipeline.terminal import counted, facts_table

_WHY_LEFT_OUT = {
    "invalid": "invalid",
    "repeated": "repeated",
    "unproven": "not proven within --max-nodes",
    "too_many_solutions": "over --max-solutions",
    "leaked": "held out but on a training solution",
    "unsolvable": "unsolvable (--unsolvable keeps them)",
    "not_asked_for": "outside --lengths or --per-length",
}


def left_out_text(left_out: Mapping[str, int]) -> str:
    return ", ".join(
        f"{left_out[n]:,} {why}" for n, why in _WHY_LEFT_OUT.items() if left_out.get(n)
    )


@dataclass(frozen=True)
class DatasetSummary:
    """What `dataset` returns. `--json` prints the same names."""

    output: str
    goal: str
    rows: int
    lengths: dict[int, int]
    splits: dict[str, int]
    short: list[dict[str, Any]]  # each `cause`, with the `split` and the `lengths` it concerns
    exhausted_lengths: list[int]  # fewer boards exist than were asked
    unfilled_lengths: list[int]  # sampling found too few
    null_labels: dict[str, int]
    seconds: float
    by_goal: dict[str, dict[str, Any]]  # rows, lengths and shortages; empty for one goal
    out_of_reach_lengths: list[int] = field(default_factory=list)  # of the unfilled: none so long
    unsolvable: int = 0
    missing_unsolvable: int = 0  # that were asked for, and not found
    moved_to_train: int = 0  # boards of --boards that lie on a training solution
    left_out: dict[str, int] = field(default_factory=dict)  # boards, by cause
    invalid: dict[str, int] = field(default_factory=dict)  # rows of --boards, by cause

    def as_dict(self) -> dict[str, Any]:
        return asdict(self)

    def __str__(self) -> str:
        unsolvable = f"{self.unsolvable:,} unsolvable" if self.unsolvable else ""
        lines = [
            ("Boards", f"{self.rows:,} ({self.goal}) in {self.seconds:.1f} s"),
            ("Lengths", "; ".join(filter(None, [spans(self.lengths), unsolvable]))),
            ("Splits", ", ".join(f"{count:,} {name}" for name, count in self.splits.items())),
        ]
        if moved := self.moved_to_train:
            lines.append(("Moved", f"{counted(moved, 'board')} on a training solution to train"))
        for name, goal in (self.by_goal or {"": self.as_dict()}).items():
            lines += [("Goal", f"{name}: {counted(goal['rows'], 'board')}")] if name else []
            lines += [("Short", str(Shortage(**each))) for each in goal["short"]]
            if missing := goal["missing_unsolvable"]:
                boards = counted(missing, "unsolvable board")
                lines.append(("Short", f"of {boards}; no more were found"))
        lines += [
            ("Left out", left_out_text(self.left_out)),
            *(("Invalid", f"{count:,} {cause}") for cause, count in self.invalid.items()),
            ("Null", ", ".join(f"{n:,} of {name}" for name, n in self.null_labels.items())),
            ("Dataset", self.output),
        ]
        return facts_table(lines)


def summarise(location: Location, manifest: Manifest, seconds: float) -> DatasetSummary:
    goals, totals = contents_by_goal(manifest), manifest.totals
    asked_unsolvable = manifest.settings.get("unsolvable") or 0

    def figures(goals: list[GoalContents], totals: dict[str, Any]) -> dict[str, Any]:
        """Of one goal, or of all."""
        shortages = [each for goal in goals for each in goal.shortages]

        def lengths_with(causes: Container[Cause]) -> list[int]:
            return sorted({n for each in shortages if each.cause in causes for n in each.lengths})

        return {
            "rows": sum(totals["splits"].values()),
            "lengths": {int(length): count for length, count in totals["lengths"].items()},
            "short": [each._asdict() for each in shortages],
            "exhausted_lengths": lengths_with(EXHAUSTED),
            "unfilled_lengths": lengths_with(UNFILLED),
            "out_of_reach_lengths": lengths_with([Cause.OUT_OF_REACH]),
            "missing_unsolvable": asked_unsolvable * len(goals) - _unsolvable(totals),
        }

    by_goal = {goal.puzzle.name: figures([goal], goal.totals) for goal in goals}
    return DatasetSummary(
        output=str(location),
        goal=", ".join(by_goal),
        splits=totals["splits"],
        null_labels=totals["null_labels"],
        seconds=seconds,
        by_goal=by_goal if len(by_goal) > 1 else {},
        unsolvable=_unsolvable(totals),
        moved_to_train=sum(goal.details.get("moved_to_train", 0) for goal in goals),
        left_out=manifest.details.get("left_out", {}),
        invalid=manifest.details.get("invalid", {}),
        **figures(goals, totals),
    )


def _unsolvable(totals: dict[str, Any]) -> int:
    return sum(totals.get("unsolvable", {}).values())
