"""The part of a benchmark's report that sets its searches side by side."""

from collections.abc import Iterator, Mapping

import numpy as np

from pipeline.commands.bench.comparison import BenchSummary, Comparison
from pipeline.commands.measures.distribution import Figures
from pipeline.commands.measures.scan import SAMPLED, SHORTEST_SECONDS, RunScan
from pipeline.commands.report import charts, effort, formats
from pipeline.commands.report.document import Column, Listing, Section, text
from pipeline.commands.report.goals import MOST_CHARTED, GoalLabels
from pipeline.terminal import counted

SIDE = Column("Search", "side", text)


def compare_sides(comparison: Comparison, summary: BenchSummary, goals: GoalLabels) -> Section:
    """With several goals, every table has rows for each goal, and none for all together."""
    scans = {text(label): each.scan for label, each in comparison.typical().items()}
    common = f"the {counted(summary.common_boards, 'board')} that every case solved"
    plans = effort.plans_note((side["heuristic"], side["pruning"]) for side in summary.sides)
    names, records = [*goals.columns, SIDE], summary.by_goal or summary.sides
    return Section(
        "Searches compared" if len(scans) > 1 else "Search",
        [
            *_length_charts(scans, goals, plans),
            *(_scatter_charts(scans, summary.boards or 0, plans) if len(scans) > 1 else ()),
            charts.solved_in_time_chart({name: s.whole.solve_times for name, s in scans.items()}),
        ],
        [
            _coverage(names, records, goals, f"Over all {counted(summary.boards or 0, 'board')}."),
            _costs(names, records, "nodes", f"Over {common}. {plans}"),
            _costs(names, records, "seconds", f"Over {common}."),
            effort.shape_table(names, records, common),
        ],
    )


def _length_charts(
    scans: Mapping[str, RunScan], goals: GoalLabels, plans: str
) -> Iterator[charts.Lines]:
    any_side = next(iter(scans.values())).by_goal
    largest = sorted(any_side, key=lambda goal: -any_side[goal].common.seconds.count)
    for goal in largest[:MOST_CHARTED] or [""]:
        efforts = {name: s.by_goal.get(goal, s.whole).common for name, s in scans.items()}
        over, of = "the boards that every case solved", goals.in_title(goal)
        yield from effort.length_charts(efforts, over, plans, of)


def _scatter_charts(
    scans: Mapping[str, RunScan], boards: int, plans: str
) -> Iterator[charts.Lines]:
    drawn = f"{SAMPLED:,} boards are drawn, chosen at random. " if boards > SAMPLED else ""
    for title, column, least, axis, note in (
        ("Nodes", "nodes_expanded", 1, charts.Axis("Nodes", log=True), plans),
        ("Time", "seconds", SHORTEST_SECONDS, charts.Axis("Time", formats.duration, log=True), ""),
    ):
        sides = {
            name: (np.maximum(scan.sample(column), least), np.isfinite(scan.sample("length")))
            for name, scan in scans.items()
        }
        yield charts.scatter_chart(f"{title}, board by board", drawn + note, axis, sides)


def _coverage(names: list[Column], records: list[Figures], goals: GoalLabels, note: str) -> Listing:
    columns = [*names, Column("Solved", "solved"), Column("Coverage", "coverage", formats.percent)]
    if any(each["unproven_with_solution"] for each in records):
        note += " A gap is the most by which an unproven solution can be too long."
        columns += [
            Column("Unproven solutions", "unproven_with_solution"),
            Column("Mean gap", "gap_mean", formats.decimals),
            Column("Widest gap", "gap_max"),
        ]
    return Listing("Coverage", columns + goals.explained(records), records, note)


def _costs(names: list[Column], records: list[Figures], cost: str, note: str) -> Listing:
    title, show = {
        "nodes": ("Nodes expanded for a board", formats.number),
        "seconds": ("Search time for a board", formats.duration),
    }[cost]
    mean, *others = (Column(h, f"{cost}_{name}", show) for h, name in effort.STATISTICS.items())
    known = [each for each in records if each[mean.key] is not None]
    compared = []
    for each in known:
        best = min(rival[mean.key] for rival in known if rival.get("goal") == each.get("goal"))
        compared.append(each | {"relative": each[mean.key] / best})
    has_rivals = len({each["side"] for each in known}) > 1
    relative = [Column("Against best", "relative", formats.times)] if has_rivals else []
    return Listing(title, [*names, mean, *relative, *others], compared, note)
