"""Tries a user's estimate in a child process, where a crash or an endless loop does no harm."""

import faulthandler
import mmap
import os
import signal
import time
import warnings
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from solver.board.puzzle import Boards, Puzzle
from solver.heuristics.loading import EstimateError, UserEstimate
from solver.heuristics.users import fault_finder

_SECONDS_A_CALL = 2  # of processor time, so that a busy machine fails no estimate
# After either, a slow estimate is spared the other boards.
_CPU_SECONDS_IN_ALL, _SECONDS_IN_ALL = 2, 10


def try_on_boards(
    estimate: UserEstimate, puzzle: Puzzle, boards: Boards, lengths: NDArray[np.integer]
) -> None:
    """`users.check_boards`, which also survives an estimate that crashes or never returns."""
    find_fault = fault_finder(estimate, puzzle)
    cases = np.column_stack([boards, lengths]).tolist()
    in_hand = memoryview(mmap.mmap(-1, 8)).cast("q")  # shared with the child

    def has_fault() -> bool:
        faulthandler.disable()
        signal.signal(signal.SIGPROF, signal.SIG_DFL)
        end = time.monotonic() + _SECONDS_IN_ALL
        for number, case in enumerate(cases):
            in_hand[0] = number
            signal.setitimer(signal.ITIMER_PROF, _SECONDS_A_CALL)
            if find_fault(*case):
                return True
            if time.process_time() > _CPU_SECONDS_IN_ALL or time.monotonic() > end:
                break
        return False

    if not (exit_code := _exit_code_of(has_fault)):
        return
    white, black, length = cases[in_hand[0]]
    if exit_code > 0 and (fault := find_fault(white, black, length)):
        raise fault
    if exit_code == -signal.SIGPROF:
        what = f"does not return within {_SECONDS_A_CALL} s"
    else:
        what = f"crashes ({signal.strsignal(-exit_code)})" if exit_code < 0 else "fails at random"
    raise EstimateError.on_board(estimate, what, puzzle.format(white, black))


def _exit_code_of(function: Callable[[], int]) -> int:
    """Forked, since a new interpreter would have to compile the estimate again."""
    # Python warns of locks that other threads hold. The child takes none.
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        child = os.fork()
    if not child:
        try:
            os._exit(function())
        finally:
            os._exit(1)
    try:
        return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    except KeyboardInterrupt:
        os.kill(child, signal.SIGKILL)
        os.waitpid(child, 0)
        raise
