"""The settings of a run."""

import math
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

from pipeline.errors import UsageError
from pipeline.settings.execution import ExecutionSettings
from pipeline.settings.options import ConfigPath, Option, gather, option
from solver.board.puzzle import GOALS, BoardError, Puzzle
from solver.board.spellings import read_goal
from solver.heuristics import EstimateError, load_estimate
from solver.settings import (
    DEFAULT_MEMORY,
    HEURISTIC_NAMES,
    PRUNING_NAMES,
    SEARCH_SETTINGS,
    SearchSettings,
)

_OWN = "MODULE:FUNCTION"


def puzzle_of(goal: str | None) -> Puzzle:
    try:
        return read_goal("classic" if goal is None else goal)
    except BoardError as error:
        raise UsageError(str(error)) from None


def is_users(heuristic: str) -> bool:
    """Whether it is MODULE:FUNCTION, and not one of ours."""
    return ":" in heuristic


class _HeuristicOption(Option):
    def checked(self, value: Any) -> Any:
        given = value if isinstance(value, list | tuple) else [value]
        own = [each for each in given if isinstance(each, str) and is_users(each)]
        return Option.checked(replace(self, choices=(*HEURISTIC_NAMES, _OWN, *own)), value)


_HEURISTIC = _HeuristicOption(
    "auto",
    f"{', '.join(HEURISTIC_NAMES)}, or your own as {_OWN}. "
    "auto is exact up to 100 million states, else flow.",
    metavar="HEURISTIC",
)


@contextmanager
def estimate_errors() -> Iterator[None]:
    try:
        yield
    except EstimateError as error:
        raise UsageError(str(error)) from None


@dataclass(frozen=True, kw_only=True)
class Settings(ExecutionSettings):
    """The options of a search over many boards."""

    goal: str | None = option(
        None,
        f"The puzzle: {', '.join(GOALS)} or any board. It may end in rules, such as +bishop, "
        "+white-first or +no-attack.  [default: the input's own, else classic]",
        metavar="GOAL",
    )
    heuristic: str = field(default="auto", metadata={"option": _HEURISTIC})
    timeout: float = option(60.0, "Search time for one board; 0 for none.", metavar="SECONDS")
    task_timeout: float | None = option(
        None,
        "Kill a task this long after its start; 0 for never.  [default: derived from --timeout]",
        metavar="SECONDS",
    )
    max_length: int | None = option(None, "Longest solution sought.", maximum=2**31 - 1)
    max_nodes: int | None = option(None, "Most nodes expanded for one board.")
    memory: int = option(
        DEFAULT_MEMORY, "Transposition table a worker; 0 for plain IDA*.", metavar="MIB"
    )
    pruning: str = option("all", "Which pruning rules the search uses.", choices=PRUNING_NAMES)
    board_column: str | None = option(
        None, "Where the boards are.  [default: board, or the only column]", metavar="NAME"
    )
    goal_column: str | None = option(
        None, "Where each row's goal is.  [default: goal, if it holds goals]", metavar="NAME"
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        puzzle_of(self.goal)

    def search(self) -> SearchSettings:
        """This is the one place where a user's estimate is loaded."""
        return self._search

    @cached_property
    def _search(self) -> SearchSettings:
        try:
            estimate = load_estimate(self.heuristic) if is_users(self.heuristic) else None
            given = {name: getattr(self, name) for name in SEARCH_SETTINGS}
            return SearchSettings(**given, estimate=estimate)
        except ValueError as error:
            raise UsageError(str(error)) from None


@dataclass(frozen=True, kw_only=True)
class RunSettings(Settings):
    """Those of `solve_table`."""

    time_limit: float | None = option(
        None,
        "Time for the whole command: a short search for every board, then longer ones on every "
        "worker. --timeout then has no default.",
        metavar="SECONDS",
        maximum=10**9,
    )

    @classmethod
    def load(cls, config: ConfigPath | None = None, **given: Any) -> Self:
        [values] = gather(config, given, cls)
        defaults: dict[str, Any] = {"timeout": 0} if values.get("time_limit") else {}
        return cls(**defaults | values)

    def deadline(self, began: float) -> float:
        return began + (self.time_limit or math.inf)


@dataclass(frozen=True, kw_only=True)
class RetrySettings(RunSettings):
    certify: bool = option(
        False, "Also keep a certificate of each length and bound, within the same --time-limit."
    )


@dataclass(frozen=True, kw_only=True)
class SolveSettings(RetrySettings):
    append: bool = option(False, "Also solve input files that are new since the run began.")


def require_knights(goals: Iterable[Puzzle], feature: str, remedy: str = "") -> None:
    for goal in goals:
        if goal.has_rules:
            fault = f"{feature} is only for knights with no other rules, and the goal {goal.name}"
            raise UsageError(f"{fault} has {goal.rules}{'; ' * bool(remedy)}{remedy}")
