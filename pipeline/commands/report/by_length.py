"""The first section of a benchmark's report: nodes and time against the optimal length."""

from collections import defaultdict
from collections.abc import Iterator, Mapping

from pipeline.commands.report import charts, formats
from pipeline.commands.report.document import Column, Listing, Section, text
from pipeline.commands.report.shared import GoalLabels
from pipeline.measures.benchmark.by_length import QUARTILES
from pipeline.measures.distribution import Figures
from pipeline.measures.scan import SHORTEST_SECONDS
from pipeline.store.goals import GOALS_APART

_COUNTED = (
    "A board that hit a limit counts as costing more than all the others, so a figure is missing "
    "where too few were solved."
)
_COSTS = {  # each with the least that its axis can draw
    "nodes": (charts.Axis("Nodes expanded", log=True), formats.number, 1.0),
    "seconds": (
        charts.Axis("Search time", formats.duration, log=True),
        formats.duration,
        SHORTEST_SECONDS,
    ),
}


def length_section(records: list[Figures], goals: GoalLabels, plans: str) -> Section:
    """`records` are those of `by_length`. Goals and sides meet only at equal lengths."""
    notes = {"nodes": f"{_COUNTED} {plans}", "seconds": ""}
    tables = [_medians(records, cost, goals, notes[cost]) for cost in _COSTS]
    return Section("By length", list(_charts(records, goals)), [*tables, _whole(records, goals)])


def _grouped(records: list[Figures], key: str) -> dict[str, list[Figures]]:
    groups = defaultdict(list)
    for record in records:
        groups[record[key]].append(record)
    return groups


def _charts(records: list[Figures], goals: GoalLabels) -> Iterator[charts.Lines]:
    known = _grouped([each for each in records if each["length"] is not None], "goal")
    by_goal = dict(list(known.items())[:GOALS_APART])
    drawn = [record for own in by_goal.values() for record in own]
    by_side = _grouped(drawn, "side")
    if len(by_goal) > 1:
        for side, own in by_side.items():
            lines = {goals(goal): its for goal, its in _grouped(own, "goal").items()}
            yield from _cost_charts(lines, f", by goal: {text(side)}")
    if len(by_goal) == 1 or len(by_side) > 1:
        for goal, own in by_goal.items():
            lines = {text(side): its for side, its in _grouped(own, "side").items()}
            yield from _cost_charts(lines, goals.in_title(goal) if goals.columns else "")


def _cost_charts(lines: Mapping[str, list[Figures]], of: str) -> Iterator[charts.Lines]:
    for cost, (axis, _, least) in _COSTS.items():
        yield charts.Lines(
            f"{axis.label} against length{of}",
            f"The median, in a band between the quartiles. {_COUNTED}",
            {label: _quartile_line(own, cost, least) for label, own in lines.items()},
            y=axis,
        )
    if any(each["solved"] < each["boards"] for own in lines.values() for each in own):
        yield charts.Lines(
            f"Coverage against length{of}",
            "The share of the boards that were solved within the limits.",
            {
                label: charts.Line(
                    [r["length"] for r in own], [r["solved"] / r["boards"] for r in own]
                )
                for label, own in lines.items()
            },
            y=charts.Axis("Solved", "{:.0%}".format, ticks=(0, 0.25, 0.5, 0.75, 1)),
        )


def _quartile_line(records: list[Figures], cost: str, least: float) -> charts.Line:
    """NaN leaves a gap, where a line drawn through would claim a figure."""
    if all(each[f"{cost}_median"] is None for each in records):
        return charts.Line([], [])
    low, middle, high = (
        [
            float("nan") if (n := each[f"{cost}_{name}"]) is None else max(n, least)
            for each in records
        ]
        for name in QUARTILES
    )
    return charts.Line([each["length"] for each in records], middle, low, high)


def _medians(records: list[Figures], cost: str, goals: GoalLabels, note: str) -> Listing:
    """With a column for each side."""
    axis, show, _ = _COSTS[cost]
    rows: dict[tuple[str, int | None], Figures] = {}
    for each in records:
        row = rows.setdefault((each["goal"], each["length"]), _placed(each))
        solved = f" ({each['solved']:,} solved)" * (each["solved"] < each["boards"])
        row[f"of {each['side']}"] = formats.or_unknown(show, each[f"{cost}_median"]) + solved
    sides = [Column(text(side), f"of {side}", str) for side in _grouped(records, "side")]
    columns = [*_places(goals), *sides, *goals.explained(records)]
    return Listing(f"Median {axis.label.lower()}", columns, list(rows.values()), note)


def _whole(records: list[Figures], goals: GoalLabels) -> Listing:
    quartiles = [
        Column(f"{axis.label}, {share:.0%}", f"{cost}_{name}", show)
        for cost, (axis, show, _) in _COSTS.items()
        for name, share in QUARTILES.items()
    ]
    columns = [*_places(goals), Column("Search", "side", text), Column("Solved", "solved")]
    shown = list(map(_placed, records))
    return Listing("Quartiles", [*columns, *quartiles], shown, folded=True, most_in_terminal=0)


def _places(goals: GoalLabels) -> list[Column]:
    return [*goals.columns, Column("Length", "length", str), Column("Boards", "boards")]


def _placed(record: Figures) -> Figures:
    return record | ({"length": "unknown"} if record["length"] is None else {})
