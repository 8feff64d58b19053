"""The settings of a run."""

from dataclasses import dataclass, fields

from pipeline.errors import UsageError
from pipeline.settings.execution import ExecutionSettings
from pipeline.settings.options import option
from solver.board.puzzle import GOALS, BoardError, Puzzle
from solver.settings import DEFAULT_MEMORY, HEURISTIC_NAMES, PRUNING_NAMES, SearchSettings

SEARCH_SETTINGS = tuple(each.name for each in fields(SearchSettings))


def puzzle_of(goal: str | None) -> Puzzle:
    try:
        return Puzzle.from_goal("classic" if goal is None else goal)
    except BoardError as error:
        raise UsageError(str(error)) from None


@dataclass(frozen=True, kw_only=True)
class Settings(ExecutionSettings):
    """The options of `solve`."""

    goal: str | None = option(
        None,
        f"The puzzle: {', '.join(GOALS)} or any board.  [default: the input's own, else classic]",
        metavar="GOAL",
    )
    heuristic: str = option(
        "auto",
        "auto is exact up to 100 million states, else flow.",
        choices=HEURISTIC_NAMES,
    )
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

    def __post_init__(self) -> None:
        super().__post_init__()
        puzzle_of(self.goal)
        self.search()

    def search(self) -> SearchSettings:
        try:
            return SearchSettings(**{name: getattr(self, name) for name in SEARCH_SETTINGS})
        except ValueError as error:
            raise UsageError(str(error)) from None
