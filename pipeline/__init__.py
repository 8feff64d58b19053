"""Runs over many boards: read, shard, solve on Ray, write. Each command is a function here."""

from importlib import import_module
from typing import Any

from pipeline.errors import KnightshiftError, UsageError

# Imported on first use, so that a command which needs neither Ray nor Arrow starts at once.
_MODULES = {
    "bench": "benchmarking",
    "census": "difficulty",
    "dataset": "difficulty",
    "export": "exporting",
    "generate": "generating",
    "grade": "grading",
    "report": "reporting",
    "retry": "retrying",
    "solve": "solving",
    "verify": "verifying",
}

__all__ = ["KnightshiftError", "UsageError", *_MODULES]


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
