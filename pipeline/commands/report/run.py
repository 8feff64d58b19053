"""The report on a run."""

from collections.abc import Iterator
from dataclasses import asdict
from itertools import chain, zip_longest
from typing import Any

from pipeline.commands.measures.columns import fetch
from pipeline.commands.measures.leaders import LISTED
from pipeline.commands.measures.run_scan import RunScan
from pipeline.commands.measures.worker_time import (
    Stint,
    load_tasks,
    stints,
    time_shares,
    timed_rows,
)
from pipeline.commands.report import charts, formats, shared
from pipeline.commands.report.document import Column, Document, Record, Section, Table, board, text
from pipeline.settings.search import puzzle_of
from pipeline.store.locations import Location
from pipeline.store.manifest import Manifest
from pipeline.store.parts import list_parts
from pipeline.store.schema import STATUSES
from pipeline.terminal import counted
from solver.heuristics import EXACT

_UNSOLVED = ("row", "board", "status", "lower_bound", "message")


def describe_run(folder: Location, manifest: Manifest) -> Document:
    scan = RunScan(part.location for part in list_parts(folder / "results"))
    work = stints(load_tasks(folder), manifest.sessions)
    summary = _summary(folder, manifest, scan, work)
    sections = [
        _outcomes(scan, summary),
        _effort(scan, summary),
        _hardest(summary),
        _workers(work, summary),
    ]
    return Document(
        "run",
        text(folder.name),
        puzzle_of(manifest.goal),
        summary,
        _headlines(summary),
        sections,
        _facts(manifest, summary),
        _warnings(manifest, summary),
    )


def _summary(
    folder: Location, manifest: Manifest, scan: RunScan, work: list[Stint]
) -> dict[str, Any]:
    done, seconds = scan.statuses.total(), sum(stint.seconds for stint in work)
    # Taking turns lets a rare status show among many of another.
    unsolved = [place for place in chain(*zip_longest(*scan.unsolved.values())) if place][:LISTED]
    best = fetch([*scan.costliest.places, *scan.longest.places], shared.SOLVED)
    return {
        "kind": "run",
        "path": str(folder),
        "goal": puzzle_of(manifest.goal).name,
        "complete": manifest.complete and done == manifest.rows,
        "rows": manifest.rows,
        "rows_done": done,
        "settings": manifest.settings,
        "search_version": manifest.search_version,
        "statuses": dict.fromkeys(STATUSES, 0) | scan.statuses,
        "lengths": shared.by_length_keys(scan.lengths),
        "length": shared.length_figures(scan.lengths),
        "lower_bounds": shared.by_length_keys(scan.lower_bounds),
        "nodes_expanded": int(scan.sums["nodes_expanded"]),
        "nodes_generated": int(scan.sums["nodes_generated"]),
        "search_seconds": scan.sums["search_seconds"],
        "effort": {
            heuristic: {"nodes": effort.nodes.figures(), "seconds": effort.seconds.figures()}
            for heuristic, effort in scan.efforts.items()
        },
        "workers": max((stint.workers for stint in work), default=0),
        "tasks": sum(len(stint.tasks) for stint in work),
        "rows_timed": timed_rows(work),
        "work_seconds": seconds,
        "boards_per_second": timed_rows(work) / seconds if seconds else None,
        "worker_time": time_shares(work),
        "hardest": best[: len(scan.costliest.places)],
        "longest": best[len(scan.costliest.places) :],
        "unsolved": sorted(fetch(unsolved, _UNSOLVED), key=lambda result: result["row"]),
    }


def _headlines(summary: Record) -> dict[str, str]:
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


def _warnings(manifest: Manifest, summary: Record) -> list[str]:
    found, statuses = [], summary["statuses"]
    if not manifest.complete:
        found.append(
            "This run is not finished, and the figures cover only the boards done so far. If it "
            "has stopped, the command that started it resumes it."
        )
    elif not summary["complete"]:
        found.append(
            "The results do not hold the rows that the manifest counts. `knightshift verify` "
            "says what is wrong, and the command that started the run repairs it."
        )
    if summary["rows_done"] and not statuses["solved"]:
        found.append("No board was solved, so there are no lengths or solutions to show.")
    if again := sum(statuses[name] for name in ("timeout", "node_limit", "error")):
        found.append(
            f"The search gave up on {counted(again, 'board')}. "
            "`knightshift retry` searches them again, under other limits."
        )
    if 0 < summary["rows_timed"] < summary["rows_done"]:
        found.append(
            f"The task log, and so the time at work, covers {summary['rows_timed']:,} of these "
            "boards. A run that is under way, or was killed, has not logged its latest tasks."
        )
    return found


def _facts(manifest: Manifest, summary: Record) -> dict[str, str]:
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


def _outcomes(scan: RunScan, summary: Record) -> Section:
    statuses = {text(name): count for name, count in summary["statuses"].items() if count}
    if (waiting := (summary["rows"] or 0) - summary["rows_done"]) > 0:
        statuses["not run yet"] = waiting
    return Section(
        "Results",
        [
            charts.Histogram(
                "Optimal lengths", "Solved boards at each length.", {"solved": scan.lengths}
            ),
            charts.Bars("Statuses", "What became of each board.", charts.BOARDS, statuses),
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


def _unsolved(summary: Record) -> Iterator[Table]:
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
        yield Table(title, columns, examples, note)


def _effort(scan: RunScan, summary: Record) -> Section:
    efforts = {text(name): effort for name, effort in scan.efforts.items()}
    records = [
        {"heuristic": heuristic, "cost": label}
        | {name: show(figures[cost][name]) for name in shared.STATISTICS.values()}
        for heuristic, figures in summary["effort"].items()
        for cost, label, show in (
            ("nodes", "nodes expanded", formats.number),
            ("seconds", "search time", formats.duration),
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
        [Table("Cost of a solved board", columns, records, note if EXACT in efforts else "")],
    )


def _hardest(summary: Record) -> Section:
    columns = shared.SOLVED_COLUMNS
    hardest, longest = summary["hardest"], summary["longest"]
    tables = [Table("Longest solutions", columns, longest)]
    if {each["row"] for each in hardest} != {each["row"] for each in longest}:
        tables.append(Table("Most nodes expanded", columns, hardest))
    return Section("Hardest boards", tables=tables, walks=shared.walks([*longest, *hardest]))


def _workers(work: list[Stint], summary: Record) -> Section:
    shares = summary["worker_time"]
    columns = [Column(name.capitalize(), name, formats.percent) for name in shares]
    return Section(
        "Workers",
        [charts.timeline_chart(work)],
        [Table("Share of worker time", columns, [shares] if any(shares.values()) else [])],
    )
