"""The settings of `dataset`."""

import re
from dataclasses import dataclass

from pipeline.commands.dataset.splits import Splits
from pipeline.errors import UsageError
from pipeline.settings.execution import ExecutionSettings
from pipeline.settings.options import option
from pipeline.settings.search import puzzle_of

LONGEST = 10_000
CANDIDATES_A_BOARD = 20
FEWEST_CANDIDATES = 2_000


@dataclass(frozen=True, kw_only=True)
class DatasetSettings(ExecutionSettings):
    lengths: str | None = option(None, "The optimal lengths, both ends included.", metavar="A..B")
    per_length: int | None = option(None, "Distinct boards at each length.", minimum=1)
    seed: int = option(0, "The same seed gives the same boards and splits.")
    goal: str = option("classic", "The puzzle: a goal's name, or any board.", metavar="GOAL")
    split: str = option(
        "train=0.8,validation=0.1,test=0.1", "The splits' shares.", metavar="NAME=SHARE,..."
    )
    effort: bool = option(False, "Add search_effort: the nodes that flow expands.")
    max_nodes: int = option(10_000_000, "Most nodes for one candidate, or one label.", minimum=1)
    max_candidates: int | None = option(
        None,
        "Most boards solved to fill the lengths, where there is no exact table.  "
        f"[default: {CANDIDATES_A_BOARD} for each board asked, at least {FEWEST_CANDIDATES}]",
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.lengths is None or self.per_length is None:
            raise UsageError(
                "give --lengths and --per-length, as in --lengths 1..39 --per-length 9"
            )
        puzzle_of(self.goal)
        self.identity()

    @property
    def wanted(self) -> int:
        return self.per_length or 0

    def length_range(self) -> range:
        ends = re.fullmatch(r"\s*([0-9]{1,9})\s*(?:\.\.\s*([0-9]{1,9})\s*)?", self.lengths or "")
        if not ends or not int(ends[1]) <= int(ends[2] or ends[1]) <= LONGEST:
            raise UsageError(
                f"--lengths must be A..B with A at most B and B at most {LONGEST:,}, "
                f"or one length, not {str(self.lengths)[:100]!r}"
            )
        return range(int(ends[1]), int(ends[2] or ends[1]) + 1)

    def splits(self) -> Splits:
        return Splits.parse(self.split, self.seed)

    def candidate_budget(self) -> int:
        if self.max_candidates is not None:
            return self.max_candidates
        return max(CANDIDATES_A_BOARD * self.wanted * len(self.length_range()), FEWEST_CANDIDATES)

    def identity(self) -> dict[str, str | int]:
        """What decides the rows, besides the goal, each in one spelling."""
        lengths = self.length_range()
        return {
            "lengths": f"{lengths[0]}..{lengths[-1]}",
            "per_length": self.wanted,
            "seed": self.seed,
            "split": str(self.splits()),
            "effort": self.effort,
            "max_nodes": self.max_nodes,
            "max_candidates": self.candidate_budget(),
        }
