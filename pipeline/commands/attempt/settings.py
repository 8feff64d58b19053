"""The settings of `attempt`."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from pipeline.errors import UsageError
from pipeline.settings.options import ConfigPath, Options, flag, gather, option
from pipeline.settings.search import Settings, is_users

BASELINES = ("misplaced", "distance", "flow", "random")
# These would only get in the way of finding the optimum.
NOT_FOR_ATTEMPTS = ("heuristic", "max_length", "pruning")


@dataclass(frozen=True, kw_only=True)
class AttemptSettings(Options):
    """How the models search. The other settings are those of the search for the optimum."""

    model: tuple[str, ...] = option(
        (),
        f"Your own as MODULE:FUNCTION, or one of {', '.join(BASELINES)}; repeat it to compare.  "
        "[required]",
        metavar="MODEL",
    )
    search: str = option("astar", "How a model is used.", choices=("astar", "greedy"))
    weight: float = option(
        1.0, "What astar counts for each move so far, beside the estimate.", metavar="W"
    )
    batch: int = option(100, "Boards that astar expands for one call of the model.", minimum=1)
    max_nodes: int = option(100_000, "Most nodes expanded for one board and model.", minimum=1)
    seed: int = option(0, "Decides the values of the baseline random.")

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "model", tuple(dict.fromkeys(self.model)))
        for name in self.model or ["nothing"]:
            if name not in BASELINES and not (is_users(name) and name.count(":") == 1):
                raise UsageError(
                    f"--model must be MODULE:FUNCTION or one of {', '.join(BASELINES)}, "
                    f"not {name[:100]}"
                )
        for name in "weight", "batch":
            if self.search == "greedy" and getattr(self, name) != self.declared()[name].default:
                raise UsageError(f"{flag(name)} goes only with --search astar")


def load_settings(
    config: ConfigPath | None, given: Mapping[str, Any]
) -> tuple[AttemptSettings, Settings]:
    own, shared = gather(config, given, AttemptSettings, Settings)
    if unused := [name for name in NOT_FOR_ATTEMPTS if name in shared]:
        raise UsageError(f"attempt has no setting {flag(unused[0])}")
    return AttemptSettings(**own), Settings(**shared)
