"""Charts as plain data. `drawing` turns them into SVG."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np

from pipeline.commands.measures.distribution import ByLength, Distribution
from pipeline.commands.measures.worker_time import Stint
from pipeline.commands.report import formats

BAND = "A band spans the 5th to the 95th percentile."

_MOST_POINTS = 300  # on one curve


class Axis(NamedTuple):
    label: str
    show: Callable[[float], str] = formats.short
    log: bool = False
    whole: bool = False
    ticks: Sequence[float] = ()


LENGTH = Axis("Optimal length (moves)", whole=True)
BOARDS = Axis("Boards", whole=True)


@dataclass(frozen=True)
class Chart:
    title: str
    caption: str

    is_wide: ClassVar[bool] = False

    @property
    def has_data(self) -> bool:
        raise NotImplementedError


@dataclass(frozen=True)
class Histogram(Chart):
    """Boards at each length, with one stack for each name."""

    stacks: Mapping[str, Mapping[int, int]]
    x: Axis = LENGTH

    @property
    def has_data(self) -> bool:
        return any(self.stacks.values())


@dataclass(frozen=True)
class Bars(Chart):
    """One labelled bar for each name."""

    axis: Axis
    values: Mapping[str, float]

    @property
    def has_data(self) -> bool:
        return any(self.values.values())


@dataclass(frozen=True)
class Shares(Chart):
    """For each name, a bar of parts that add up to 1."""

    rows: Mapping[str, Mapping[str, float]]

    @property
    def has_data(self) -> bool:
        return bool(self.rows)


class Line(NamedTuple):
    label: str
    x: Sequence[float]
    y: Sequence[float]
    low: Sequence[float] = ()  # with `high`, a band round the line
    high: Sequence[float] = ()
    style: str = "points"  # or steps, or guide


@dataclass(frozen=True)
class Lines(Chart):
    x: Axis
    y: Axis
    lines: Sequence[Line]

    @property
    def has_data(self) -> bool:
        return any(len(line.x) for line in self.lines if line.style != "guide")


@dataclass(frozen=True)
class Timeline(Chart):
    work: Sequence[Stint]

    is_wide = True

    @property
    def has_data(self) -> bool:
        return any(len(stint.tasks) for stint in self.work)


def against_length(label: str, groups: ByLength, least: float = 0) -> Line:
    """The median, in a band from the 5th to the 95th percentile. A log axis needs `least`."""
    low, middle, high = (
        [max(group.quantile(share) or 0, least) for _, group in groups.items()]
        for share in (0.05, 0.5, 0.95)
    )
    return Line(label, [length for length, _ in groups.items()], middle, low, high)


def effort_chart(groups: Mapping[str, ByLength], over: str) -> Lines:
    return Lines(
        "Effort against length",
        f"Median nodes expanded, over {over}. {BAND}",
        LENGTH,
        Axis("Nodes expanded", log=True),
        [against_length(label, each, least=1) for label, each in groups.items()],
    )


def solved_in_time_chart(times: Mapping[str, Distribution]) -> Lines:
    return Lines(
        "Boards solved against time",
        "How many boards were solved within each search time. Higher and further left is better.",
        Axis("Search time for one board", formats.duration, log=True),
        Axis("Boards solved", whole=True),
        [_solved_in_time(label, each) for label, each in times.items()],
    )


def _solved_in_time(label: str, times: Distribution) -> Line:
    if not times.count:
        return Line(f"{label} (none solved)", [], [], style="steps")
    values, at_most = times.cumulative()
    seconds = np.maximum(values, times.floor)
    marks: Any = seconds
    if len(seconds) > _MOST_POINTS:
        marks = np.geomspace(seconds[0], seconds[-1], _MOST_POINTS).clip(seconds[0], seconds[-1])
    solved = at_most[np.searchsorted(seconds, marks, "right") - 1]
    return Line(label, [seconds[0], *marks], [0, *solved], style="steps")


def shares_chart(rows: Mapping[str, Mapping[str, float | None]]) -> Shares:
    return Shares(
        "Where the workers' time went",
        "Shares of workers × wall time, from the first task's start to the last one's end.",
        {
            label: {name: share or 0.0 for name, share in shares.items()}
            for label, shares in rows.items()
            if any(shares.values())
        },
    )


def timeline_chart(work: Sequence[Stint], title: str = "Tasks by worker") -> Timeline:
    return Timeline(title, "Each bar is a task: a range of boards. A gap is idle time.", work)
