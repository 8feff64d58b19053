"""What the reports on different subjects have in common."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime
from pathlib import PurePosixPath
from typing import Any

from pipeline.commands.measures.columns import Figures
from pipeline.commands.measures.distribution import ratio
from pipeline.commands.report import formats
from pipeline.commands.report.document import Column, Listing, Walk, board, text
from pipeline.settings.search import puzzle_of
from pipeline.store import layout
from pipeline.store.manifest import Manifest
from pipeline.terminal import counted

STATISTICS = {
    "Geometric mean": "geomean",
    "Median": "median",
    "95th percentile": "p95",
    "Maximum": "max",
}

SOLVED = ("row", "board", "length", "moves", "nodes_expanded", "seconds")
SOLVED_COLUMNS = (
    Column("Length", "length"),
    Column("Board", "board", board),
    Column("Nodes expanded", "nodes_expanded"),
    Column("Time", "seconds", formats.duration),
    Column("Row", "row", str),
)


def length_figures(lengths: Counter[int]) -> Figures:
    mean = ratio(sum(length * count for length, count in lengths.items()), lengths.total())
    ends = {"min": min(lengths, default=None), "mean": mean, "max": max(lengths, default=None)}
    return {"lengths": by_length_keys(lengths), "length": ends}


def length_headlines(figures: Mapping[str, float | None]) -> dict[str, str]:
    if figures["mean"] is None:
        return {}
    span = formats.span(figures["min"], figures["max"])
    return {"Lengths": span, "Mean length": f"{figures['mean']:.2f}"}


def by_length_keys(lengths: Mapping[int, int]) -> dict[str, int]:
    """As JSON has them."""
    return {str(length): lengths[length] for length in sorted(lengths)}


def count_table(title: str, heading: str, counts: Mapping[Any, int], **how: Any) -> Listing:
    total = sum(counts.values())
    columns = [
        Column(heading, "name", text),
        Column("Boards", "boards"),
        Column("Share", "share", formats.percent),
    ]
    records = [{"name": name, "boards": n, "share": n / total} for name, n in counts.items() if n]
    return Listing(title, columns, records, **how)


def walks(results: Iterable[Figures]) -> list[Walk]:
    """One for each distinct board."""
    solved = {each["board"]: each for each in results if None not in (each["board"], each["moves"])}
    return [
        Walk(f"{counted(each['length'], 'move')}: {text(start)}", start, each["moves"])
        for start, each in solved.items()
    ]


def limits(settings: Mapping[str, Any]) -> str:
    timeout, length, nodes = map(settings.get, ("timeout", "max_length", "max_nodes"))
    named = [
        *([f"{timeout:g} s"] if timeout else []),
        *([] if length is None else [f"{length:,} moves"]),
        *([] if nodes is None else [f"{nodes:,} nodes"]),
    ]
    return f"{', '.join(named)} a board" if named else "none"


def timed_apart(records: Sequence[Mapping[str, Any]]) -> str:
    names = {"startup_seconds": "starting Ray", "table_seconds": "the exact table"}
    names["warm_up_seconds"] = "loading or compiling code"
    spent = {what: sum(record[key] for record in records) for key, what in names.items()}
    return ", ".join(f"{what} {formats.duration(n)}" for what, n in spent.items() if n)


def provenance(manifest: Manifest, facts: Mapping[str, str]) -> dict[str, str]:
    """`facts`, amid those that every folder has. A page gets shared, so it shows no whole path."""
    files = list(dict.fromkeys(_input_name(str(each["path"])) for each in manifest.inputs))
    versions = {**manifest.versions, "search_version": manifest.search_version}
    began = [datetime.fromtimestamp(session.started, UTC) for session in manifest.sessions[:1]]
    found = {
        "Goal": puzzle_of(manifest.goal).name,
        "Input": formats.listed(files),
        **facts,
        "Started": "".join(f"{time:%Y-%m-%d %H:%M} UTC" for time in began),
        "Versions": text(", ".join(f"{name} {each}" for name, each in versions.items() if each)),
    }
    return {name: value for name, value in found.items() if value}


def _input_name(path: str) -> str:
    """A part's own name says nothing, so its folder stands for it."""
    file = PurePosixPath(path)
    if not layout.PART_NAME.fullmatch(file.name):
        return text(file.name)
    depth = 2 if file.parent.name in layout.ROWS_FOLDER.values() else 1
    return text("/".join(file.parent.parts[-depth:]) + "/")
