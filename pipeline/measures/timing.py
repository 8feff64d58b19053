"""How fast unfinished work is going, and where the workers' time went."""

import time
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.errors import UsageError
from pipeline.measures.distribution import Figures, ratio
from pipeline.store import layout
from pipeline.store.locations import Location
from pipeline.store.locks import holder
from pipeline.store.manifest import Manifest, Session
from pipeline.store.parts import list_parts
from pipeline.store.task_log import read_tasks

SHARES = ("searching", "reading", "writing", "idle")
TIMED_APART = {  # what a session does before its work
    "startup_seconds": "starting Ray",
    "table_seconds": "the exact table",
    "warm_up_seconds": "loading or compiling code",
}


def progress(folder: Location, manifest: Manifest) -> Figures | None:
    """The rate is by the times at which the latest session's parts were written.

    Those come from one clock, leave out start-up, and do not lag as the task log does.
    """
    if manifest.complete:
        return None
    parts = sorted(list_parts(folder / layout.RESULTS), key=lambda part: part.modified)
    began = manifest.sessions[-1].started if manifest.sessions else 0
    own = [part for part in parts if part.modified / 1e9 >= began]
    rows = sum(part.end - part.first for part in own if part.modified > own[0].modified)
    rate = ratio(rows, (own[-1].modified - own[0].modified) / 1e9) if own else None
    done = sum(part.end - part.first for part in parts)
    left = None if manifest.rows is None else max(manifest.rows - done, 0)
    return {
        "running": holder(folder) is not None,
        "boards_per_second": rate,
        "seconds_left": ratio(left, rate),
        "seconds_since_result": max(time.time() - parts[-1].modified / 1e9, 0) if parts else None,
    }


class SessionWork(NamedTuple):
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


def work_by_session(tasks: pa.Table, sessions: Sequence[Session]) -> list[SessionWork]:
    """A session that is still running, or was killed, has only its task log to speak for it."""
    started = tasks.filter(pc.field("started").is_valid() & pc.field("ended").is_valid())
    found = []
    for number, session in enumerate(sessions):
        own = started.filter(pc.field("session") == number)
        if session.ended is not None and session.work_seconds:
            found.append(SessionWork(own, session.workers, session.work_seconds))
        elif len(own):
            seconds = pc.max(own["ended"]).as_py() - pc.min(own["started"]).as_py()
            found.append(SessionWork(own, _most_at_once(own), seconds))
    return found


def _most_at_once(tasks: pa.Table) -> int:
    starts, ends = (np.sort(tasks[name].to_numpy()) for name in ("started", "ended"))
    at_work = np.arange(1, len(starts) + 1) - np.searchsorted(ends, starts, "right")
    return max(1, int(at_work.max()))


def time_shares(work: Sequence[SessionWork]) -> dict[str, float | None]:
    """Shares of workers x wall time, which add up to 1."""
    offered = sum(session.workers * session.seconds for session in work)
    if offered <= 0 or not any(len(session.tasks) for session in work):
        return dict.fromkeys(SHARES)
    tasks = pa.concat_tables(session.tasks for session in work)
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
