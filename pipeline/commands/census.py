"""`census`: how many boards there are at each optimal length."""

from dataclasses import asdict, dataclass
from typing import Any

from pipeline.execution.tables import exact_table
from pipeline.settings.options import ConfigPath, Options, option
from pipeline.settings.search import puzzle_of
from pipeline.terminal import facts_table
from pipeline.terminal.tables import text_table
from solver.analysis.sampling import board_count, numbered_boards, numbers_in

_BAR_WIDTH = 40


@dataclass(frozen=True, kw_only=True)
class CensusSettings(Options):
    goal: str = option("classic", "The puzzle: a goal's name, or any board.", metavar="GOAL")
    hardest: int = option(10, "How many of the boards at the greatest length to list.")


@dataclass(frozen=True)
class Census:
    """What `census` returns. `--json` prints the same names."""

    goal: str
    boards: int
    solvable: int
    unreachable: int
    lengths: dict[int, int]
    mean_length: float
    longest: int
    hardest: list[str]

    def as_dict(self) -> dict[str, Any]:
        return asdict(self)

    def __str__(self) -> str:
        most = max(self.lengths.values())
        counts = [
            (str(length), f"{count:,}", "#" * round(_BAR_WIDTH * count / most))
            for length, count in self.lengths.items()
        ]
        facts = {
            "Boards": f"{self.boards:,} ({self.goal})",
            "Solvable": f"{self.solvable:,}, in {self.mean_length:.2f} moves on average",
            "Unreachable": f"{self.unreachable:,}",
            "Hardest": f"{self.lengths[self.longest]:,} at {self.longest} moves",
        }
        table = text_table(["Length", "Boards", ""], counts, left=[""])
        hardest = (f"  {board}" for board in self.hardest)
        return "\n".join([table, "", facts_table(facts.items(), 13), *hardest])


def census(goal: str | None = None, *, config: ConfigPath | None = None, **options: Any) -> Census:
    """Count the boards at each optimal length, for any goal whose exact table fits in memory."""
    settings = CensusSettings.load(config, goal=goal, **options)
    puzzle = puzzle_of(settings.goal)
    table = exact_table(puzzle)
    lengths = dict(enumerate(table.census()))
    solvable, longest = sum(lengths.values()), max(lengths)
    hardest = numbered_boards(puzzle, numbers_in(table.layer(longest))[: settings.hardest])
    return Census(
        goal=puzzle.name,
        boards=board_count(puzzle),
        solvable=solvable,
        unreachable=board_count(puzzle) - solvable,
        lengths=lengths,
        mean_length=sum(length * count for length, count in lengths.items()) / solvable,
        longest=longest,
        hardest=[puzzle.format(*board) for board in hardest.tolist()],
    )
