"""Which boards a dataset holds."""

from dataclasses import dataclass, field

import numpy as np

from pipeline.commands.dataset.settings import DatasetSettings
from solver.board.moves import nearest_layers
from solver.board.puzzle import Boards, Puzzle
from solver.exact import Table
from solver.sampling import lottery, numbered_boards, numbers_in

# Part of what a seed means, so it never changes.
_WIDEST_LAYER = 100_000


@dataclass
class Choice:
    boards: dict[int, Boards] = field(default_factory=dict)  # by length
    existing: dict[int, int] = field(default_factory=dict)  # for the lengths sampled uniformly
    candidates: int = 0  # solved to fill the other lengths
    over_budget: int = 0  # of them

    def count(self, length: int) -> int:
        return len(self.boards.get(length, ()))


def choose_from_table(table: Table, settings: DatasetSettings) -> Choice:
    choice, is_past_the_end = Choice(), False
    for length in settings.asked_lengths():
        numbers = np.empty(0, np.int64) if is_past_the_end else numbers_in(table.layer(length))
        winners = lottery(settings.seed, numbers[:, np.newaxis], settings.wanted)
        choice.boards[length] = numbered_boards(table.puzzle, numbers[winners])
        choice.existing[length], is_past_the_end = len(numbers), not len(numbers)
    return choice


def choose_near_the_goal(puzzle: Puzzle, settings: DatasetSettings) -> Choice:
    """Without a table, the shortest lengths can still be listed in full."""
    choice, lengths = Choice(), set(settings.asked_lengths())
    stop = max(lengths) + 1
    for length, layer in zip(range(stop), nearest_layers(puzzle, _WIDEST_LAYER), strict=False):
        for listed in [length] if len(layer) else range(length, stop):
            if listed in lengths:
                choice.boards[listed] = layer[lottery(settings.seed, layer, settings.wanted)]
                choice.existing[listed] = len(layer)
    return choice
