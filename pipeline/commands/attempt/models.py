"""The models of one `attempt`: loaded once for each goal, and known again after a resume."""

from typing import Any, Self

import numpy as np

from pipeline.commands.attempt.settings import AttemptSettings
from pipeline.inputs.inspection import Inputs
from pipeline.settings.search import is_users
from solver.board.moves import successors
from solver.board.puzzle import Puzzle
from solver.guided.models import baseline, users_model
from solver.guided.search import Estimate
from solver.heuristics import load_estimate

Fingerprint = dict[str, Any]

_TRIAL_ROWS = 8
_TOLERANCE = 2e-3  # the same weights give slightly other values on other hardware


class Models:
    def __init__(self, settings: AttemptSettings) -> None:
        self.names, self._seed = settings.model, settings.seed
        self._users = {name: load_estimate(name, "model") for name in self.names if is_users(name)}
        self._loaded: dict[Puzzle, list[Estimate]] = {}

    def of(self, goal: Puzzle) -> list[Estimate]:
        """One for each name."""
        if goal not in self._loaded:
            self._loaded[goal] = [
                users_model(self._users[name], goal)
                if name in self._users
                else baseline(name, goal, self._seed)
                for name in self.names
            ]
        return self._loaded[goal]

    def fingerprints(self, inputs: Inputs) -> dict[str, Fingerprint]:
        """Tries each user's model on the first boards, which finds most faults before any work.

        Weights lie in files that we do not know of, so only a model's values show that it has been
        trained again. One that draws at random has no values to be known by.
        """
        found: dict[str, Fingerprint] = {
            name: {"source": model.hash, "values": []} for name, model in self._users.items()
        }
        head = next(filter(len, inputs.batches()), None)
        if head is None:
            return found
        decoded = inputs.decode(head[:_TRIAL_ROWS])
        for goal, rows in decoded.groups()[:1]:
            boards = successors(goal, decoded.boards[rows]).boards
            for name, estimate in zip(self.names, self.of(goal), strict=True):
                if name in found and len(boards):
                    values, again = (np.nan_to_num(estimate(boards)).tolist() for _ in range(2))
                    found[name]["values"] = values if _are_close(values, again) else []
        return found

    def __getstate__(self) -> dict[str, Any]:
        """A worker loads them for itself."""
        return vars(self) | {"_loaded": {}}

    def __deepcopy__(self, _: object) -> Self:
        """Work in this process need not load them again."""
        return self


def is_same_model(one: Fingerprint, other: Fingerprint) -> bool:
    return one["source"] == other["source"] and _are_close(one["values"], other["values"])


def _are_close(values: list[float], others: list[float]) -> bool:
    return len(values) == len(others) and np.allclose(values, others, _TOLERANCE, _TOLERANCE)
