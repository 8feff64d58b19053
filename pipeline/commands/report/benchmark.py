"""The report on a benchmark."""

from collections.abc import Iterator, Mapping

import numpy as np

from pipeline.commands.report import charts, formats, shared
from pipeline.commands.report.by_length import length_section
from pipeline.commands.report.document import Column, Document, Listing, Section, text
from pipeline.commands.report.shared import GoalLabels
from pipeline.measures.benchmark.comparison import BenchSummary, Comparison, flags
from pipeline.measures.distribution import Figures, ratio
from pipeline.measures.scan import SAMPLED, SHORTEST_SECONDS, RunScan, fetch
from pipeline.measures.timing import SHARES, progress
from pipeline.store.claims import caveat
from pipeline.store.goals import OTHER
from pipeline.terminal import counted

_SIDE = Column("Search", "side", text)
_WORKERS = Column("Workers", "workers")
_GAINS = (
    Column("Speed-up", "speedup", formats.times),
    Column("Efficiency", "efficiency", formats.percent),
)
_SHORT_CASE_SECONDS = 1.0
_NOTABLE_SLOWDOWN = 1.25


def describe_benchmark(comparison: Comparison) -> Document:
    manifest, summary = comparison.manifest, comparison.summary()
    state = progress(comparison.folder, manifest) or ({} if summary.complete else {"running": None})
    goals = GoalLabels(dict.fromkeys(each["goal"] for each in summary.by_goal))
    return Document(
        comparison.folder,
        manifest,
        summary.as_dict(),
        _headlines(summary),
        _sections(comparison, summary, goals) if summary.cells else [],
        shared.provenance(manifest, _facts(summary)),
        shared.unfinished("benchmark", state) | _warnings(comparison, summary),
        goals.puzzles,
    )


def _sections(comparison: Comparison, summary: BenchSummary, goals: GoalLabels) -> list[Section]:
    """The results by length come first, unless the benchmark varies only the workers."""
    plans = shared.plans_note((side["heuristic"], side["pruning"]) for side in summary.sides)
    by_length = length_section(summary.by_length, goals, plans)
    compared = [by_length, _searches(comparison, summary, goals), _scaling(comparison, summary)]
    if len(summary.sides) == 1 < len(summary.scaling):
        compared.insert(0, compared.pop())
    return [
        *compared,
        _shape(comparison, summary, goals),
        _hardest(comparison, goals),
        _cases(summary),
    ]


def _headlines(summary: BenchSummary) -> dict[str, str]:
    done, planned = len(summary.cells), summary.planned_cells
    found = {"Cases (runs)": f"{done:,}" if done == planned else f"{done:,} of {planned:,}"}
    if not done:
        return found
    found["Boards"] = formats.number(summary.boards or 0)
    found["Solved in every case"] = formats.number(summary.common_boards)
    if len({side["solved"] for side in summary.sides}) > 1:
        # The common boards are then the easy ones, on which the weaker side may well be faster.
        found["Most solved by"] = text(max(summary.sides, key=lambda side: side["solved"])["side"])
    elif summary.common_boards and len(summary.sides) > 1:
        fastest = min(summary.sides, key=lambda side: side["seconds_geomean"] or 0)
        found["Fastest on those"] = text(fastest["side"])
    scaled = [row for row in summary.scaling if row["speedup"] and not row["flagged"]]
    if len(summary.sides) == 1 and len(scaled) > 1:
        base, most = summary.scaling[0]["workers"], scaled[-1]["workers"]
        found[f"Speed-up, {base:,} to {most:,} workers"] = formats.times(scaled[-1]["speedup"])
    return found


def _facts(summary: BenchSummary) -> dict[str, str]:
    cases = summary.cells
    facts = {"Limits": shared.limits(summary.settings)}
    if cases:
        modes = ", ".join(dict.fromkeys(text(case["mode"]) for case in cases))
        facts["Ran on"] = f"{counted(max(case['node_count'] for case in cases), 'node')} ({modes})"
        facts["Hardware"] = "; ".join(map(text, _hardware(summary)))
        facts["Timed apart"] = shared.timed_apart(cases)
    return facts


def _hardware(summary: BenchSummary) -> list[str]:
    recorded = (case["hardware"] for case in summary.cells if case["hardware"])
    return sorted({machine for machines in recorded for machine in machines.split("; ")})


def _warnings(comparison: Comparison, summary: BenchSummary) -> dict[str, object]:
    cases, manifest = summary.cells, comparison.manifest
    unplaced = {
        each["goal"]: each["boards"] for each in summary.by_length if each["length"] is None
    }
    flagged = [f"{case['cell']} ({flags(case)})" for case in cases if flags(case)]
    cpus = max((each["cpus"] for each in manifest.details.get("machines", {}).values()), default=0)
    crowded = [
        case for case in cases if case["mode"] == "local" and case["workers_used"] > cpus > 0
    ]
    brief = [case for case in cases if 0 < (case["work_seconds"] or 0) < _SHORT_CASE_SECONDS]
    alone = {side["side"]: side["seconds_mean"] for side in summary.sides}
    slowdown, workers = max(
        ((ratio(r["seconds_mean"], alone[r["side"]]) or 1, r["workers"]) for r in summary.scaling),
        default=(1, 1),
    )
    return {
        **{text(note, 1000): note for note in (caveat(each.run) for each in comparison.measured)},
        f"No case proved the length of {counted(sum(unplaced.values()), 'board')}, so the figures "
        "at the longer lengths may be too low. Add a stronger side, such as `--heuristic auto`, "
        "or take the boards from `dataset`.": unplaced,
        f"Flagged: {formats.listed(flagged)}. A flagged case counts only where it has no "
        "sound repeat. To measure one again, delete its folder and run the same command.": flagged,
        "No board was solved in every case, so there are no means to compare. Raise the "
        "limits or use easier boards.": cases and not summary.common_boards,
        f"Some cases had more workers than the machine's {counted(cpus, 'CPU')}.": crowded,
        "The cases did not all run on one kind of machine.": len(_hardware(summary)) > 1,
        "Some cases took under a second, which is too short to judge a speed-up by. Use more "
        "boards.": brief and len(summary.scaling) > len(summary.sides),
        # Workers that slow each other down look busy, so the shares of time would not show it.
        f"The same searches took {formats.times(slowdown)} as long with {workers:,} workers as "
        "with the fewest. The workers share cores or memory bandwidth, or other work was "
        "running.": slowdown >= _NOTABLE_SLOWDOWN,
    }


def _searches(comparison: Comparison, summary: BenchSummary, goals: GoalLabels) -> Section:
    """With several goals, every table has rows for each goal, and none for all together."""
    scans = {text(label): each.scan for label, each in comparison.typical().items()}
    common = f"the {counted(summary.common_boards, 'board')} that every case solved"
    plans = shared.plans_note((side["heuristic"], side["pruning"]) for side in summary.sides)
    names, records = [*goals.columns, _SIDE], summary.by_goal or summary.sides
    return Section(
        "Searches compared" if len(scans) > 1 else "Search",
        [
            *(_scatter_charts(scans, summary.boards or 0, plans) if len(scans) > 1 else ()),
            charts.solved_in_time_chart({name: s.whole.solve_times for name, s in scans.items()}),
        ],
        [
            _coverage(names, records, goals, f"Over all {counted(summary.boards or 0, 'board')}."),
            *(_costs(names, records, cost, f"Over {common}.") for cost in ("nodes", "seconds")),
        ],
    )


def _shape(comparison: Comparison, summary: BenchSummary, goals: GoalLabels) -> Section:
    scans = {text(label): each.scan for label, each in comparison.typical().items()}
    estimates = [
        charts.estimates_chart(
            {
                side: scan.by_goal.get(goal, scan.whole).common.estimates_by_length
                for side, scan in scans.items()
            },
            goals.in_title(goal),
        )
        for goal in next(iter(scans.values())).by_goal or [""]
        if goal != OTHER
    ]
    names, records = [*goals.columns, _SIDE], summary.by_goal or summary.sides
    if summary.by_goal:
        names.append(Column("Mean length", "length_mean", formats.decimals))
    table = shared.shape_table(names, records, "the boards that every case solved")
    return Section("Estimates and branching", estimates, [table])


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
    mean, *others = (Column(h, f"{cost}_{name}", show) for h, name in shared.STATISTICS.items())
    known = [each for each in records if each[mean.key] is not None]
    compared = []
    for each in known:
        best = min(rival[mean.key] for rival in known if rival.get("goal") == each.get("goal"))
        compared.append(each | {"relative": each[mean.key] / best})
    has_rivals = len({each["side"] for each in known}) > 1
    relative = [Column("Against best", "relative", formats.times)] if has_rivals else []
    if "goal" in records[0]:  # each goal has boards of other lengths, so only ratios compare
        note += " The ratio of geometric means, within each goal."
        return Listing(title, [*names, *relative], compared if has_rivals else [], note)
    return Listing(title, [*names, mean, *relative, *others], compared, note)


def _scaling(comparison: Comparison, summary: BenchSummary) -> Section:
    rows: list[Figures] = [row | {"range": _range(row)} for row in summary.scaling]
    varies = len(rows) > len(summary.sides)
    repeated = any(row["repeats"] > 1 for row in rows)
    throughput = [
        _SIDE,
        _WORKERS,
        Column("Wall time", "work_seconds", formats.duration),
        *([Column("Range", "range", str)] if repeated else []),
        Column("Boards a second", "boards_per_second"),
        Column("Nodes a second", "nodes_per_second", formats.short),
        *(_GAINS if varies else []),
    ]
    note = "Over all boards, solved or not, without start-up, compilation or table building."
    note += " Times are medians of the repeats." if repeated else ""
    shares = [Column(name.capitalize(), f"share_{name}", formats.percent) for name in SHARES]
    bars = {
        _bar_label(row, summary): {name: row[f"share_{name}"] for name in SHARES} for row in rows
    }
    widest = max(comparison.measured, key=lambda each: each.row["workers_used"])
    timeline = charts.timeline_chart(widest.work, f"Tasks by worker, in {widest.case.name}")
    return Section(
        "Scaling" if varies else "Throughput",
        [*([_speedup_chart(rows)] if varies else []), charts.shares_chart(bars), timeline],
        [
            Listing("Throughput", throughput, rows, note),
            Listing("Share of worker time", [_SIDE, _WORKERS, *shares], rows, folded=True),
        ],
    )


def _range(row: Figures) -> str | None:
    least, most = row["work_seconds_min"], row["work_seconds_max"]
    return None if least is None else formats.span(formats.duration(least), formats.duration(most))


def _bar_label(row: Figures, summary: BenchSummary) -> str:
    workers = counted(row["workers"], "worker")
    if len(summary.sides) == 1:
        return workers
    return f"{row['side']}\n{workers}" if len(summary.scaling) > len(summary.sides) else row["side"]


def _speedup_chart(rows: list[Figures]) -> charts.Lines:
    """Drawn at the workers that a case really had."""
    rows = [row for row in rows if row["speedup"]]
    counts = sorted({row["workers_used"] for row in rows})
    lines = {}
    for side in dict.fromkeys(row["side"] for row in rows):
        own = [row for row in rows if row["side"] == side]
        low, middle, high = (
            [row["speedup"] * row["work_seconds"] / row[key] for row in own]
            for key in ("work_seconds_max", "work_seconds", "work_seconds_min")
        )
        lines[side] = charts.Line([row["workers_used"] for row in own], middle, low, high)
    lines["ideal"] = charts.Line(counts, [count / counts[0] for count in counts], style="guide")
    spread = bool(counts) and counts[-1] > 8 * counts[0]
    return charts.Lines(
        "Speed-up",
        "How many times faster than with the fewest workers. A band spans any repeats.",
        lines,
        charts.Axis(
            "Workers", formats.number, log=spread, ticks=counts if len(counts) < 12 else ()
        ),
        charts.Axis("Speed-up", lambda factor: f"{factor:g}×", log=spread),
    )


def _hardest(comparison: Comparison, goals: GoalLabels) -> Section:
    """By length, on which all cases agree; from the case that solved most."""
    best = max(comparison.measured, key=lambda each: each.row["solved"])
    longest = fetch(best.scan.longest.addresses, shared.SOLVED)
    note = f"As solved by {comparison.label(best.case.side)}."
    columns = [*shared.SOLVED_COLUMNS, *goals.columns]
    table = Listing("Longest solutions", columns, longest, note, most_in_terminal=0)
    return Section("Hardest boards", tables=[table], walks=shared.walks(longest))


def _cases(summary: BenchSummary) -> Section:
    columns = [
        Column("Case", "cell", text),
        Column("Solved", "solved"),
        Column("Wall time", "work_seconds", formats.duration),
        Column("Warm-up", "warm_up_seconds", formats.duration),
        Column("Workers used", "workers_used"),
        Column("Flags", "flags", text),
    ]
    ran = sorted(summary.cells, key=lambda case: case["started"])
    records = [case | {"flags": flags(case) or None} for case in ran]
    title = "Every case, in the order in which they ran"
    return Section(
        "Cases", tables=[Listing(title, columns, records, folded=True, most_in_terminal=0)]
    )
