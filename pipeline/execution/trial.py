"""Work of unknown cost begins in this process, and moves to Ray once it is seen to be long."""

import time

WORTH_RAY_SECONDS = 6.0  # on one core; less is over before Ray has started and caught up
SHORTEST_TRIAL = 0.5
TASK_SECONDS = 2.0  # paces the tasks as a task timeout would, so that little is held unwritten
SLOW_ROW_SECONDS = 1.0


class Trial:
    def __init__(self, rows_left: int) -> None:
        self._at_start = self._left = rows_left
        self._began: float | None = None
        self._last_row = 0.0

    def is_outgrown(self, rows_left: int) -> bool:
        """To be asked after each report, from the end of the warm-up on."""
        now = time.monotonic()
        if self._began is None:
            self._began = self._last_row = now
        if rows_left < self._left:
            self._left, self._last_row = rows_left, now
        row_seconds = (now - self._began) / max(self._at_start - rows_left, 1)
        if now > self._last_row + SLOW_ROW_SECONDS:
            row_seconds = max(row_seconds, now - self._last_row)
        # Ray is of no help to the row in hand.
        is_long = (rows_left - 1) * row_seconds > WORTH_RAY_SECONDS
        return is_long and now > self._began + SHORTEST_TRIAL
