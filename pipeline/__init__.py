"""Runs over many boards: read, shard, solve on Ray, write. Each command is a function here."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from pipeline.errors import KnightshiftError, UsageError

if TYPE_CHECKING:
    from pipeline.commands.bench import bench
    from pipeline.commands.census import census
    from pipeline.commands.dataset.building import dataset
    from pipeline.commands.export.exporting import export
    from pipeline.commands.generate import generate
    from pipeline.commands.grade.grading import grade
    from pipeline.commands.report import report
    from pipeline.commands.solve.fresh import solve
    from pipeline.commands.solve.retry import retry
    from pipeline.commands.verify.verification import verify

# Imported on first use, so that a command which needs neither Ray nor Arrow starts at once.
_MODULES = {
    "bench": "bench",
    "census": "census",
    "dataset": "dataset.building",
    "export": "export.exporting",
    "generate": "generate",
    "grade": "grade.grading",
    "report": "report",
    "retry": "solve.retry",
    "solve": "solve.fresh",
    "verify": "verify.verification",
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
    return getattr(import_module(f"{__name__}.commands.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
