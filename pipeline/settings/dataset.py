"""The settings of `dataset`."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from pipeline.errors import UsageError
from pipeline.settings.execution import ExecutionSettings
from pipeline.settings.lengths import Lengths, spans
from pipeline.settings.options import option
from pipeline.settings.search import puzzle_of
from pipeline.settings.splits import NAME, Splits, in_usual_order
from solver.board.puzzle import Puzzle

Quotas = dict[str, int]  # boards at each length, by split

ANY_SPLIT = ""

_QUOTA = re.compile(rf"\s*(?:({NAME})\s*=\s*)?([0-9]{{1,18}})\s*")
_LICENSE = re.compile(r"[A-Za-z][A-Za-z0-9.+-]{0,63}")


def _lengths_text(value: object) -> object:
    return ",".join(map(str, value)) if isinstance(value, list | tuple | range) else value


def _quotas_text(value: object) -> str:
    if isinstance(value, Mapping):
        return ",".join(f"{name}={count}" for name, count in value.items())
    return str(value)


def _path_text(value: object) -> object:
    return os.fspath(value) if isinstance(value, os.PathLike) else value


@dataclass(frozen=True, kw_only=True)
class DatasetSettings(ExecutionSettings):
    lengths: str | None = option(
        None,
        "The optimal lengths, as in 1..39 or 5,10,15; or 30.. for up to the longest found.",
        metavar="A..B",
        as_flag=_lengths_text,
    )
    per_length: str | None = option(
        None,
        "Distinct boards at each length; or for each split, as in train=800,test=100.",
        metavar="N",
        as_flag=_quotas_text,
    )
    seed: int = option(0, "The same seed gives the same boards and splits.")
    goal: tuple[str, ...] = option(
        (),
        "The puzzle: a goal's name, or any board; may be repeated.  [default: classic]",
        metavar="GOAL",
    )
    boards: tuple[str, ...] = option(
        (),
        "Label the boards of this input, instead of sampling; may be repeated.",
        metavar="INPUT",
        as_flag=_path_text,
    )
    board_column: str | None = option(
        None, "The column of --boards that holds them.", metavar="NAME"
    )
    goal_column: str | None = option(None, "The column of --boards with each goal.", metavar="NAME")
    max_solutions: int | None = option(
        None, "Only boards with at most so many optimal solutions.", minimum=1, maximum=10**15
    )
    hardest_of: int | None = option(
        None,
        "Draw N times as many boards, and keep those with the most search_effort.",
        metavar="N",
        minimum=1,
        maximum=10**6,
    )
    unsolvable: int | None = option(None, "Also so many boards that have no solution.")
    split: str = option(
        "train=0.8,validation=0.1,test=0.1",
        "The splits' shares; or their lengths, as in train=1..18,test=19..39.",
        metavar="NAME=SHARE,...",
    )
    shuffle: bool = option(False, "Put the rows in a seeded random order, not by length.")
    steps: bool = option(False, "Add states and optimal_moves; with --prompts, completion too.")
    effort: bool = option(False, "Add search_effort: the nodes that flow expands.")
    prompts: bool = option(False, "Add prompt: the task, as text for a language model.")
    license: str | None = option(None, "For the card, as in mit or cc-by-4.0.", metavar="ID")
    max_nodes: int = option(10_000_000, "Most nodes for one candidate, or one label.", minimum=1)
    max_candidates: int | None = option(
        None, "Most boards searched to fill the lengths, where there is no exact table."
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        splits = self.splits()
        has_lengths = self.lengths is not None or splits.lengths
        if not self.boards and not (has_lengths and self.per_length is not None):
            raise UsageError(
                "give --lengths and --per-length, as in --lengths 1..39 --per-length 9; "
                "or boards of your own, with --boards"
            )
        if not self.boards and (self.board_column or self.goal_column):
            raise UsageError("--board-column and --goal-column name columns of --boards")
        if self.boards and len(self.goal) > 1:
            raise UsageError("--boards takes one --goal; for several, give each row its own")
        if self.license is not None and not _LICENSE.fullmatch(self.license):
            raise UsageError(
                f"--license must be a name such as mit or cc-by-4.0, not {self.license[:100]!r}"
            )
        if self.hardest_of and self.per_length is None:
            raise UsageError("--hardest-of needs --per-length, which says how many to keep")
        for name, count in self.quotas().items():
            if name and count and not splits.shares.get(name):
                raise UsageError(f"--per-length asks for {name}, but --split gives it no share")
        placed = Lengths.union(splits.lengths.values()).members
        if placed and (unplaced := self.asked_lengths().members - placed):
            raise UsageError(f"--lengths asks for {spans(unplaced)}, which --split gives no split")
        self.identity()

    def puzzles(self) -> list[Puzzle]:
        return list(dict.fromkeys(map(puzzle_of, self.goal or ["classic"])))

    def asked_lengths(self) -> Lengths:
        if self.lengths is None and (by_split := self.splits().lengths):
            return Lengths.union(by_split.values())
        return Lengths.parse("0.." if self.lengths is None else self.lengths)

    def has_effort(self) -> bool:
        return self.effort or bool(self.hardest_of)

    def quotas(self) -> Quotas:
        return parse_quotas(self.per_length)

    def splits(self) -> "Splits":
        return Splits.parse(self.split, self.seed)

    def identity(self) -> dict[str, Any]:
        """What decides the rows, each in one spelling. A lone goal is the manifest's own."""
        names, quotas = [puzzle.name for puzzle in self.puzzles()], self.quotas()
        by_split = {name: quotas[name] for name in in_usual_order(quotas)}
        has_lengths = self.lengths is not None or self.splits().lengths
        return {
            **({"goal": " ".join(names)} if len(names) > 1 else {}),
            "lengths": str(self.asked_lengths()) if has_lengths else None,
            "per_length": quotas.get(ANY_SPLIT) or _quotas_text(by_split) or None,
            "seed": self.seed,
            "split": str(self.splits()),
            "effort": self.has_effort(),
            "prompts": self.prompts,
            "max_nodes": self.max_nodes,
            "max_candidates": self.max_candidates,
            "board_column": self.board_column,
            "goal_column": self.goal_column,
            "max_solutions": self.max_solutions,
            "hardest_of": self.hardest_of,
            "unsolvable": self.unsolvable or None,
            "shuffle": self.shuffle,
            "steps": self.steps,
        }


def parse_quotas(per_length: str | int | None) -> Quotas:
    """Empty if there is no limit."""
    quotas: Quotas = {}
    entries = [] if per_length is None else str(per_length).split(",")
    for entry in entries:
        if parts := _QUOTA.fullmatch(entry):
            quotas[parts[1] or ANY_SPLIT] = int(parts[2])
    is_sound = len(quotas) == len(entries) and (ANY_SPLIT not in quotas or len(quotas) == 1)
    if entries and not (is_sound and any(quotas.values())):
        raise UsageError(
            "--per-length must be a whole number of at least 1, or a number for each split, as in "
            f"train=800,test=100, not {str(per_length)[:100]!r}"
        )
    return quotas
