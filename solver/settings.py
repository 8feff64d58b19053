"""The settings that decide a search's results."""

from dataclasses import dataclass
from numbers import Integral, Real

from solver.board.puzzle import Puzzle
from solver.heuristics import ESTIMATES, EXACT

HEURISTIC_NAMES = ("auto", EXACT, *ESTIMATES)
PRUNING_NAMES = ("all", "connectivity", "spurs", "none")
DEFAULT_MEMORY = 256  # MiB
_MOST_STATES_FOR_AUTO_EXACT = 100_000_000


@dataclass(frozen=True)
class SearchSettings:
    heuristic: str = "auto"
    memory: int = DEFAULT_MEMORY
    timeout: float = 60.0
    max_length: int | None = None
    max_nodes: int | None = None
    pruning: str = "all"

    def __post_init__(self) -> None:
        for name, choices in ("heuristic", HEURISTIC_NAMES), ("pruning", PRUNING_NAMES):
            if (value := getattr(self, name)) not in choices:
                raise ValueError(f"{name} must be one of {', '.join(choices)}, not {value!r}")
        for name in "memory", "timeout", "max_length", "max_nodes":
            value = getattr(self, name)
            if value is None and name.startswith("max_"):
                continue
            kind, noun = (Real, "number") if name == "timeout" else (Integral, "whole number")
            if isinstance(value, bool) or not isinstance(value, kind) or not float(value) >= 0:
                raise ValueError(f"{name} must be a {noun}, 0 or more, not {value!r}")

    def heuristic_for(self, puzzle: Puzzle) -> str:
        if self.heuristic != "auto":
            return self.heuristic
        return EXACT if puzzle.state_count <= _MOST_STATES_FOR_AUTO_EXACT else "flow"
