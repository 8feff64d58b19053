"""Where the workers' time went, from the task log."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.errors import UsageError
from pipeline.store import layout
from pipeline.store.locations import Location
from pipeline.store.manifest import Session
from pipeline.store.task_log import read_tasks

SHARES = ("searching", "reading", "writing", "idle")


class Stint(NamedTuple):
    """The work of one session."""

    tasks: pa.Table  # those that started
    workers: int
    seconds: float  # from the start of the first task to the end of the last

    @property
    def rows(self) -> int:
        return pc.sum(self.tasks["rows"]).as_py() or 0


def load_tasks(folder: Location) -> pa.Table:
    try:
        return read_tasks(folder)
    except (pa.ArrowException, OSError) as error:
        raise UsageError(f"cannot read {folder / layout.TASKS}: {error}") from None


def stints(tasks: pa.Table, sessions: Sequence[Session]) -> list[Stint]:
    """A session that is still running, or was killed, has only its task log to speak for it."""
    started = tasks.filter(pc.field("started").is_valid() & pc.field("ended").is_valid())
    found = []
    for number, session in enumerate(sessions):
        own = started.filter(pc.field("session") == number)
        if session.ended is not None and session.work_seconds:
            found.append(Stint(own, session.workers, session.work_seconds))
        elif len(own):
            seconds = pc.max(own["ended"]).as_py() - pc.min(own["started"]).as_py()
            found.append(Stint(own, _most_at_once(own), seconds))
    return found


def _most_at_once(tasks: pa.Table) -> int:
    starts, ends = (np.sort(tasks[name].to_numpy()) for name in ("started", "ended"))
    at_work = np.arange(1, len(starts) + 1) - np.searchsorted(ends, starts, "right")
    return max(1, int(at_work.max()))


def time_shares(work: Sequence[Stint]) -> dict[str, float | None]:
    """Shares of workers x wall time, which add up to 1."""
    offered = sum(stint.workers * stint.seconds for stint in work)
    if offered <= 0 or not any(len(stint.tasks) for stint in work):
        return dict.fromkeys(SHARES)
    tasks = pa.concat_tables(stint.tasks for stint in work)
    read, search, write = (
        tasks[f"{phase}_seconds"].fill_null(0).to_numpy() for phase in ("read", "search", "write")
    )
    # A task that was cut off never reported its last stretch, which it spent searching.
    lasted = tasks["ended"].to_numpy() - tasks["started"].to_numpy()
    cut_off = pc.not_equal(tasks["outcome"], "done").to_numpy(zero_copy_only=False)
    search = np.where(cut_off, np.maximum(search, lasted - read - write), search)
    busy = [float(phase.sum()) for phase in (search, read, write)]
    offered = max(offered, sum(busy))  # the driver's clock starts a moment after a worker's
    seconds = [*busy, offered - sum(busy)]
    return {name: part / offered for name, part in zip(SHARES, seconds, strict=True)}
