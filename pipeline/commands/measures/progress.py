"""Whether unfinished work is going on, and how fast."""

import time

from pipeline.commands.measures.columns import Figures
from pipeline.commands.measures.distribution import ratio
from pipeline.store import layout
from pipeline.store.locations import Location
from pipeline.store.locks import holder
from pipeline.store.manifest import Manifest
from pipeline.store.parts import list_parts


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
