"""`reward`: the scores of a model's completions, for a training loop."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from pipeline.commands.grade.answers import play_answers
from pipeline.commands.grade.cells import texts_of
from pipeline.commands.grade.distances import Distances
from pipeline.commands.grade.verdicts import scores
from pipeline.commands.searchers import goals_with_tables, warm_searchers
from pipeline.errors import UsageError
from pipeline.inputs import decode_boards
from pipeline.inputs.arrays import board_text
from pipeline.settings.search import puzzle_of
from pipeline.store.goals import Goals
from solver.board.puzzle import GOALS, Puzzle
from solver.heuristics import EXACT
from solver.settings import SearchSettings

# Limited by nodes and not by the clock, so that a completion always gets the same reward.
_SEARCH = SearchSettings(timeout=0, max_nodes=1_000_000, memory=64)

_rewarded = Counter[Puzzle]()  # a table pays over a whole training run, not within one batch


def reward(completions: Sequence[Any], board: Any, goal: Any = None, **ignored: Any) -> list[float]:
    """The `score` of the final answer in each completion, which is text or a chat's messages.

    `board` and `goal` hold one for each completion, or one text for all.
    """
    texts = texts_of([completions] if isinstance(completions, str) else completions)
    boards = decode_boards(
        puzzle_of(None),
        _column("board", board, len(texts)),
        None if goal is None else _column("goal", goal, len(texts)),
    )
    if not boards.valid.all():
        row = int(np.argmin(boards.valid))
        raise UsageError(
            f"board {row}, {str(boards.text[row])[:100]!r}, is not one of the goal "
            f"{str(boards.goal[row])[:100]}: {boards.message[row]}"
        )
    answers = play_answers(boards, texts, extract=True)
    goals = {puzzle: len(rows) for puzzle, rows in boards.groups()}
    _rewarded.update(goals)
    with warm_searchers(_SEARCH, list(filter(_gets_table, goals))) as searchers:
        distances = Distances(answers, searchers.tables)
        for _ in distances.search(searchers):
            pass
    return list(scores(answers, distances.at_least, distances.at_most).tolist())


def _gets_table(puzzle: Puzzle) -> bool:
    if puzzle.name in GOALS:
        return _SEARCH.heuristic_for(puzzle) == EXACT
    return bool(goals_with_tables(_SEARCH, Goals(puzzle, True, {puzzle: _rewarded[puzzle]})))


def _column(name: str, values: Any, size: int) -> pa.Array:
    column = board_text(pa.array([values] * size if isinstance(values, str) else list(values)))
    if len(column) != size:
        raise UsageError(f"there are {size:,} completions, but {name} has {len(column):,} entries")
    return column
