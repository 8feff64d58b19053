"""What a command that writes grades returns, and prints at its end."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Any, Self

from pipeline.execution.runtime import SPARED_RAY
from pipeline.measures.distribution import Figures
from pipeline.measures.grades import grade_statistics, truncated_answers
from pipeline.store.layout import RESULTS
from pipeline.store.output import OutputFolder
from pipeline.terminal import counted, facts_table, plain
from pipeline.terminal.tables import text_table

_RATES = {"% solved": "solve_rate", "% optimal": "optimal_rate", "mean score": "mean_score"}
_MOST_PAIRS = 45  # that are printed: those of ten groups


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
        if self.verdicts["unparsable"]:
            lines.append(("Unread", self._unparsable()))
        if self.spared_ray:
            lines.append(("Worked", SPARED_RAY))
        lines.append(("Results", self.results))
        tables = [self._verdicts(), self._rates(), self._differences(), facts_table(lines)]
        return "\n\n".join(filter(None, tables))

    def _unparsable(self) -> str:
        found = counted(self.verdicts["unparsable"], "unparsable answer")
        if (cut_off := truncated_answers(self.statistics["all"])) is None:
            return f"{found}; how many were cut off is unknown"
        return f"{found}, {cut_off:,} of them cut off; see the column `message`"

    def _verdicts(self) -> str:
        shown = [name for name, count in self.verdicts.items() if count or name == "optimal"]
        if groups := self.statistics["by_group"]:
            heading, shown = (
                plain(self.statistics["group_by"]),
                [n for n in shown if n != "invalid"],
            )
            counts = [(_label(name), Counter(own["verdicts"])) for name, own in groups.items()]
        else:
            heading, counts = "length", self._counts_by_length()
        rows = [
            [label, f"{own.total():,}", *(f"{own[name]:,}" for name in shown)]
            for label, own in counts
        ]
        return text_table([heading, "answers", *shown], rows, left=[heading] if groups else [])

    def _counts_by_length(self) -> list[tuple[str, Counter[str]]]:
        found = {str(length): Counter(counts) for length, counts in self.by_length.items()}
        if unknown := Counter(self.verdicts) - sum(found.values(), Counter()):
            found["unknown"] = unknown
        return [*found.items(), ("all", Counter(self.verdicts))]

    def _rates(self) -> str:
        labelled = list(_labelled(self.statistics))
        # Only those k for which every board of some row has enough answers.
        common = sorted({k for _, each in labelled for k in _passes(each)})
        ks = sorted({*common[-1:], *({1, 5, 10} & {*common})}) if len(common) > 1 else []
        rows = [
            [
                label,
                f"{each['boards']:,}",
                *_intervals(each),
                *(_share(each, key) for key in ("unparsable_rate", "truncated_rate")),
                *(f"{100 * _passes(each)[k]:.1f}" if k in _passes(each) else "-" for k in ks),
            ]
            for label, each in labelled
        ]
        headings = ["", "boards", *_RATES, "% unparsable", "% truncated"]
        table = text_table([*headings, *(f"% pass@{k}" for k in ks)], rows, left=[""])
        return f"{table}\nIn brackets: 95% intervals."

    def _differences(self) -> str:
        pairs = [pair for pair in self.statistics["differences"] if pair["boards"]]
        if not pairs:
            return ""
        rows = [
            [" - ".join(map(_label, pair["groups"])), f"{pair['boards']:,}", *_intervals(pair, "+")]
            for pair in pairs[:_MOST_PAIRS]
        ]
        table = text_table(["difference", "boards", *_RATES], rows, left=["difference"])
        more = f" --json has all {len(pairs):,} pairs." * (len(pairs) > _MOST_PAIRS)
        return f"{table}\nThe first less the second, on the boards that both answered.{more}"


def _label(group: str) -> str:
    return plain(group[:60])


def _labelled(statistics: Figures) -> Iterator[tuple[str, Figures]]:
    """No row mixes groups, since a rate over several models describes none of them."""
    name = plain(statistics["group_by"] or "")
    by_goal = statistics["by_goal"]
    for goal, of_goal in [*by_goal.items(), ("", statistics)]:
        for group, own in (of_goal["by_group"] or {None: of_goal}).items():
            prefix = f"{plain(goal)}, " * bool(goal)
            prefix += "" if group is None else f"{name} {_label(group)}, "
            for length, each in own["by_length"].items() if goal or not by_goal else ():
                yield f"{prefix}length {length}", each
            yield f"{prefix}all", own["all"]


def _passes(figures: Figures) -> dict[int, float]:
    return {
        k: each["solved"]["value"]
        for k, each in figures["pass_at_k"].items()
        if each["boards"] == figures["boards"]
    }


def _share(figures: Figures, key: str) -> str:
    if figures[key] is None:
        return "unknown" if figures["answers"] else "-"
    return f"{100 * figures[key]['value']:.1f}"


def _intervals(figures: Figures, sign: str = "") -> Iterator[str]:
    return (
        interval_text(key, figures[key], sign) if figures[key] else "-" for key in _RATES.values()
    )


def interval_text(key: str, estimate: Figures, sign: str = "") -> str:
    """A rate is given in percent."""
    scale, digits = (1, 3) if key == "mean_score" else (100, 1)
    ends = (f"{scale * value:{sign}.{digits}f}" for value in estimate.values())
    return "{} [{}, {}]".format(*ends)
