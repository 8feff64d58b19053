"""Runs over many boards: read, shard, solve on Ray, write."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from pipeline.errors import KnightshiftError, UsageError

if TYPE_CHECKING:
    from pipeline.answers.prompts import prompt as prompt
    from pipeline.commands.attempt.running import attempt as attempt
    from pipeline.commands.bench import bench as bench
    from pipeline.commands.census import census as census
    from pipeline.commands.dataset.building import dataset as dataset
    from pipeline.commands.export.exporting import export as export
    from pipeline.commands.generate import generate as generate
    from pipeline.commands.grade.grading import grade as grade
    from pipeline.commands.grade.grading import grade_table as grade_table
    from pipeline.commands.grade.rewards import reward as reward
    from pipeline.commands.report import report as report
    from pipeline.commands.solve import retry as retry
    from pipeline.commands.solve import solve as solve
    from pipeline.commands.solve import solve_table as solve_table
    from pipeline.commands.verify.verification import verify as verify

# Imported on first use, so that a command which needs neither Ray nor Arrow starts at once.
_MODULES = {
    "attempt": "commands.attempt.running",
    "bench": "commands.bench",
    "census": "commands.census",
    "dataset": "commands.dataset.building",
    "export": "commands.export.exporting",
    "generate": "commands.generate",
    "grade": "commands.grade.grading",
    "grade_table": "commands.grade.grading",
    "prompt": "answers.prompts",
    "report": "commands.report",
    "retry": "commands.solve",
    "reward": "commands.grade.rewards",
    "solve": "commands.solve",
    "solve_table": "commands.solve",
    "verify": "commands.verify.verification",
}

__all__ = ["KnightshiftError", "UsageError", *_MODULES]


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
