"""Ctrl-C and SIGTERM: one orderly stop, and an end within five seconds whatever blocks it."""

import os
import shlex
import signal
import sys
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress

from pipeline.errors import KnightshiftError, ShortOfMemory, UsageError
from pipeline.terminal import notify

INTERRUPTED = 130
GRACE_SECONDS = 4.0

_SIGNALS = (signal.SIGINT, signal.SIGTERM)
_SHOW_CURSOR = "\x1b[?25h"

_last_words: list[str] = []  # printed if the process has to be ended outright


def say_interrupted(notes: Iterable[str]) -> None:
    notify("\n".join(["Interrupted.", *notes]))


@contextmanager
def resumable() -> Iterator[None]:
    """If the work stops half-way, the message ends with the command that goes on with it."""
    _last_words[:] = [_how_to_resume(has_begun=True)]
    try:
        yield
    except (KeyboardInterrupt, KnightshiftError, OSError) as stop:
        if not isinstance(stop, UsageError | ShortOfMemory):
            stop.add_note(_how_to_resume(has_begun=getattr(stop, "work_has_begun", False)))
        raise


def _how_to_resume(has_begun: bool) -> str:
    # Until the old output is gone, --overwrite is still needed; after that it would do harm.
    arguments = [word for word in sys.argv[1:] if not (has_begun and word == "--overwrite")]
    return f"Finished work is kept. To resume: {shlex.join(['knightshift', *arguments])}"


def install() -> None:
    reader, writer = os.pipe()
    os.set_blocking(writer, False)
    # Python's handlers wait for native code to return. This pipe is written at once.
    signal.set_wakeup_fd(writer, warn_on_full_buffer=False)
    threading.Thread(target=_end_if_stuck, args=(reader,), daemon=True).start()
    for number in _SIGNALS:
        signal.signal(number, _interrupt_once)


def _interrupt_once(*_: object) -> None:
    """A second signal, as `timeout` or an impatient hand sends, would cut the cleaning up short."""
    for number in _SIGNALS:
        signal.signal(number, lambda *_: None)
    raise KeyboardInterrupt


def _end_if_stuck(reader: int) -> None:
    """Every output survives a kill, so there is no need to wait for a silent cluster or store."""
    while os.read(reader, 1)[0] not in _SIGNALS:
        pass
    time.sleep(GRACE_SECONDS)
    with suppress(OSError, ValueError):
        if sys.stderr.isatty():
            print(_SHOW_CURSOR, file=sys.stderr)
        say_interrupted(_last_words)
    os._exit(INTERRUPTED)
