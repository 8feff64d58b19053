"""Runs over many boards: read, shard, solve on Ray, write. Each command is a function here."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from pipeline.errors import KnightshiftError, UsageError

if TYPE_CHECKING:
    from pipeline.benchmarking import bench
    from pipeline.difficulty import census, dataset
    from pipeline.exporting import export
    from pipeline.generating import generate
    from pipeline.grading import grade
    from pipeline.reporting import report
    from pipeline.retrying import retry
    from pipeline.solving import solve
    from pipeline.verifying import verify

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

__all__ = [
    "KnightshiftError",
    "UsageError",
    "bench",
    "census",
    "dataset",
    "export",
    "generate",
    "grade",
    "report",
    "retry",
    "solve",
    "verify",
]


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
