"""The report on a run."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict
from itertools import chain, zip_longest

from pipeline.commands.report import charts, formats, shared
from pipeline.commands.report.document import Column, Document, Listing, Section, board, text
from pipeline.commands.report.formats import or_unknown
from pipeline.commands.report.shared import MOST_DRAWN, GoalLabels
from pipeline.measures.distribution import Figures, ratio, spread
from pipeline.measures.scan import LISTED, RunScan, RunTally, fetch
from pipeline.measures.timing import (
    SessionWork,
    load_tasks,
    progress,
    time_shares,
    work_by_session,
)
from pipeline.store.claims import caveat
from pipeline.store.goals import OTHER
from pipeline.store.locations import Location
from pipeline.store.manifest import Manifest
from pipeline.store.schema import GIVEN_UP_STATUSES, OPEN_STATUSES, STATUSES
from pipeline.terminal import counted
from solver.heuristics import EXACT

_UNSOLVED = (
    "row",
    "board",
    "status",
    "lower_bound",
    "message",
    "upper_bound",
    "best_moves",
    "goal",
)
_OPEN = (
    "row",
    "board",
    "goal",
    "status",
    "lower_bound",
    "upper_bound",
    "seconds",
    "nodes_expanded",
)
_MOST_OPEN_IN_TERMINAL = 200


def describe_run(folder: Location, manifest: Manifest) -> Document:
    scan, work = RunScan(folder, manifest), work_by_session(load_tasks(folder), manifest.sessions)
    summary = _summary(manifest, scan, work) | {"progress": progress(folder, manifest)}
    goals = GoalLabels(scan.by_goal)
    return Document(
        folder,
        manifest,
        summary,
        _headlines(summary),
        [
            _outcomes(scan, summary, goals),
            _effort(scan, manifest.settings.get("pruning"), goals),
            _hardest(summary, goals),
            _workers(work, summary),
        ],
        _facts(manifest, summary),
        _warnings(manifest, summary),
        goals.puzzles,
    )


def _summary(manifest: Manifest, scan: RunScan, work: list[SessionWork]) -> Figures:
    done, timed = scan.whole.statuses.total(), sum(session.rows for session in work)
    seconds = sum(session.seconds for session in work)
    # Taking turns lets a rare status show among many of another.
    unsolved = [row for row in chain(*zip_longest(*scan.unsolved.values())) if row][:LISTED]
    solved = fetch([*scan.costliest.addresses, *scan.longest.addresses], shared.SOLVED)
    return {
        "complete": manifest.complete and done == manifest.rows,
        "rows": manifest.rows,
        "rows_done": done,
        "search_version": manifest.search_version,
        **_figures(scan.whole),
        "by_goal": {
            name: {"rows": tally.statuses.total(), **_figures(tally)}
            for name, tally in scan.by_goal.items()
        },
        "nodes_expanded": int(scan.sums["nodes_expanded"]),
        "nodes_generated": int(scan.sums["nodes_generated"]),
        "search_seconds": scan.sums["seconds"],
        "workers": max((session.workers for session in work), default=0),
        "tasks": sum(len(session.tasks) for session in work),
        "rows_timed": timed,
        "work_seconds": seconds,
        "boards_per_second": ratio(timed, seconds),
        "worker_time": time_shares(work),
        "hardest": solved[: len(scan.costliest.addresses)],
        "longest": solved[len(scan.costliest.addresses) :],
        "unsolved": sorted(fetch(unsolved, _UNSOLVED), key=lambda result: result["row"]),
        "open": fetch(scan.open, _OPEN),
        "certified": manifest.totals.get("certified", 0),
    }


def _figures(tally: RunTally) -> Figures:
    return {
        "statuses": dict.fromkeys(STATUSES, 0) | tally.statuses,
        **shared.length_figures(tally.lengths),
        "unproven": tally.unproven,
        "lower_bounds": shared.by_length_keys(tally.lower_bounds),
        "gaps": shared.by_length_keys(tally.gaps),
        "gap": spread(tally.gaps),
        "effort": {heuristic: each.figures() for heuristic, each in tally.efforts.items()},
    }


def _headlines(summary: Figures) -> dict[str, str]:
    done, rows, unproven = summary["rows_done"], summary["rows"], summary["unproven"]
    found = {"Boards": f"{done:,}" if rows in (None, done) else f"{done:,} of {rows:,}"}
    if done:
        share = formats.percent(summary["statuses"]["solved"] / done)
        found["Solved" if summary["complete"] else "Solved, of those"] = share
    if not summary["by_goal"]:  # a mean over several puzzles would describe none of them
        without = f", without the {unproven:,} unproven" if unproven else ""
        found |= shared.length_headlines(summary["length"], f"Mean length{without}")
    if summary["gaps"]:
        found["Unproven, with a solution"] = f"{sum(summary['gaps'].values()):,} of {unproven:,}"
        found["Gap to the lower bound"] = "mean {mean:.2f}, at most {max}".format(**summary["gap"])
    if summary["certified"]:
        found["Certified"] = f"{summary['certified']:,}"
    if summary["boards_per_second"] and not summary["progress"]:
        found["Time at work"] = formats.duration(summary["work_seconds"])
        found["Boards a second"] = formats.number(summary["boards_per_second"])
    return found | shared.progress_headlines(summary["progress"])


def _warnings(manifest: Manifest, summary: Figures) -> dict[str, object]:
    statuses, done, timed = summary["statuses"], summary["rows_done"], summary["rows_timed"]
    again = sum(statuses[name] for name in GIVEN_UP_STATUSES)
    damaged, none_solved = manifest.complete > summary["complete"], done and not statuses["solved"]
    return {
        **shared.unfinished("run", summary["progress"]),
        "The results do not hold the rows that the manifest counts. `knightshift verify` "
        "says what is wrong, and the command that started the run repairs it.": damaged,
        text(caveat(manifest), 1000): caveat(manifest),
        "No board was solved, so there are no optimal lengths to show.": none_solved,
        f"The search gave up on {counted(again, 'board')}. "
        "`knightshift retry` searches them again, under other limits.": again,
        f"Lengths and their means leave out {counted(summary['unproven'], 'unproven board')}, "
        "and the longest boards are the likeliest to be among them.": (
            summary["unproven"] and statuses["solved"]
        ),
        f"The task log, and so the time at work, covers {timed:,} of these boards. A run that is "
        "under way, or was killed, has not logged its latest tasks.": 0 < timed < done,
    }


def _facts(manifest: Manifest, summary: Figures) -> dict[str, str]:
    settings, sessions = manifest.settings, manifest.sessions
    search = text(settings.get("heuristic"))
    if search != EXACT:
        search += text(f", {settings.get('memory')} MiB, pruning {settings.get('pruning')}")
    workers = ""
    if modes := [session.mode for session in sessions if session.mode]:
        nodes = max(1, *(session.nodes for session in sessions))
        where = counted(nodes, "node") if modes[-1] == "cluster" else text(modes[-1])
        workers = f"{summary['workers']:,} ({where})" if summary["workers"] else ""
    facts = {
        "Retry of": text(manifest.retry_of.rpartition("/")[2]) if manifest.retry_of else "",
        "Search": search,
        "Limits": shared.limits(settings),
        "Nodes": "{nodes_expanded:,} expanded, {nodes_generated:,} generated".format(**summary),
        "Workers": workers,
        "Timed apart": shared.timed_apart([asdict(session) for session in sessions]),
        "Resumed": counted(len(sessions) - 1, "time") if len(sessions) > 1 else "",
    }
    return shared.provenance(manifest, facts)


def _outcomes(scan: RunScan, summary: Figures, goals: GoalLabels) -> Section:
    statuses = {text(name): count for name, count in summary["statuses"].items() if count}
    if (waiting := (summary["rows"] or 0) - summary["rows_done"]) > 0:
        statuses["not run yet"] = waiting

    def stacks(counted: str, alone: str) -> dict[str, Counter[int]]:
        found: dict[str, Counter[int]] = {}
        for place, (name, tally) in enumerate(scan.by_goal.items()):
            label = goals(name) if place < MOST_DRAWN else OTHER
            found.setdefault(label, Counter()).update(getattr(tally, counted))
        return found or {alone: getattr(scan.whole, counted)}

    pooled = {} if scan.by_goal else summary["lengths"]
    return Section(
        "Results",
        [
            charts.Histogram(
                "Optimal lengths", "Solved boards at each length.", stacks("lengths", "solved")
            ),
            charts.Bars("Statuses", "What became of each board.", statuses),
            charts.Histogram(
                "How far the proofs got",
                "Boards that met a limit. None has a solution shorter than its bound.",
                stacks("lower_bounds", "unsolved"),
                charts.Axis("Proven lower bound (moves)", whole=True),
            ),
            charts.Histogram(
                "How far from optimal",
                "Unproven boards that have a solution. It is at most this much too long.",
                stacks("gaps", "unsolved"),
                charts.Axis("Gap from the lower to the upper bound (moves)", whole=True),
            ),
        ],
        [
            _goal_table(summary, goals),
            shared.count_table("Boards by status", "Status", statuses),
            shared.count_table("Boards by length", "Length", pooled),
            shared.count_table("Unproven boards by gap", "Gap", summary["gaps"]),
            *_unsolved(summary, goals),
        ],
    )


def _goal_table(summary: Figures, goals: GoalLabels) -> Listing:
    records = [
        {"goal": name, **each, "mean": each["length"]["mean"], "mean gap": each["gap"]["mean"]}
        | each["statuses"]
        | ({"length": spread({}), "mean": None} if name == OTHER else {})
        for name, each in summary["by_goal"].items()
    ]
    gaps = [Column("Unproven", "unproven"), Column("Mean gap", "mean gap", formats.decimals)]
    columns = [
        *goals.columns,
        Column("Boards", "rows"),
        Column("Solved", "solved"),
        Column("Lengths", "length", shared.span_of),
        Column("Mean length", "mean", formats.decimals),
        *(gaps if summary["unproven"] else []),
        *goals.explained(records),
    ]
    return Listing("Boards by goal", columns, records)


def _unsolved(summary: Figures, goals: GoalLabels) -> Iterator[Listing]:
    row, status = Column("Row", "row", str), Column("Status", "status", text)
    bounds = [Column("Lower bound", "lower_bound"), Column("Upper bound", "upper_bound")]
    where = [Column("Board", "board", board), *goals.columns]
    costs = [Column("Time", "seconds", formats.duration), Column("Nodes", "nodes_expanded")]
    listed, total = summary["open"], sum(summary["statuses"][name] for name in OPEN_STATUSES)
    yield Listing(
        "Open boards",
        [row, status, *bounds, *costs, *where],
        listed,
        f"Showing the first {len(listed):,} of {total:,}." if total > len(listed) else "",
        folded=len(listed) > _MOST_OPEN_IN_TERMINAL,
        most_in_terminal=_MOST_OPEN_IN_TERMINAL,
    )
    groups = {
        "Boards with no solution, or none within the longest sought": (
            ("unsolvable", "too_long"),
            [row, status, *(bounds if summary["gaps"] else bounds[:1]), *where],
        ),
        "Rows with a fault": (
            ("invalid", "error"),
            [row, status, *where, Column("Message", "message", text)],
        ),
    }
    for title, (statuses, columns) in groups.items():
        examples = [each for each in summary["unsolved"] if each["status"] in statuses]
        total = sum(summary["statuses"][name] for name in statuses)
        note = f"Showing {len(examples)} of {total:,}." if total > len(examples) else ""
        yield Listing(title, columns, examples, note)


def _effort(scan: RunScan, pruning: object, goals: GoalLabels) -> Section:
    groups = [
        ({"goal": goal, "heuristic": heuristic, "length": each.mean_length}, each)
        for goal, tally in (scan.by_goal or {"": scan.whole}).items()
        for heuristic, each in tally.efforts.items()
    ]
    names = [*goals.columns, Column("Heuristic", "heuristic", text)]
    largest = sorted(groups, key=lambda group: -group[1].nodes.count)[:MOST_DRAWN]
    drawn = {", ".join(column.of(key) for column in names): each for key, each in largest}
    if scan.by_goal:  # whose boards differ in length, which a comparison must allow for
        names.append(Column("Mean length", "length", formats.decimals))
    costs = [
        {**key, "cost": label, **{name: or_unknown(show, n) for name, n in cost.figures().items()}}
        for key, each in groups
        for cost, label, show in (
            (each.nodes, "nodes expanded", formats.number),
            (each.seconds, "search time", formats.duration),
        )
    ]
    figures = [Column(heading, name, str) for heading, name in shared.STATISTICS.items()]
    plans = shared.plans_note((heuristic, pruning) for heuristic in scan.whole.efforts)
    exact = "With exact, a move costs one node, and a board's time is the mean of its batch. "
    note = f"{exact if EXACT in scan.whole.efforts else ''}{plans}"
    return Section(
        "Effort",
        [
            charts.effort_chart(
                {n: e.nodes_by_length for n, e in drawn.items()}, "solved boards", plans
            ),
            charts.estimates_chart(
                {name: each.estimates_by_length for name, each in drawn.items()}
            ),
            charts.solved_in_time_chart({name: each.seconds for name, each in drawn.items()}),
        ],
        [
            Listing(
                "Cost of a solved board",
                [*names, Column("Cost", "cost", text), *figures],
                costs,
                note,
            ),
            shared.shape_table(
                names, (key | each.figures() for key, each in groups), "solved boards"
            ),
        ],
    )


def _hardest(summary: Figures, goals: GoalLabels) -> Section:
    columns = [*shared.SOLVED_COLUMNS, *goals.columns]
    hardest, longest = summary["hardest"], summary["longest"]
    tables = [Listing("Longest solutions", columns, longest)]
    if {each["row"] for each in hardest} != {each["row"] for each in longest}:
        tables.append(Listing("Most nodes expanded", columns, hardest))
    walks = shared.walks([*longest, *hardest, *summary["unsolved"]])
    return Section("Hardest boards", tables=tables, walks=walks)


def _workers(work: list[SessionWork], summary: Figures) -> Section:
    shares = summary["worker_time"]
    columns = [Column(name.capitalize(), name, formats.percent) for name in shares]
    return Section(
        "Workers",
        [charts.timeline_chart(work)],
        [Listing("Share of worker time", columns, [shares] if any(shares.values()) else [])],
    )
