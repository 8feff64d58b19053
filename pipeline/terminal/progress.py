"""Progress on standard error: a bar on a terminal, a plain line now and then elsewhere."""

import math
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from datetime import timedelta

from rich.console import Console
from rich.progress import BarColumn, Progress, SpinnerColumn, Task, TextColumn

from pipeline.terminal import notify, plain

LINE_SECONDS = 5.0  # between plain lines, at first
LONGEST_LINE_SECONDS = 60.0
REDRAW_SECONDS = 0.1


@contextmanager
def progress_bar(
    done: int, total: int, *, unit: str = "boards", shown: bool = True, deadline: float = math.inf
) -> Iterator[Callable[..., None]]:
    """Gives a function to call, as often as is handy, with how many are done and any note.

    With a deadline, on `time.monotonic()`, the time left is until then.
    """
    is_drawn = shown and sys.stderr.isatty()
    columns = (
        SpinnerColumn(),
        BarColumn(bar_width=20),
        TextColumn("{task.description}", markup=False),
    )
    bar = Progress(
        *columns, console=Console(stderr=True), transient=True, speed_estimate_period=math.inf
    )
    number = bar.add_task("", total=total, completed=done)
    bar.advance(number, 0)  # the rate is measured from now
    [task], began = bar.tasks, time.monotonic()
    last_shown = began

    def show(done: int, note: str = "") -> None:
        nonlocal last_shown
        now = time.monotonic()
        between_lines = min(max(LINE_SECONDS, (now - began) / 10), LONGEST_LINE_SECONDS)
        is_closing = done == total and last_shown > began  # quick work needs no line
        if now > last_shown + (REDRAW_SECONDS if is_drawn else between_lines) or is_closing:
            last_shown = now
            if done != task.completed or not is_drawn:  # Rich keeps only so many samples
                bar.advance(number, done - task.completed)
            task.description = _describe(task, done, total, unit, deadline - now) + (
                f"; {plain(note)}" if note else ""
            )
            if shown and not is_drawn:
                notify(task.description)

    with bar if is_drawn else nullcontext():
        yield show


def _describe(task: Task, done: int, total: int, unit: str, seconds_left: float) -> str:
    text = f"{done:,} of {total:,} {unit} ({done * 100 // max(total, 1)}%)"
    if seconds_left < math.inf:
        return f"{text}, {timedelta(seconds=round(max(seconds_left, 0)))} left"
    if (rate := task.speed or 0) <= 0:
        return text
    left = timedelta(seconds=min(task.time_remaining or 0, 1e12))
    return f"{text}, {rate:,.{0 if rate >= 100 else 2}f} a second, {left} left"
