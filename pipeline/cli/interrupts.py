"""Ctrl-C and SIGTERM: one orderly stop, and an end within five seconds whatever blocks it."""

import os
import signal
import sys
import threading
import time
from collections.abc import Iterable
from contextlib import suppress

from pipeline.terminal import notify

INTERRUPTED = 130
GRACE_SECONDS = 4.0

_SIGNALS = (signal.SIGINT, signal.SIGTERM)
_SHOW_CURSOR = "\x1b[?25h"

last_words: list[str] = []  # printed if the process has to be ended outright


def say_interrupted(notes: Iterable[str]) -> None:
    notify("\n".join(["Interrupted.", *notes]))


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
        say_interrupted(last_words)
    os._exit(INTERRUPTED)
