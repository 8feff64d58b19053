"""Draws charts with Matplotlib, as SVG or PDF."""

import io
import re
import textwrap
import warnings
from collections.abc import Callable, Iterator
from typing import Any

import matplotlib.style
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure

from pipeline.commands.report import charts, formats
from pipeline.measures.distribution import Floats

_INK, _FAINT, _RULE = "#1f2933", "#616e7c", "#e4e7eb"

# Okabe and Ito's colours, which stay apart for colour-blind readers.
_SERIES = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#d55e00", "#56b4e9", "#52606d")
_DASHES = ("-", "--", ":", "-.")

# Names that have one colour wherever they appear.
_COLOURS = {
    "searching": _SERIES[0],
    "reading": _SERIES[1],
    "writing": _SERIES[2],
    "idle": "#cbd2d9",
    "cut off": _SERIES[4],
    "unsolved": _SERIES[1],
    "unsolvable": _SERIES[6],
    "too_long": _SERIES[5],
    "timeout": _SERIES[1],
    "node_limit": _SERIES[1],
    "invalid": _SERIES[3],
    "error": _SERIES[4],
    "not run yet": "#cbd2d9",
    "suboptimal": _SERIES[5],
    "incomplete": _SERIES[1],
    "illegal": _SERIES[4],
    "unparsable": _SERIES[6],
    "missing": "#cbd2d9",
}

_RC: Any = {
    "svg.fonttype": "none",  # text stays text: small, and it can be searched
    "pdf.fonttype": 42,  # TrueType, since publishers refuse Type 3
    "text.parse_math": False,
    "font.size": 10,
    "font.sans-serif": ["DejaVu Sans", "Helvetica", "Arial"],
    "text.color": _INK,
    "axes.labelcolor": _INK,
    "axes.edgecolor": _FAINT,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "xtick.color": _FAINT,
    "ytick.color": _FAINT,
    "grid.color": _RULE,
    "legend.frameon": False,
    "legend.fontsize": 9.5,
    "legend.handlelength": 1.4,
    "legend.columnspacing": 1.2,
    "legend.handletextpad": 0.5,
}

_LEGEND_CHARACTERS_AN_INCH = 12.5
_LEGEND_ROW_INCHES = 0.21

_HEIGHT = 3.3  # inches
_NARROW_INCHES = 4.5
_BAR_INCHES = 0.36
_LEAST_LABELLED_SHARE = 0.14
_MARKERS: dict[str, dict[str, Any]] = {
    "dots": {"marker": "o", "markersize": 4, "markeredgewidth": 0},
    "crosses": {"marker": "x", "markersize": 4},
}

_MOST_LANES = 64
_MOST_VECTOR_TASKS = 500  # more are drawn as pixels, to keep the page small
_FINEST_DETAIL = 1 / 4000  # of the time axis
_TIME_UNITS = ((3 * 3600, 3600, "hours"), (600, 60, "minutes"), (0, 1, "seconds"))

Spans = tuple[Floats, Floats]  # starts and ends


def svg(chart: charts.Chart[Any], width: float, salt: str = "") -> str:
    """`width` is in inches. Charts on one page need different salts, to keep their ids apart."""
    no_metadata = dict.fromkeys(("Creator", "Date", "Format", "Type"))
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the browser sets the text
        drawn = _drawn(chart, width, salt, format="svg", dpi=160, metadata=no_metadata)
    return "<svg" + drawn.decode().partition("<svg")[2]


def pdf(chart: charts.Chart[Any], width: float) -> bytes:
    """Without a date, so that the same chart gives the same bytes."""
    return _drawn(chart, width, "", format="pdf", dpi=600, metadata={"CreationDate": None})


def _drawn(chart: charts.Chart[Any], width: float, salt: str, **saving: Any) -> bytes:
    # Starting from the defaults leaves a user's matplotlibrc out of it.
    with matplotlib.style.context(["default", _RC, {"svg.hashsalt": salt}]):
        figure = Figure((width, _HEIGHT), layout="constrained")
        _DRAWERS[type(chart)](chart, figure.add_subplot())
        figure.savefig(drawn := io.BytesIO(), **saving)
    return drawn.getvalue()


def _histogram(chart: charts.Histogram, axes: Axes) -> None:
    lengths = sorted({length for stack in chart.data.values() for length in stack})
    below = np.zeros(len(lengths))
    for index, (name, stack) in enumerate(chart.data.items()):
        heights = np.array([stack.get(length, 0) for length in lengths])
        colour = _COLOURS.get(name, _SERIES[index % len(_SERIES)])
        axes.bar(lengths, heights, 0.85, bottom=below, label=name if stack else "", color=colour)
        below = below + heights
    margin = max(0.8, (8 - lengths[-1] + lengths[0]) / 2)  # a lone bar should not fill the chart
    axes.set_xlim(max(lengths[0] - margin, -0.8), lengths[-1] + margin)
    axes.set_ylim(0, below.max() * 1.05)
    _label(axes, "x", chart.x)
    _label(axes, "y", chart.y)
    axes.grid(axis="y")
    if len(chart.data) > 1:
        _legend_above(axes)


def _bars(chart: charts.Bars, axes: Axes) -> None:
    names, values = list(chart.data), list(chart.data.values())
    colours = [_COLOURS.get(name, _SERIES[0]) for name in names]
    bars = axes.barh(range(len(names)), values, 0.65, color=colours)
    axes.bar_label(bars, [formats.number(value) for value in values], padding=4)
    axes.set_xlim(0, max(values) * 1.3)
    _label(axes, "x", chart.y)
    _name_rows(axes, names)


def _shares(chart: charts.Shares, axes: Axes) -> None:
    names, left = list(chart.data), np.zeros(len(chart.data))
    for part in chart.data[names[0]]:
        shares = np.array([row[part] for row in chart.data.values()])
        bars = axes.barh(range(len(names)), shares, 0.65, left, label=part, color=_COLOURS[part])
        labels = [f"{share:.0%}" if share > _LEAST_LABELLED_SHARE else "" for share in shares]
        ink = "white" if part in ("searching", "writing") else "black"
        axes.bar_label(bars, labels, label_type="center", color=ink, fontsize=9)
        left = left + shares
    axes.set_xlim(0, 1)
    _label(axes, "x", chart.x)
    _name_rows(axes, names)
    _legend_above(axes)


def _lines(chart: charts.Lines, axes: Axes) -> None:
    last = max(max(line.x) for line in chart.data.values() if line)
    for index, (label, line) in enumerate(chart.data.items()):
        # Matplotlib leaves a label with a leading underscore out of the legend.
        label = "" if line.style == "crosses" else re.sub("^_", "\u200b_", label)
        turn, colour = divmod(index if line.colour is None else line.colour, len(_SERIES))
        look: dict[str, Any] = {"label": label, "color": _SERIES[colour]}
        look["linestyle"] = _DASHES[turn % len(_DASHES)]
        if line.style == "guide":
            axes.plot(line.x, line.y, "--", label=label, color=_FAINT, linewidth=1, zorder=1)
        elif line.style in _MARKERS:  # as pixels, to keep the page small
            look |= {"linestyle": "none", "alpha": 0.6, "rasterized": True}
            axes.plot(line.x, line.y, **look, **_MARKERS[line.style])
        elif line.style == "steps":
            axes.step([*line.x, last * 1.5], [*line.y, line.y[-1]], where="post", **look)
        else:
            axes.plot(line.x, line.y, marker="o", markersize=3 if len(line.x) > 8 else 5, **look)
        if len(line.low):
            axes.fill_between(line.x, line.low, line.high, color=_SERIES[colour], alpha=0.16, lw=0)
    _label(axes, "x", chart.x)
    _label(axes, "y", chart.y)
    if not chart.y.log:
        axes.set_ylim(0, chart.y.ticks[-1] * 1.03 if chart.y.ticks else None)
    axes.grid()
    if any(chart.data):
        _legend_above(axes)


def _name_rows(axes: Axes, names: list[str]) -> None:
    figure: Any = axes.figure
    lines = max(name.count("\n") for name in names)
    figure.set_figheight(1.1 + len(names) * _BAR_INCHES * (1 + lines / 3))
    axes.set_yticks(range(len(names)), names)
    axes.set_ylim(len(names) - 0.4, -0.6)
    axes.tick_params(axis="y", length=0, labelcolor=_INK)


def _label(axes: Axes, which: str, about: charts.Axis) -> None:
    axis = axes.xaxis if which == "x" else axes.yaxis
    figure: Any = axes.figure
    most_ticks = 8 if which == "y" else 4 if figure.get_figwidth() < _NARROW_INCHES else 7
    axes.set(**{f"{which}label": about.label})
    if about.log:
        axes.set(**{f"{which}scale": "log"})
        axis.set_minor_locator(ticker.NullLocator())
    if about.ticks:
        axis.set_major_locator(ticker.FixedLocator(list(about.ticks)))
    elif about.log:
        low, high = axis.get_view_interval()
        if high < 100 * low:  # whole decades, so that there are ticks to read it by
            decades = np.floor(np.log10(low * 1.001)), np.ceil(np.log10(high))
            axes.set(**{f"{which}lim": (min(low, 10 ** decades[0]), 10 ** decades[1])})
        axis.set_major_locator(ticker.LogLocator(numticks=most_ticks + 1))
    else:
        steps = [1, 2, 5, 10]
        axis.set_major_locator(
            ticker.MaxNLocator(max(most_ticks, 5), steps=steps, integer=about.whole, min_n_ticks=1)
        )
    axis.set_major_formatter(ticker.FuncFormatter(lambda value, _: about.show(value)))


def _legend_above(axes: Axes) -> None:
    """In as many columns as fit, where it can hide no data. The figure grows to hold it."""
    figure: Any = axes.figure
    handles, labels = axes.get_legend_handles_labels()
    room = figure.get_figwidth() * _LEGEND_CHARACTERS_AN_INCH
    labels = [textwrap.fill(label, int(room * 0.8)) for label in labels]
    columns = max(1, len(labels))
    if sum(len(label) + 5 for label in labels) > room:
        columns = max(1, int(room // (max(map(len, labels)) + 5)))
    rows = (len(labels) - 1) // columns + "".join(labels).count("\n")
    figure.set_figheight(figure.get_figheight() + _LEGEND_ROW_INCHES * rows)
    figure.legend(handles, labels, loc="outside upper center", ncols=columns)


def _timeline(chart: charts.Timeline, axes: Axes) -> None:
    """Sessions follow each other at once, however long the pause between them was."""
    sessions = [session.tasks for session in chart.data["sessions"]]
    begins = [pc.min(tasks["started"]).as_py() for tasks in sessions]
    lengths = [pc.max(t["ended"]).as_py() - at for t, at in zip(sessions, begins, strict=True)]
    total = max(sum(lengths), 1e-6)
    unit, unit_name = next(each[1:] for each in _TIME_UNITS if total >= each[0])
    boxes: dict[str, list[Floats]] = {}
    lanes, offset, shown = 0, 0.0, 0
    for tasks, began, length in zip(sessions, begins, lengths, strict=True):
        if offset:
            label = None if axes.lines else "resumed"
            axes.axvline(offset / unit, color=_FAINT, linestyle="--", linewidth=1, label=label)
        workers = _workers(tasks)
        lanes = max(lanes, len(workers))
        for lane, rows in enumerate(workers[:_MOST_LANES], 1):
            shown += len(rows)
            for phase, spans in _phases(tasks.take(rows)):
                starts, ends = _coarsened(spans, total * _FINEST_DETAIL if len(rows) > 1000 else -1)
                moved = [(times - began + offset) / unit for times in (starts, ends)]
                boxes.setdefault(phase, []).append(_rectangles(moved[0], moved[1], lane))
        offset += length
    _paint(axes, boxes, crowded=shown > _MOST_VECTOR_TASKS)
    axes.set(xlim=(0, total / unit), xlabel=f"Time at work ({unit_name})")
    _label_lanes(axes, lanes)
    _legend_above(axes)


def _workers(tasks: pa.Table) -> list[Any]:
    """The positions of each process's tasks, by when it first started one."""
    numbered = tasks.select(["node", "worker", "started"]).append_column(
        "position", pa.array(np.arange(len(tasks)))
    )
    grouped = numbered.group_by(["node", "worker"]).aggregate(
        [("started", "min"), ("position", "list")]
    )
    return [rows.values for rows in grouped.sort_by("started_min")["position_list"]]


def _phases(tasks: pa.Table) -> Iterator[tuple[str, Spans]]:
    tasks = tasks.sort_by("started")
    started, ended, read, write = (
        tasks[name].fill_null(0).to_numpy()
        for name in ("started", "ended", "read_seconds", "write_seconds")
    )
    done = pc.equal(tasks["outcome"], "done").to_numpy(zero_copy_only=False)
    yield "searching", ((started + read)[done], (ended - write)[done])
    yield "reading", (started[done], (started + read)[done])
    yield "writing", ((ended - write)[done], ended[done])
    yield "cut off", (started[~done], ended[~done])


def _coarsened(spans: Spans, finest: float) -> Spans:
    """Merges spans that are at most `finest` apart, keeping their total. Negative merges none."""
    starts, ends = spans
    if finest < 0 or not len(starts):
        return spans
    apart = np.flatnonzero(starts[1:] - ends[:-1] > finest)
    busy = np.add.reduceat(ends - starts, np.r_[0, apart + 1])
    starts = starts[np.r_[0, apart + 1]]
    return starts, starts + busy


def _rectangles(starts: Floats, ends: Floats, lane: int) -> Floats:
    xs = np.stack([starts, starts, ends, ends], axis=1)
    ys = np.broadcast_to(lane + np.array([-0.38, 0.38, 0.38, -0.38]), xs.shape)
    return np.stack([xs, ys], axis=2)


def _paint(axes: Axes, boxes: dict[str, list[Floats]], crowded: bool) -> None:
    for phase, pieces in boxes.items():
        corners: Any = np.concatenate(pieces)
        if len(corners):
            # A white rim tells one task from the next.
            rim = 0.6 if phase in ("searching", "cut off") and not crowded else 0
            look: dict[str, Any] = {"facecolor": _COLOURS[phase], "edgecolor": "white", "lw": rim}
            axes.add_collection(PolyCollection(corners, label=phase, rasterized=crowded, **look))


def _label_lanes(axes: Axes, workers: int) -> None:
    lanes = min(workers, _MOST_LANES)
    figure: Any = axes.figure
    figure.set_figheight(1.2 + min(0.35 * lanes, 4.0))
    axes.set_ylim(lanes + 0.6, 0.4)
    axes.set_ylabel("Worker" if lanes == workers else f"Worker (first {lanes} of {workers:,})")
    axes.yaxis.set_major_locator(ticker.MaxNLocator(12, integer=True, min_n_ticks=1))


_DRAWERS: dict[type, Callable[[Any, Axes], None]] = {
    charts.Histogram: _histogram,
    charts.Bars: _bars,
    charts.Shares: _shares,
    charts.Lines: _lines,
    charts.Timeline: _timeline,
}
