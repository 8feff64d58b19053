"""Charts as plain data. `drawing` turns them into SVG or PDF."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from pipeline.commands.report import formats
from pipeline.measures.distribution import ByLength, Distribution, Floats
from pipeline.measures.timing import SessionWork

BAND = "A band spans the 5th to the 95th percentile."

_MOST_POINTS = 300  # on one curve

Data = TypeVar("Data")


class Axis(NamedTuple):
    label: str
    show: Callable[[float], str] = formats.short
    log: bool = False
    whole: bool = False
    ticks: Sequence[float] = ()


LENGTH = Axis("Optimal length (moves)", whole=True)
BOARDS = Axis("Boards", whole=True)


@dataclass(frozen=True)
class Chart(Generic[Data]):
    title: str
    caption: str
    data: Mapping[str, Data]  # by the label that it is drawn under
    x: Axis = LENGTH
    y: Axis = BOARDS

    @property
    def has_data(self) -> bool:
        return any(self.data.values())

    def numbers(self) -> Iterator[Sequence[object]]:
        """What it draws, as the rows of a table, after a row of headings."""
        raise NotImplementedError


class Histogram(Chart[Mapping[int, int]]):
    """Boards at each length, stacked."""

    def numbers(self) -> Iterator[Sequence[object]]:
        yield "series", self.x.label, self.y.label
        for label, counts in self.data.items():
            yield from ((label, int(at), counts[at]) for at in sorted(counts))


class Bars(Chart[float]):
    """Boards of each kind."""

    def numbers(self) -> Iterator[Sequence[object]]:
        yield "series", self.y.label
        yield from self.data.items()


class Shares(Chart[Mapping[str, float]]):
    """Bars of shares that add up to 1."""

    def numbers(self) -> Iterator[Sequence[object]]:
        yield "series", "activity", self.x.label
        for label, shares in self.data.items():
            yield from ((label, *each) for each in shares.items())


class Timeline(Chart[Sequence[SessionWork]]):
    """The tasks of each session, in lanes."""

    def numbers(self) -> Iterator[Sequence[object]]:
        """Workers are numbered, and times are seconds from the session's first task."""
        phases = "read_seconds", "search_seconds", "write_seconds"
        yield "session", "worker", "started", "ended", "outcome", *phases
        for session in self.data["sessions"]:
            tasks, workers = session.tasks.sort_by("started").to_pylist(), dict[object, int]()
            for task in tasks:
                worker = workers.setdefault((task["node"], task["worker"]), len(workers) + 1)
                times = (task[name] - tasks[0]["started"] for name in ("started", "ended"))
                yield task["session"], worker, *times, task["outcome"], *map(task.get, phases)


class Line(NamedTuple):
    x: Sequence[float]
    y: Sequence[float]
    low: Sequence[float] = ()  # with `high`, a band round the line
    high: Sequence[float] = ()
    style: str = "points"  # or steps, guide, dots or crosses
    colour: int | None = None  # by default its place in the chart

    def __bool__(self) -> bool:
        return len(self.x) > 0 and self.style != "guide"


class Lines(Chart[Line]):
    """Curves on one pair of axes."""

    def numbers(self) -> Iterator[Sequence[object]]:
        has_bands = any(len(line.low) for line in self.data.values())
        yield "series", self.x.label, self.y.label, *["low", "high"] * has_bands
        for label, line in self.data.items():
            points = zip_longest(line.x, line.y, *[line.low, line.high] * has_bands)
            yield from ((label, *point) for point in points if line)


def against_length(groups: ByLength, least: float = 0) -> Line:
    """The median, in a band from the 5th to the 95th percentile. A log axis needs `least`."""
    low, middle, high = (
        [max(groups[length].quantile(share) or 0, least) for length in sorted(groups)]
        for share in (0.05, 0.5, 0.95)
    )
    return Line(sorted(groups), middle, low, high)


def effort_chart(groups: Mapping[str, ByLength], over: str, note: str = "", of: str = "") -> Lines:
    return Lines(
        f"Effort against length{of}",
        f"Median nodes expanded, over {over}. {BAND} {note}",
        {label: against_length(each, least=1) for label, each in groups.items()},
        y=Axis("Nodes expanded", log=True),
    )


def estimates_chart(groups: Mapping[str, ByLength], of: str = "") -> Lines:
    lengths = sorted({length for each in groups.values() for length in each})
    return Lines(
        f"Estimates against length{of}",
        f"The further below the true length, the more a board deceives. {BAND}"
        + " Equal estimates hide each other." * (len(groups) > 1),
        {label: against_length(each) for label, each in groups.items()}
        | {"true length": Line(lengths, lengths, style="guide")},
        y=Axis("Median estimate (moves)", whole=True),
    )


def solved_in_time_chart(times: Mapping[str, Distribution]) -> Lines:
    return Lines(
        "Boards solved against time",
        "How many boards were solved within each search time. Higher and further left is better.",
        {name + " (none solved)" * (not t.count): _solved_in_time(t) for name, t in times.items()},
        Axis("Search time for one board", formats.duration, log=True),
        Axis("Boards solved", whole=True),
    )


def _solved_in_time(times: Distribution) -> Line:
    if not times.count:
        return Line([], [])
    values, at_most = times.cumulative()
    seconds = np.maximum(values, times.floor)
    marks: Any = seconds
    if len(seconds) > _MOST_POINTS:
        marks = np.geomspace(seconds[0], seconds[-1], _MOST_POINTS).clip(seconds[0], seconds[-1])
    solved = at_most[np.searchsorted(seconds, marks, "right") - 1]
    return Line([seconds[0], *marks], [0, *solved], style="steps")


def scatter_chart(
    title: str, note: str, cost: Axis, sides: Mapping[str, tuple[Floats, NDArray[np.bool_]]]
) -> Lines:
    """Each side has a cost for each board, and whether it solved it. The first is the x axis."""
    (base, (xs, base_solved)), *others = sides.items()
    lines = {}
    for colour, (label, (ys, solved)) in enumerate(others, 1):
        both, tried = base_solved & solved, np.isfinite(xs + ys)
        for name, style, own in (label, "dots", both), (f"{label} ×", "crosses", tried & ~both):
            lines[name] = Line(list(xs[own]), list(ys[own]), style=style, colour=colour)
    ends = [end(xs[np.isfinite(xs)]) for end in (np.min, np.max)] if any(lines.values()) else []
    return Lines(
        title,
        "Above the diagonal, the side on the x axis did better. A cross is a board that either "
        f"side left unsolved, at the cost when it stopped. {note}",
        lines | {"equal": Line(ends, ends, style="guide")},
        cost._replace(label=f"{cost.label}: {base}"),
        cost._replace(label=f"{cost.label}: {others[0][0] if len(others) == 1 else 'the others'}"),
    )


def shares_chart(rows: Mapping[str, Mapping[str, Any]]) -> Shares:
    return Shares(
        "Where the workers' time went",
        "Shares of workers × wall time, from the first task's start to the last one's end.",
        {label: shares for label, shares in rows.items() if any(shares.values())},
        Axis("Share of worker time", "{:.0%}".format),
    )


def timeline_chart(work: Sequence[SessionWork], title: str = "Tasks by worker") -> Timeline:
    caption = "Each bar is a task: a range of boards. A gap is idle time."
    return Timeline(
        title, caption, {"sessions": [session for session in work if len(session.tasks)]}
    )
