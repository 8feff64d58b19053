"""What the reports on runs, datasets, grades and benchmarks have in common."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime
from pathlib import PurePosixPath
from typing import Any

from pipeline.commands.report import formats
from pipeline.commands.report.document import Column, Listing, Walk, board, text
from pipeline.measures.distribution import Figures, spread
from pipeline.measures.scan import SHAPE
from pipeline.measures.timing import TIMED_APART
from pipeline.settings.search import puzzle_of
from pipeline.store import layout
from pipeline.store.goals import OTHER, Goals
from pipeline.store.manifest import Manifest
from pipeline.terminal import counted
from solver.board.puzzle import Puzzle

SOLVED = ("row", "board", "length", "moves", "nodes_expanded", "seconds", "goal")
SOLVED_COLUMNS = (
    Column("Length", "length"),
    Column("Board", "board", board),
    Column("Nodes expanded", "nodes_expanded"),
    Column("Time", "seconds", formats.duration),
    Column("Row", "row", str),
)

STATISTICS = {
    "Geometric mean": "geomean",
    "Median": "median",
    "95th percentile": "p95",
    "Maximum": "max",
}

_PLANS = (
    "With pruning, flow also counts as nodes the plans that it examines and its search for a good "
    "solution, and those cost more than plain nodes: judge by the times too."
)

MOST_DRAWN = 6  # goals in one chart
MOST_CHARTED = 3  # goals with charts of their own

_LONGEST_LABEL = 14


def length_figures(lengths: Counter[int]) -> Figures:
    return {"lengths": by_length_keys(lengths), "length": spread(lengths)}


def length_headlines(figures: Figures, mean: str = "Mean length") -> dict[str, str]:
    if figures["mean"] is None:
        return {}
    return {"Lengths": span_of(figures), mean: formats.decimals(figures["mean"])}


def span_of(figures: Figures) -> str:
    return formats.span(figures["min"], figures["max"])


def unfinished(what: str, progress: Figures | None) -> dict[str, object]:
    """The note on work that is not finished."""
    state = {
        True: "A process is at work on it.",
        False: "No process holds it; the command that started it resumes it.",
        None: "If it has stopped, the command that started it resumes it.",
    }[(progress or {}).get("running")]
    note = f"This {what} is not finished, and the figures cover only what is done so far. {state}"
    return {note: progress}


def progress_headlines(progress: Figures | None) -> dict[str, str]:
    if progress is None:
        return {}
    running, rate = progress["running"], progress["boards_per_second"]
    found = {"State": {True: "running", False: "stopped", None: "unknown"}[running]}
    if rate:
        found["Boards a second"] = formats.number(rate)
    if progress["seconds_left"]:
        left = f"about {formats.duration(progress['seconds_left'])}"
        found["Time left" if running else "Time left, once resumed"] = left
    if progress["seconds_since_result"] is not None:
        found["Latest result"] = f"{formats.duration(round(progress['seconds_since_result']))} ago"
    return found


def by_length_keys(lengths: Mapping[int, int]) -> dict[str, int]:
    """As JSON has them."""
    return {str(length): lengths[length] for length in sorted(lengths)}


def count_table(title: str, heading: str, counts: Mapping[Any, int], of: str = "Boards") -> Listing:
    """Folded on the page, where a chart shows the same counts."""
    total = sum(counts.values())
    columns = [
        Column(heading, "name", text),
        Column(of, "boards"),
        Column("Share", "share", formats.percent),
    ]
    records = [{"name": name, "boards": n, "share": n / total} for name, n in counts.items() if n]
    return Listing(title, columns, records, folded=True)


def walks(results: Iterable[Figures]) -> list[Walk]:
    """One for each distinct board and goal that has a solution, proven optimal or not."""
    found = {}
    for each in results:
        start, goal, moves = each["board"], each.get("goal"), each.get("moves")
        if moves is not None:
            label = counted(each["length"], "move")
        elif moves := each.get("best_moves"):
            label = f"{each['upper_bound']} moves (unproven; at least {each['lower_bound']})"
        if start is not None and moves is not None:
            found[start, goal] = Walk(f"{label}: {text(start)}", start, moves, goal)
    return list(found.values())


def limits(settings: Mapping[str, Any]) -> str:
    timeout, length, nodes = map(settings.get, ("timeout", "max_length", "max_nodes"))
    named = [
        *([f"{timeout:g} s"] if timeout else []),
        *([] if length is None else [f"{length:,} moves"]),
        *([] if nodes is None else [f"{nodes:,} nodes"]),
    ]
    each = [f"{', '.join(named)} a board"] if named else []
    whole = [f"{settings['time_limit']:g} s in all"] if settings.get("time_limit") else []
    return "; ".join(whole + each) or "none"


def timed_apart(records: Sequence[Mapping[str, Any]]) -> str:
    spent = {what: sum(record[key] for record in records) for key, what in TIMED_APART.items()}
    return ", ".join(f"{what} {formats.duration(n)}" for what, n in spent.items() if n)


def provenance(manifest: Manifest, facts: Mapping[str, str]) -> dict[str, str]:
    """`facts`, amid those that every folder has. A page gets shared, so it shows no whole path."""
    files = list(dict.fromkeys(_input_name(str(each["path"])) for each in manifest.inputs))
    searches = [manifest.search_version, *(each.search_version for each in manifest.sessions)]
    versions = {
        **manifest.versions,
        "search_version": " ".join(filter(None, dict.fromkeys(searches))),
    }
    began = [datetime.fromtimestamp(session.started, UTC) for session in manifest.sessions[:1]]
    found = {
        "Goal": Goals.of(manifest).name,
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


def plans_note(searches: Iterable[tuple[object, object]]) -> str:
    """For pairs of a heuristic and its pruning."""
    plans = any(name in ("flow", "auto") and pruning != "none" for name, pruning in searches)
    return _PLANS if plans else ""


def shape_table(names: Sequence[Column], records: Iterable[Figures], over: str) -> Listing:
    columns = [
        Column("Effective branching factor", "branching_factor", formats.decimals),
        Column("Growth an iteration", "iteration_growth", formats.times),
        Column("Estimate over length", "estimate_share", formats.percent),
    ]
    note = (
        f"Means over {over}. The branching factor is that of an even tree with as many nodes "
        "generated, and as deep as the solution. Growth is in nodes expanded, between the last "
        "two whole iterations."
    )
    known = [each for each in records if any(each[name] is not None for name in SHAPE)]
    return Listing("Shape of the search", [*names, *columns], known, note)


class GoalLabels:
    """A goal whose name is too long for a legend has a number, which one table explains."""

    def __init__(self, names: Iterable[str]) -> None:
        """`names` is empty if there is only one goal."""
        self.puzzles: dict[str, Puzzle] = {}  # by label
        self._labels: dict[str, str] = {}
        for number, name in enumerate(names, 1):
            self._labels[name] = label = name if len(name) <= _LONGEST_LABEL else f"goal {number}"
            if name != OTHER:
                self.puzzles[label] = puzzle_of(name)
                self._labels[self.puzzles[label].goal] = label

    def __call__(self, goal: str | None) -> str:
        """Given its name or its board text."""
        return self._labels.get(goal or "") or board(goal)

    def in_title(self, goal: str) -> str:
        return f": {self(goal)}" if goal else ""

    @property
    def columns(self) -> list[Column]:
        """For a table whose records have a `goal`; none if all have the same."""
        return [Column("Goal", "goal", self, "text")] if self._labels else []

    def explained(self, records: Iterable[Figures]) -> list[Column]:
        """The column that spells out the numbered goals, if there are any."""
        numbered = self._labels and any(self(each["goal"]) != each["goal"] for each in records)
        return [Column("Spelt out", "goal", self._spelt_out, "board")] if numbered else []

    def _spelt_out(self, name: str) -> str:
        return "" if self(name) == name else name
