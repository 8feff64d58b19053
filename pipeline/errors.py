"""Failures that are reported as a message and an exit code, never as a traceback."""

from typing import NamedTuple


class Fault(NamedTuple):
    """What a check found. It is returned, not raised."""

    row: int | None  # None if it concerns a file or the whole folder
    message: str

    def __str__(self) -> str:
        return self.message if self.row is None else f"row {self.row}: {self.message}"


class KnightshiftError(Exception):
    """The work could not be finished."""

    exit_code = 1


class UsageError(KnightshiftError):
    """A setting or an input cannot be used; the message names the cause and the place."""

    exit_code = 2


class EmptyResult(UsageError):
    """The work has left no row. Only other settings can help, so it is not kept for a resume."""


class OutOfTime(KnightshiftError):
    """--time-limit came before every row had been searched; the same command goes on."""

    exit_code = 3


class Outage(KnightshiftError):
    """A store has kept failing for longer than --storage-timeout."""


class ShortOfMemory(KnightshiftError):
    """The same command would fail again, so this has its own advice on how to go on."""

    def __str__(self) -> str:
        return (
            f"{self.args[0]}.\nFinished work is kept: with more memory, the same command resumes. "
            "It takes a lower --memory only while no row is finished; after that, use "
            "`knightshift retry`."
        )
