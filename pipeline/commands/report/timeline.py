"""Draws the tasks of a run, one lane for each worker."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection

from pipeline.commands.measures.distribution import Floats
from pipeline.commands.report.charts import Timeline
from pipeline.commands.report.style import COLOURS, FAINT, legend_above

MOST_LANES = 64
_MOST_VECTOR_TASKS = 500  # more are drawn as pixels, to keep the page small
_FINEST_DETAIL = 1 / 4000  # of the time axis
_TIME_UNITS = ((3 * 3600, 3600, "hours"), (600, 60, "minutes"), (0, 1, "seconds"))

Spans = tuple[Floats, Floats]  # starts and ends


def draw_timeline(chart: Timeline, axes: Axes) -> None:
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
            axes.axvline(offset / unit, color=FAINT, linestyle="--", linewidth=1, label=label)
        workers = _workers(tasks)
        lanes = max(lanes, len(workers))
        for lane, rows in enumerate(workers[:MOST_LANES], 1):
            shown += len(rows)
            for phase, spans in _phases(tasks.take(rows)):
                starts, ends = _joined(spans, total * _FINEST_DETAIL if len(rows) > 1000 else -1)
                moved = [(times - began + offset) / unit for times in (starts, ends)]
                boxes.setdefault(phase, []).append(_rectangles(moved[0], moved[1], lane))
        offset += length
    _paint(axes, boxes, crowded=shown > _MOST_VECTOR_TASKS)
    axes.set(xlim=(0, total / unit), xlabel=f"Time at work ({unit_name})")
    _label_lanes(axes, lanes)
    legend_above(axes)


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


def _joined(spans: Spans, finest: float) -> Spans:
    """Given a finest detail, drop what is too thin to see and close gaps that are."""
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
            look: dict[str, Any] = {"facecolor": COLOURS[phase], "edgecolor": "white", "lw": rim}
            axes.add_collection(PolyCollection(corners, label=phase, rasterized=crowded, **look))


def _label_lanes(axes: Axes, workers: int) -> None:
    lanes = min(workers, MOST_LANES)
    figure: Any = axes.figure
    figure.set_figheight(1.2 + min(0.35 * lanes, 4.0))
    axes.set_ylim(lanes + 0.6, 0.4)
    axes.set_ylabel("Worker" if lanes == workers else f"Worker (first {lanes} of {workers:,})")
    axes.yaxis.set_major_locator(ticker.MaxNLocator(12, integer=True, min_n_ticks=1))
