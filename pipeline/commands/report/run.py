"""The report on a run."""

from collections.abc import Iterator
from dataclasses import asdict
from itertools import chain, zip_longest

from pipeline.commands.measures.columns import Figures, fetch
from pipeline.commands.measures.distribution import ratio
from pipeline.commands.measures.leaders import LISTED
from pipeline.commands.measures.run_scan import RunScan
from pipeline.commands.measures.worker_time import Stint, load_tasks, stints, time_shares
from pipeline.commands.report import charts, formats, shared
from pipeline.commands.report.document import Column, Document, Listing, Section, board, text
from pipeline.store.locations import Location
from pipeline.store.manifest import Manifest
from pipeline.store.schema import STATUSES
from pipeline.terminal import counted
from solver.heuristics import EXACT

_UNSOLVED = ("row", "board", "status", "lower_bound", "message")


def describe_run(folder: Location, manifest: Manifest) -> Document:
    scan, work = RunScan(folder), stints(load_tasks(folder), manifest.sessions)
    summary = _summary(manifest, scan, work)
    return Document(
        folder,
        manifest,
        summary,
        _headlines(summary),
        [_outcomes(scan, summary), _effort(scan), _hardest(summary), _workers(work, summary)],
        _facts(manifest, summary),
        _warnings(manifest, summary),
    )


def _summary(manifest: Manifest, scan: RunScan, work: list[Stint]) -> Figures:
    done, timed = scan.statuses.total(), sum(stint.rows for stint in work)
    seconds = sum(stint.seconds for stint in work)
    # Taking turns lets a rare status show among many of another.
    unsolved = [mark for mark in chain(*zip_longest(*scan.unsolved.values())) if mark][:LISTED]
    return {
        "complete": manifest.complete and done == manifest.rows,
        "rows": manifest.rows,
        "rows_done": done,
        "search_version": manifest.search_version,
        "statuses": dict.fromkeys(STATUSES, 0) | scan.statuses,
        **shared.length_figures(scan.lengths),
        "lower_bounds": shared.by_length_keys(scan.lower_bounds),
        "nodes_expanded": int(scan.sums["nodes_expanded"]),
        "nodes_generated": int(scan.sums["nodes_generated"]),
        "search_seconds": scan.sums["seconds"],
        "effort": {heuristic: effort.figures() for heuristic, effort in scan.efforts.items()},
        "workers": max((stint.workers for stint in work), default=0),
        "tasks": sum(len(stint.tasks) for stint in work),
        "rows_timed": timed,
        "work_seconds": seconds,
        "boards_per_second": ratio(timed, seconds),
        "worker_time": time_shares(work),
        "hardest": fetch(scan.costliest.marks, shared.SOLVED),
        "longest": fetch(scan.longest.marks, shared.SOLVED),
        "unsolved": sorted(fetch(unsolved, _UNSOLVED), key=lambda result: result["row"]),
    }


def _headlines(summary: Figures) -> dict[str, str]:
    done, rows = summary["rows_done"], summary["rows"]
    found = {"Boards": f"{done:,}" if rows in (None, done) else f"{done:,} of {rows:,}"}
    if done:
        share = formats.percent(summary["statuses"]["solved"] / done)
        found["Solved" if summary["complete"] else "Solved, of those"] = share
    found |= shared.length_headlines(summary["length"])
    if summary["boards_per_second"]:
        found["Time at work"] = formats.duration(summary["work_seconds"])
        found["Boards a second"] = formats.number(summary["boards_per_second"])
    return found


def _warnings(manifest: Manifest, summary: Figures) -> dict[str, object]:
    statuses, done, timed = summary["statuses"], summary["rows_done"], summary["rows_timed"]
    again = sum(statuses[name] for name in ("timeout", "node_limit", "error"))
    damaged, none_solved = manifest.complete > summary["complete"], done and not statuses["solved"]
    return {
        "This run is not finished, and the figures cover only the boards done so far. If it "
        "has stopped, the command that started it resumes it.": not manifest.complete,
        "The results do not hold the rows that the manifest counts. `knightshift verify` "
        "says what is wrong, and the command that started the run repairs it.": damaged,
        "No board was solved, so there are no lengths or solutions to show.": none_solved,
        f"The search gave up on {counted(again, 'board')}. "
        "`knightshift retry` searches them again, under other limits.": again,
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


def _outcomes(scan: RunScan, summary: Figures) -> Section:
    statuses = {text(name): count for name, count in summary["statuses"].items() if count}
    if (waiting := (summary["rows"] or 0) - summary["rows_done"]) > 0:
        statuses["not run yet"] = waiting
    return Section(
        "Results",
        [
            charts.Histogram(
                "Optimal lengths", "Solved boards at each length.", {"solved": scan.lengths}
            ),
            charts.Bars("Statuses", "What became of each board.", statuses),
            charts.Histogram(
                "How far the proofs got",
                "Boards that met a limit. None has a solution shorter than its bound.",
                {"unsolved": scan.lower_bounds},
                charts.Axis("Proven lower bound (moves)", whole=True),
            ),
        ],
        [
            shared.count_table("Boards by status", "Status", statuses, folded=True),
            shared.count_table("Boards by length", "Length", summary["lengths"], folded=True),
            *_unsolved(summary),
        ],
    )


def _unsolved(summary: Figures) -> Iterator[Listing]:
    row, status = Column("Row", "row", str), Column("Status", "status", text)
    where = Column("Board", "board", board)
    groups = {
        "Boards that were not solved": (
            ("unsolvable", "too_long", "timeout", "node_limit"),
            [row, status, Column("Lower bound", "lower_bound"), where],
        ),
        "Rows with a fault": (
            ("invalid", "error"),
            [row, status, where, Column("Message", "message", text)],
        ),
    }
    for title, (statuses, columns) in groups.items():
        examples = [each for each in summary["unsolved"] if each["status"] in statuses]
        total = sum(summary["statuses"][name] for name in statuses)
        note = f"Showing {len(examples)} of {total:,}." if total > len(examples) else ""
        yield Listing(title, columns, examples, note)


def _effort(scan: RunScan) -> Section:
    efforts = {text(name): effort for name, effort in scan.efforts.items()}
    records = [
        {"heuristic": heuristic, "cost": label}
        | {name: show(cost.figures()[name]) for name in shared.STATISTICS.values()}
        for heuristic, effort in efforts.items()
        for cost, label, show in (
            (effort.nodes, "nodes expanded", formats.number),
            (effort.seconds, "search time", formats.duration),
        )
    ]
    columns = [
        Column("Heuristic", "heuristic", text),
        Column("Cost", "cost", text),
        *(Column(heading, name, str) for heading, name in shared.STATISTICS.items()),
    ]
    note = "With exact, a move costs one node, and a board's time is the mean of its batch."
    return Section(
        "Effort",
        [
            charts.effort_chart(
                {n: e.nodes_by_length for n, e in efforts.items()}, "solved boards"
            ),
            charts.solved_in_time_chart({name: each.seconds for name, each in efforts.items()}),
        ],
        [Listing("Cost of a solved board", columns, records, note if EXACT in efforts else "")],
    )


def _hardest(summary: Figures) -> Section:
    columns = shared.SOLVED_COLUMNS
    hardest, longest = summary["hardest"], summary["longest"]
    tables = [Listing("Longest solutions", columns, longest)]
    if {each["row"] for each in hardest} != {each["row"] for each in longest}:
        tables.append(Listing("Most nodes expanded", columns, hardest))
    return Section("Hardest boards", tables=tables, walks=shared.walks([*longest, *hardest]))


def _workers(work: list[Stint], summary: Figures) -> Section:
    shares = summary["worker_time"]
    columns = [Column(name.capitalize(), name, formats.percent) for name in shares]
    return Section(
        "Workers",
        [charts.timeline_chart(work)],
        [Listing("Share of worker time", columns, [shares] if any(shares.values()) else [])],
    )
