"""The settings that decide a search's results."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import msgspec
import numpy as np

from solver.board.puzzle import Puzzle
from solver.heuristics import ESTIMATES, EXACT
from solver.heuristics.loading import USERS_NAME, UserEstimate

HEURISTIC_NAMES = ("auto", EXACT, *ESTIMATES)
PRUNING_NAMES = ("all", "no-prices", "connectivity", "spurs", "none")
SEARCH_SETTINGS = ("heuristic", "memory", "timeout", "max_length", "max_nodes", "pruning")
DEFAULT_MEMORY = 256  # MiB
_MOST_STATES_FOR_AUTO_EXACT = 100_000_000
_KINDS = {bool: "true or false", int: "a whole number", float: "a number", str: "text"}


def checked(
    name: str,
    value: Any,
    kind: type,
    choices: Sequence[str] = (),
    minimum: float = 0,
    maximum: float = math.inf,
) -> Any:
    """A setting's value as a `kind`, or a ValueError that says what it must be."""
    try:
        value = msgspec.convert(value.item() if isinstance(value, np.generic) else value, kind)
        if kind in (int, float) and not minimum <= value <= maximum:
            wanted = f"at most {maximum:,}" if value > maximum else f"at least {minimum:,}"
        elif not choices or value in choices:
            return value
        else:
            wanted = f"one of {', '.join(choices)}"
    except msgspec.ValidationError:
        wanted = _KINDS[kind]
    raise ValueError(f"{name} must be {wanted}, not {repr(value)[:100]}")


@dataclass(frozen=True)
class SearchSettings:
    heuristic: str = "auto"
    memory: int = DEFAULT_MEMORY
    timeout: float = 60.0
    max_length: int | None = None
    max_nodes: int | None = None
    pruning: str = "all"
    estimate: UserEstimate | None = None  # what a heuristic MODULE:FUNCTION names, once loaded

    def __post_init__(self) -> None:
        if not USERS_NAME.fullmatch(str(self.heuristic)):
            checked("heuristic", self.heuristic, str, (*HEURISTIC_NAMES, "MODULE:FUNCTION"))
        checked("pruning", self.pruning, str, PRUNING_NAMES)
        checked("memory", self.memory, int)
        checked("timeout", self.timeout, float)
        for name, limit in ("max_length", self.max_length), ("max_nodes", self.max_nodes):
            checked(name, 0 if limit is None else limit, int)

    def heuristic_for(self, puzzle: Puzzle) -> str:
        if self.heuristic not in ("auto", EXACT):
            puzzle.require_knights(f"the heuristic {self.heuristic}")
        if self.heuristic != "auto":
            return self.heuristic
        is_small = puzzle.state_count <= _MOST_STATES_FOR_AUTO_EXACT
        return EXACT if is_small or puzzle.has_rules else "flow"
