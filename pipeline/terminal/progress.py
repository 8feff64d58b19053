"""Progress on standard error: a bar on a terminal, a plain line now and then elsewhere."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

from pipeline.terminal import notify

LINE_SECONDS = 5.0  # between plain lines, at first
LONGEST_LINE_SECONDS = 60.0
REDRAW_SECONDS = 0.1


class _Meter:
    def __init__(self, done: int, total: int, unit: str) -> None:
        self._at_start, self._total, self._unit = done, total, unit
        self._shown = self._began = time.monotonic()

    @property
    def elapsed(self) -> float:
        return time.monotonic() - self._began

    def is_due(self, interval: float) -> bool:
        if time.monotonic() < self._shown + interval:
            return False
        self._shown = time.monotonic()
        return True

    def describe(self, done: int) -> str:
        text = f"{done:,} of {self._total:,} {self._unit} ({done * 100 // max(self._total, 1)}%)"
        if done <= self._at_start:
            return text
        rate = (done - self._at_start) / self.elapsed
        left = timedelta(seconds=round(min((self._total - done) / rate, 1e12)))
        return f"{text}, {rate:,.{0 if rate >= 100 else 2}f} a second, {left} left"


@contextmanager
def progress_bar(
    done: int, total: int, *, unit: str = "boards", shown: bool = True
) -> Iterator[Callable[[int], None]]:
    """Gives a function to call, as often as is handy, with how many are done."""
    meter = _Meter(done, total, unit)
    if not shown:
        yield lambda done: None
    elif sys.stderr.isatty():
        with _bar(meter, done, total) as show:
            yield show
    else:

        def show_line(done: int) -> None:
            interval = min(max(LINE_SECONDS, meter.elapsed / 10), LONGEST_LINE_SECONDS)
            if meter.is_due(interval) or (done == total and meter.is_due(0)):
                notify(meter.describe(done))

        yield show_line


@contextmanager
def _bar(meter: _Meter, done: int, total: int) -> Iterator[Callable[[int], None]]:
    from rich.console import Console
    from rich.progress import BarColumn, Progress, SpinnerColumn, TextColumn

    columns = SpinnerColumn(), BarColumn(bar_width=20), TextColumn("{task.description}")
    with Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task(meter.describe(done), total=total, completed=done)

        def show(done: int) -> None:
            if meter.is_due(REDRAW_SECONDS):
                bar.update(task, completed=done, description=meter.describe(done))

        yield show
