"""What a command that writes grades returns, and prints at its end."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Any, Self

from pipeline.execution.runtime import SPARED_RAY
from pipeline.measures.distribution import Figures
from pipeline.measures.grades import grade_statistics
from pipeline.store.layout import RESULTS
from pipeline.store.output import OutputFolder
from pipeline.terminal import counted, facts_table, plain
from pipeline.terminal.tables import text_table


@dataclass(frozen=True)
class GradeSummary:
    """`--json` prints the same names."""

    output: str
    results: str  # the folder of Parquet parts
    goal: str
    rows: int  # of the input
    optimum_from: str  # table, length column or search
    verdicts: dict[str, int]
    by_length: dict[int, dict[str, int]]  # verdicts by optimal length, where that is known
    excess_moves: int  # summed over the answers that reach the goal, where the optimum is known
    statistics: Figures
    extract: bool
    mode: str | None  # in-process, local or cluster; None if there was nothing to do
    spared_ray: bool

    @classmethod
    def of(cls, folder: OutputFolder, goal: str, optimum_from: str, spared_ray: bool) -> Self:
        """Of a folder that is finished, and still held."""
        manifest, totals = folder.manifest, folder.manifest.totals
        return cls(
            output=str(folder.location),
            results=str(folder.location / RESULTS),
            goal=goal,
            rows=manifest.rows or 0,
            optimum_from=optimum_from,
            verdicts=totals["verdicts"],
            by_length={int(length): counts for length, counts in totals["by_length"].items()},
            excess_moves=totals["excess_moves"],
            statistics=grade_statistics(folder.location, manifest),
            extract=bool(manifest.settings.get("extract")),
            mode=folder.session.mode,
            spared_ray=spared_ray,
        )

    def as_dict(self) -> dict[str, Any]:
        return asdict(self)

    def __str__(self) -> str:
        lines = [("Optimum", f"from the {self.optimum_from} ({self.goal})")]
        if invalid := self.verdicts["invalid"]:
            lines.append(("Invalid", f"the rates leave out {counted(invalid, 'row')}"))
        if unproven := self.verdicts["unproven"]:
            lines.append(("Unproven", f"{counted(unproven, 'answer')}, counted as not optimal"))
        if self.verdicts["unparsable"] and not self.extract:
            lines.append(("Hint", "--extract reads answers that come with reasoning"))
        if self.spared_ray:
            lines.append(("Worked", SPARED_RAY))
        lines.append(("Results", self.results))
        return "\n\n".join([self._verdicts(), self._rates(), facts_table(lines)])

    def _verdicts(self) -> str:
        shown = [name for name, count in self.verdicts.items() if count or name == "optimal"]
        groups = {str(length): Counter(counts) for length, counts in self.by_length.items()}
        if unknown := Counter(self.verdicts) - sum(groups.values(), Counter()):
            groups["unknown"] = unknown
        rows = [
            [label, f"{counts.total():,}", *(f"{counts[name]:,}" for name in shown)]
            for label, counts in (groups | {"all": Counter(self.verdicts)}).items()
        ]
        return text_table(["length", "answers", *shown], rows)

    def _rates(self) -> str:
        labelled = list(_labelled(self.statistics))
        # Only those k for which every board of some row has enough answers.
        common = sorted({k for _, each in labelled for k in _passes(each)})
        ks = sorted({*common[-1:], *({1, 5, 10} & {*common})}) if len(common) > 1 else []
        rows = [
            [
                plain(label),
                f"{each['boards']:,}",
                _interval(each["solve_rate"], 100, 1),
                _interval(each["optimal_rate"], 100, 1),
                _interval(each["mean_score"], 1, 3),
                *(f"{100 * _passes(each)[k]:.1f}" if k in _passes(each) else "-" for k in ks),
            ]
            for label, each in labelled
        ]
        headings = ["", "boards", "% solved", "% optimal", "mean score"]
        table = text_table([*headings, *(f"% pass@{k}" for k in ks)], rows, left=[""])
        return f"{table}\nIn brackets: 95% intervals."


def _labelled(statistics: Figures) -> Iterator[tuple[str, Figures]]:
    for goal, found in (statistics["by_goal"] or {"": statistics}).items():
        prefix = f"{goal}, " if goal else ""
        for length, each in found["by_length"].items():
            yield f"{prefix}length {length}", each
        for group, each in found["by_group"].items():
            yield f"{prefix}{statistics['group_by']} {group[:60]}", each["all"]
        if goal:
            yield f"{prefix}all", found["all"]
    yield "all", statistics["all"]


def _passes(figures: Figures) -> dict[int, float]:
    return {
        k: each["solved"]["value"]
        for k, each in figures["pass_at_k"].items()
        if each["boards"] == figures["boards"]
    }


def _interval(estimate: Figures | None, scale: int, digits: int) -> str:
    if estimate is None:
        return "-"
    return "{} [{}, {}]".format(*(f"{scale * value:.{digits}f}" for value in estimate.values()))
