"""How reports name several goals."""

from collections.abc import Iterable

from pipeline.commands.measures.distribution import Figures
from pipeline.commands.report.document import Column, board
from pipeline.settings.search import puzzle_of
from pipeline.store.goals import OTHER
from solver.board.puzzle import Puzzle

MOST_DRAWN = 6  # goals in one chart
MOST_CHARTED = 3  # goals with charts of their own

_LONGEST_LABEL = 14


class GoalLabels:
    """A goal whose name is too long for a legend has a number, which one table explains."""

    def __init__(self, names: Iterable[str]) -> None:
        """`names` is empty if there is only one goal."""
        self.puzzles: dict[str, Puzzle] = {}  # by label
        self._labels: dict[str, str] = {}
        for number, name in enumerate(names, 1):
            self._labels[name] = label = name if len(name) <= _LONGEST_LABEL else f"goal {number}"
            if name != OTHER:
                self.puzzles[label] = puzzle_of(name)
                self._labels[self.puzzles[label].goal] = label

    def __call__(self, goal: str | None) -> str:
        """Given its name or its board text."""
        return self._labels.get(goal or "") or board(goal)

    def in_title(self, goal: str) -> str:
        return f": {self(goal)}" if goal else ""

    @property
    def columns(self) -> list[Column]:
        """For a table whose records have a `goal`; none if all have the same."""
        return [Column("Goal", "goal", self, "text")] if self._labels else []

    def explained(self, records: Iterable[Figures]) -> list[Column]:
        """The column that spells out the numbered goals, if there are any."""
        numbered = self._labels and any(self(each["goal"]) != each["goal"] for each in records)
        return [Column("Spelt out", "goal", self._spelt_out, "board")] if numbered else []

    def _spelt_out(self, name: str) -> str:
        return "" if self(name) == name else name
