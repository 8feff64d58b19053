"""The settings of `dataset`."""

from dataclasses import dataclass

from pipeline.commands.dataset.lengths import parse_lengths, spell_lengths
from pipeline.commands.dataset.splits import Splits
from pipeline.errors import UsageError
from pipeline.settings.execution import ExecutionSettings
from pipeline.settings.options import option
from pipeline.settings.search import puzzle_of
from solver.board.puzzle import Puzzle

CANDIDATES_A_BOARD = 20
FEWEST_CANDIDATES = 2_000


@dataclass(frozen=True, kw_only=True)
class DatasetSettings(ExecutionSettings):
    lengths: str | None = option(
        None, "The optimal lengths, as in 1..39 or 5,10,15.", metavar="A..B"
    )
    per_length: int | None = option(None, "Distinct boards at each length.", minimum=1)
    seed: int = option(0, "The same seed gives the same boards and splits.")
    goal: tuple[str, ...] = option(
        ("classic",), "The puzzle: a goal's name, or any board; may be repeated.", metavar="GOAL"
    )
    split: str = option(
        "train=0.8,validation=0.1,test=0.1", "The splits' shares.", metavar="NAME=SHARE,..."
    )
    effort: bool = option(False, "Add search_effort: the nodes that flow expands.")
    prompts: bool = option(False, "Add prompt: the task, as text for a language model.")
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
        self.identity()

    @property
    def wanted(self) -> int:
        return self.per_length or 0

    def puzzles(self) -> list[Puzzle]:
        return list(dict.fromkeys(map(puzzle_of, self.goal or ["classic"])))

    def asked_lengths(self) -> list[int]:
        return parse_lengths(self.lengths or "")

    def splits(self) -> Splits:
        return Splits.parse(self.split, self.seed)

    def candidate_budget(self) -> int:
        if self.max_candidates is not None:
            return self.max_candidates
        return max(CANDIDATES_A_BOARD * self.wanted * len(self.asked_lengths()), FEWEST_CANDIDATES)

    def identity(self) -> dict[str, str | int]:
        """What decides the rows, each in one spelling. A lone goal is the manifest's own."""
        names = [puzzle.name for puzzle in self.puzzles()]
        return {
            **({"goal": " ".join(names)} if len(names) > 1 else {}),
            "lengths": spell_lengths(self.asked_lengths()),
            "per_length": self.wanted,
            "seed": self.seed,
            "split": str(self.splits()),
            "effort": self.effort,
            "prompts": self.prompts,
            "max_nodes": self.max_nodes,
            "max_candidates": self.candidate_budget(),
        }
