"""Draws charts with Matplotlib, as SVG."""

import io
import re
import warnings
from functools import singledispatch
from typing import Any

import matplotlib.style
import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pipeline.commands.report import charts, formats
from pipeline.commands.report.style import COLOURS, DASHES, FAINT, RC, SERIES, legend_above
from pipeline.commands.report.timeline import draw_timeline

HEIGHT = 3.3  # inches
_NARROW_INCHES = 4.5
_BAR_INCHES = 0.36
_LEAST_LABELLED_SHARE = 0.14
_MARKERS: dict[str, dict[str, Any]] = {
    "dots": {"marker": "o", "markersize": 4, "markeredgewidth": 0},
    "crosses": {"marker": "x", "markersize": 4},
}


def svg(chart: charts.Chart[Any], width: float, salt: str = "") -> str:
    """`width` is in inches. Charts on one page need different salts, to keep their ids apart."""
    # Starting from the defaults leaves a user's matplotlibrc out of it.
    with matplotlib.style.context(["default", RC, {"svg.hashsalt": salt}]):
        figure = Figure((width, HEIGHT), layout="constrained")
        _draw(chart, figure.add_subplot())
        drawn = io.StringIO()
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing")  # the browser sets the text
            no_metadata = dict.fromkeys(("Creator", "Date", "Format", "Type"))
            figure.savefig(drawn, format="svg", dpi=160, metadata=no_metadata)
    return "<svg" + drawn.getvalue().partition("<svg")[2]


@singledispatch
def _draw(chart: charts.Chart[Any], axes: Axes) -> None:
    raise TypeError(f"a {type(chart).__name__} cannot be drawn")


_draw.register(charts.Timeline, draw_timeline)


@_draw.register
def _histogram(chart: charts.Histogram, axes: Axes) -> None:
    lengths = sorted({length for stack in chart.data.values() for length in stack})
    below = np.zeros(len(lengths))
    for index, (name, stack) in enumerate(chart.data.items()):
        heights = np.array([stack.get(length, 0) for length in lengths])
        colour = COLOURS.get(name, SERIES[index % len(SERIES)])
        axes.bar(lengths, heights, 0.85, bottom=below, label=name if stack else "", color=colour)
        below = below + heights
    margin = max(0.8, (8 - lengths[-1] + lengths[0]) / 2)  # a lone bar should not fill the chart
    axes.set_xlim(max(lengths[0] - margin, -0.8), lengths[-1] + margin)
    axes.set_ylim(0, below.max() * 1.05)
    _label(axes, "x", chart.x)
    _label(axes, "y", chart.y)
    axes.grid(axis="y")
    if len(chart.data) > 1:
        legend_above(axes)


@_draw.register
def _bars(chart: charts.Bars, axes: Axes) -> None:
    names, values = list(chart.data), list(chart.data.values())
    colours = [COLOURS.get(name, SERIES[0]) for name in names]
    bars = axes.barh(range(len(names)), values, 0.65, color=colours)
    axes.bar_label(bars, [formats.number(value) for value in values], padding=4)
    axes.set_xlim(0, max(values) * 1.3)
    _label(axes, "x", chart.y)
    _name_rows(axes, names)


@_draw.register
def _shares(chart: charts.Shares, axes: Axes) -> None:
    names, left = list(chart.data), np.zeros(len(chart.data))
    for part in chart.data[names[0]]:
        shares = np.array([row[part] for row in chart.data.values()])
        bars = axes.barh(range(len(names)), shares, 0.65, left, label=part, color=COLOURS[part])
        labels = [f"{share:.0%}" if share > _LEAST_LABELLED_SHARE else "" for share in shares]
        ink = "white" if part in ("searching", "writing") else "black"
        axes.bar_label(bars, labels, label_type="center", color=ink, fontsize=9)
        left = left + shares
    axes.set_xlim(0, 1)
    _label(axes, "x", chart.x)
    _name_rows(axes, names)
    legend_above(axes)


@_draw.register
def _lines(chart: charts.Lines, axes: Axes) -> None:
    last = max(max(line.x) for line in chart.data.values() if line)
    for index, (label, line) in enumerate(chart.data.items()):
        # Matplotlib leaves a label with a leading underscore out of the legend.
        label = "" if line.style == "crosses" else re.sub("^_", "\u200b_", label)
        turn, colour = divmod(index if line.colour is None else line.colour, len(SERIES))
        look: dict[str, Any] = {"label": label, "color": SERIES[colour]}
        look["linestyle"] = DASHES[turn % len(DASHES)]
        if line.style == "guide":
            axes.plot(line.x, line.y, "--", label=label, color=FAINT, linewidth=1, zorder=1)
        elif line.style in _MARKERS:  # as pixels, to keep the page small
            look |= {"linestyle": "none", "alpha": 0.6, "rasterized": True}
            axes.plot(line.x, line.y, **look, **_MARKERS[line.style])
        elif line.style == "steps":
            axes.step([*line.x, last * 1.5], [*line.y, line.y[-1]], where="post", **look)
        else:
            axes.plot(line.x, line.y, marker="o", markersize=3 if len(line.x) > 8 else 5, **look)
        if len(line.low):
            axes.fill_between(line.x, line.low, line.high, color=SERIES[colour], alpha=0.16, lw=0)
    _label(axes, "x", chart.x)
    _label(axes, "y", chart.y)
    if not chart.y.log:
        axes.set_ylim(0, chart.y.ticks[-1] * 1.03 if chart.y.ticks else None)
    axes.grid()
    if any(chart.data):
        legend_above(axes)


def _name_rows(axes: Axes, names: list[str]) -> None:
    figure: Any = axes.figure
    lines = max(name.count("\n") for name in names)
    figure.set_figheight(1.1 + len(names) * _BAR_INCHES * (1 + lines / 3))
    axes.set_yticks(range(len(names)), names)
    axes.set_ylim(len(names) - 0.4, -0.6)
    axes.tick_params(axis="y", length=0, labelcolor=RC["text.color"])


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
