"""What is said of a dataset, from its manifest alone: the summary, and the card in README.md."""

import shlex
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from pipeline.answers.prompts import rules_in_words
from pipeline.measures.datasets import GoalPart, goal_parts
from pipeline.settings.dataset import spans
from pipeline.settings.options import flag
from pipeline.store.datasets import COLUMNS, dataset_schema
from pipeline.store.locations import Location
from pipeline.store.manifest import Manifest
from pipeline.terminal import counted, facts_table
from solver.board.puzzle import Puzzle
from solver.board.symmetry import symmetries

_WHY_LEFT_OUT = {
    "invalid": "invalid",
    "repeated": "repeated",
    "unproven": "not proven within --max-nodes",
    "too_many_solutions": "over --max-solutions",
    "unsolvable": "unsolvable (--unsolvable keeps them)",
    "not_asked_for": "outside --lengths or --per-length",
}
_SIZES = ("1K", "10K", "100K", "1M", "10M", "100M", "1B")  # as Hugging Face names them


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
    exhausted_lengths: list[int]  # fewer boards exist than were asked, and all are there
    unfilled_lengths: list[int]  # the candidates held too few
    null_labels: dict[str, int]
    seconds: float
    by_goal: dict[str, dict[str, Any]]  # rows, lengths and shortfalls; empty for one goal
    out_of_reach_lengths: list[int] = field(default_factory=list)  # of the unfilled: hopeless
    unsolvable: int = 0
    missing_unsolvable: int = 0  # that were asked for, and not found
    left_out: dict[str, int] = field(default_factory=dict)  # boards, by cause
    invalid: dict[str, int] = field(default_factory=dict)  # rows of --boards, by cause

    def as_dict(self) -> dict[str, Any]:
        return asdict(self)

    def __str__(self) -> str:
        unsolvable = f"{self.unsolvable:,} unsolvable" if self.unsolvable else ""
        lines = [
            ("Boards", f"{self.rows:,} ({self.goal}) in {self.seconds:.1f} s"),
            ("Lengths", "; ".join(filter(None, [spans(list(self.lengths)), unsolvable]))),
            ("Splits", ", ".join(f"{count:,} {name}" for name, count in self.splits.items())),
        ]
        for name, goal in (self.by_goal or {"": self.as_dict()}).items():
            lines += [("Goal", f"{name}: {counted(goal['rows'], 'board')}")] if name else []
            if lengths := spans(goal["exhausted_lengths"]):
                lines.append(("Fewer", f"exist at length {lengths}; all were taken"))
            beyond = goal["out_of_reach_lengths"]
            if lengths := spans([n for n in goal["unfilled_lengths"] if n not in beyond]):
                lines.append(("Short", f"at length {lengths}; raise --max-candidates"))
            if lengths := spans(beyond):
                lines.append(("Short", f"at length {lengths}, over twice as long as any candidate"))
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
    parts, totals = goal_parts(manifest), manifest.totals
    asked_unsolvable = manifest.settings.get("unsolvable") or 0

    def figures(parts: list[GoalPart], totals: dict[str, Any]) -> dict[str, Any]:
        """Of one goal, or of all."""
        out_of_reach = {n for part in parts for n in part.details.get("out_of_reach", [])}
        return {
            "rows": sum(totals["splits"].values()),
            "lengths": {int(length): count for length, count in totals["lengths"].items()},
            "exhausted_lengths": sorted({n for part in parts for n in part.exhausted}),
            "unfilled_lengths": sorted({n for part in parts for n in part.unfilled}),
            "out_of_reach_lengths": sorted(out_of_reach),
            "missing_unsolvable": asked_unsolvable * len(parts) - _unsolvable(totals),
        }

    by_goal = {part.puzzle.name: figures([part], part.totals) for part in parts}
    return DatasetSummary(
        output=str(location),
        goal=", ".join(by_goal),
        splits=totals["splits"],
        null_labels=totals["null_labels"],
        seconds=seconds,
        by_goal=by_goal if len(by_goal) > 1 else {},
        unsolvable=_unsolvable(totals),
        left_out=manifest.details.get("left_out", {}),
        invalid=manifest.details.get("invalid", {}),
        **figures(parts, totals),
    )


def _unsolvable(totals: dict[str, Any]) -> int:
    return sum(totals.get("unsolvable", {}).values())


def card_text(manifest: Manifest) -> str:
    templates = Environment(
        loader=PackageLoader("pipeline.commands.dataset", "."),
        undefined=StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    templates.filters |= {"grouped": "{:,}".format, "spans": spans}
    parts = goal_parts(manifest)
    return templates.get_template("card.md.jinja").render(
        manifest=manifest,
        parts={
            _config_name(part.puzzle, n): part
            for n, part in enumerate(parts, 1)
            if part.totals["splits"]
        },
        size_category=_size_category(manifest.rows or 0),
        left_out=left_out_text(manifest.details.get("left_out", {})),
        symmetries=symmetries,
        rules_in_words=rules_in_words,
        columns={
            each.name: (str(each.type).replace("item: ", ""), COLUMNS[each.name][1])
            for each in dataset_schema(manifest.settings)
        },
        command=_command(manifest, parts),
    )


def _config_name(puzzle: Puzzle, number: int) -> str:
    """Hugging Face allows no / or * in one."""
    return f"goal-{number}" if puzzle.name == puzzle.goal else puzzle.name


def _size_category(rows: int) -> str:
    above = min(max(len(str(rows)) - 3, 0), len(_SIZES) - 1)
    return f"{_SIZES[above - 1]}<n<{_SIZES[above]}" if above else "n<1K"


def _command(manifest: Manifest, parts: list[GoalPart]) -> str:
    """A card gets shared, so it shows no path."""
    words = ["knightshift", "dataset", *(["--boards", "INPUT"] if manifest.inputs else [])]
    for part in [] if manifest.inputs and len(parts) > 1 else parts:
        words += ["--goal", part.puzzle.name]
    has_candidates = not manifest.inputs and any(part.details["candidates"] for part in parts)
    for name, value in manifest.settings.items():
        if name == "max_candidates" and value and not has_candidates:
            continue  # it had no effect
        if name != "goal" and value is not False and value is not None:
            words += [flag(name)] if value is True else [flag(name), str(value)]
    return shlex.join([*words, "-o", "DIR"])
