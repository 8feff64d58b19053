"""Failures that are reported as a message and an exit code, never as a traceback."""


class KnightshiftError(Exception):
    """The work could not be finished."""

    exit_code = 1


class UsageError(KnightshiftError):
    """A setting or an input cannot be used; the message names the cause and the place."""

    exit_code = 2
