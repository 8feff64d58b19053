"""What becomes of the rows of a task that was killed, crashed or failed."""

from collections.abc import Callable
from dataclasses import replace

from pipeline.errors import KnightshiftError, Outage, ShortOfMemory
from pipeline.execution.job import Verdict
from pipeline.execution.messages import Failure
from pipeline.execution.planner import Crash, Span

MOST_CRASHES = 3  # of one row alone
MOST_FAILURES = 3  # to read or write one range
MOST_MEMORY_KILLS = 8  # of one range

_SHARE_THE_INPUT = (
    "Every node must see the input: put it on a file system that they all mount at the same "
    "path, or on s3:// with credentials on every node."
)


def after_kill(left: Span, was_alone: bool, task_timeout: float) -> list[Span]:
    """Only a row that had a task's whole time to itself is given up."""
    message = f"it overran the task timeout of {task_timeout:g} s"
    if left.verdict is not None:
        raise KnightshiftError(f"row {left.first} could not even be read and written: {message}")
    return [replace(left, verdict=Verdict("timeout", message))] if was_alone else left.split()


def after_crash(
    left: Span,
    crash: Crash,
    cause: str,
    is_alive: Callable[[str], bool],
    was_for_memory: Callable[[Crash], bool],
) -> list[Span]:
    """Try again; then narrow down to the row that does it, and give that one up."""
    crashes = (*left.crashes, crash)
    if left.rows > 1:
        if len(crashes) == 1:
            return [replace(left, crashes=crashes)]
        # One crash is kept so that a piece which crashes is split at once; a lone row starts clean.
        return [replace(s, crashes=(crash,) if s.rows > 1 else ()) for s in left.split()]
    for _ in filter(was_for_memory, crashes):
        left = after_memory_kill(left)
    # A dying node may take its workers down first.
    crashes = tuple(each for each in crashes if is_alive(each.node) and not was_for_memory(each))
    if len(crashes) < MOST_CRASHES:
        return [replace(left, crashes=crashes)]
    if left.verdict is not None:
        raise KnightshiftError(f"workers crash even on reading and writing row {left.first}")
    message = f"its worker crashed {len(crashes)} times: {cause}"
    return [replace(left, crashes=(), verdict=Verdict("error", message))]


def after_memory_kill(left: Span) -> Span:
    """A worker's memory is fixed whatever the board, so no row is to blame."""
    if left.memory_kills + 1 >= MOST_MEMORY_KILLS:
        raise ShortOfMemory(
            "workers keep being killed as their node runs out of memory; fewer --workers may fit"
        )
    return replace(left, memory_kills=left.memory_kills + 1, needs_proven_node=True)


def after_failure(left: Span, failure: Failure, on_cluster: bool) -> list[Span]:
    """A disk may hiccup. Anything that lasts stops the run, since no row is to blame."""
    if failure.may_pass and left.failures + 1 < MOST_FAILURES:
        return [replace(left, failures=left.failures + 1)]
    is_unseen = on_cluster and failure.phase == "read" and failure.kind is not Outage
    raise failure.kind(failure.message + (f"\n{_SHARE_THE_INPUT}" if is_unseen else ""))
