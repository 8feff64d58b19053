"""`reward`: the scores of a model's completions, for a training loop."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from pipeline.answers.distances import Distances
from pipeline.answers.playing import play_answers
from pipeline.answers.texts import Replies, texts_of
from pipeline.answers.verdicts import scores
from pipeline.errors import UsageError
from pipeline.execution.tables import kept_exact_table
from pipeline.inputs.arrays import board_text
from pipeline.inputs.decoding import decode_boards
from pipeline.searching.searchers import goals_with_tables, warm_searchers
from pipeline.settings.search import puzzle_of
from pipeline.store.goals import Goals
from solver.board.puzzle import GOALS, Puzzle
from solver.heuristics import EXACT
from solver.search.kept import is_table_kept
from solver.settings import SearchSettings

# Limited by nodes and not by the clock, so that a completion always gets the same reward.
_SEARCH = SearchSettings(timeout=0, max_nodes=1_000_000, memory=64)

_rewarded = Counter[Puzzle]()  # a table pays over a whole training run, not within one batch


def reward(completions: Sequence[Any], board: Any, goal: Any = None, **ignored: Any) -> list[float]:
    """The `score` of the final answer in each completion, which is text or a chat's messages.

    `board` and `goal` hold one for each completion, or one text for all.
    """
    replies: Replies = [completions] if isinstance(completions, str) else list(completions)
    if all(isinstance(reply, str) for reply in replies):
        replies = texts_of(replies)  # in Arrow, bare moves need no reading
    boards = decode_boards(
        puzzle_of(None),
        _column("board", board, len(replies)),
        None if goal is None else _column("goal", goal, len(replies)),
    )
    if not boards.valid.all():
        row = int(np.argmin(boards.valid))
        raise UsageError(
            f"board {row}, {str(boards.text[row])[:100]!r}, is not one of the goal "
            f"{str(boards.goal[row])[:100]}: {boards.message[row]}"
        )
    answers = play_answers(boards, replies, extract=True)
    goals = {puzzle: len(rows) for puzzle, rows in boards.groups()}
    _rewarded.update(goals)
    tables = {goal: kept_exact_table(goal) for goal in goals if _is_worth_a_table(goal)}
    distances = Distances(answers, tables)
    while len(tables) < len(goals) and (unproven := _search_until_a_table_is_needed(distances)):
        distances.look_up({unproven: kept_exact_table(unproven)})
    return list(scores(answers, distances.at_least, distances.at_most).tolist())


def _may_have_table(puzzle: Puzzle) -> bool:
    return _SEARCH.heuristic_for(puzzle) == EXACT


def _is_worth_a_table(puzzle: Puzzle) -> bool:
    """This depends on earlier calls, so it must decide only the cost."""
    if puzzle.name in GOALS or puzzle.has_rules or is_table_kept(puzzle):
        return _may_have_table(puzzle)
    return bool(goals_with_tables(_SEARCH, Goals(puzzle, True, {puzzle: _rewarded[puzzle]})))


def _search_until_a_table_is_needed(distances: Distances) -> Puzzle | None:
    """A goal that may have a table gets exact distances, whether it has the table yet or not."""
    with warm_searchers(_SEARCH, []) as searchers:
        for searched in distances.search(searchers):
            if goal := next(filter(_may_have_table, distances.unproven_goals(searched)), None):
                return goal
    return None


def _column(name: str, values: Any, size: int) -> pa.Array:
    column = board_text(pa.array([values] * size if isinstance(values, str) else list(values)))
    if len(column) != size:
        raise UsageError(f"there are {size:,} completions, but {name} has {len(column):,} entries")
    return column
