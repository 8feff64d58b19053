"""The settings of `dataset`, with the spellings of lengths and splits."""

import hashlib
import os
import re
from bisect import bisect_right
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from fractions import Fraction
from itertools import accumulate, groupby
from math import ceil
from typing import Any

from pipeline.errors import UsageError
from pipeline.settings.execution import ExecutionSettings
from pipeline.settings.options import option
from pipeline.settings.search import puzzle_of
from solver.board.puzzle import Puzzle

Quotas = dict[str, int]  # boards at each length, by split

ANY_SPLIT = ""
CANDIDATES_A_BOARD = 20
FEWEST_CANDIDATES = 2_000
LONGEST = 10_000

_RANGE = re.compile(r"\s*([0-9]{1,9})\s*(?:\.\.\s*([0-9]{1,9})\s*)?")
_ENTRY = re.compile(r"\s*([a-z][a-z0-9_]{0,39})\s*=\s*([0-9./]{1,40})\s*")
_USUAL_ORDER = ("train", "validation", "test")
_QUOTA = re.compile(r"\s*(?:([a-z][a-z0-9_]*)\s*=\s*)?([0-9]{1,18})\s*")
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
        None, "The optimal lengths, as in 1..39 or 5,10,15.", metavar="A..B", as_flag=_lengths_text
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
    unsolvable: int | None = option(None, "Also so many boards that have no solution.")
    split: str = option(
        "train=0.8,validation=0.1,test=0.1", "The splits' shares.", metavar="NAME=SHARE,..."
    )
    shuffle: bool = option(False, "Put the rows in a seeded random order, not by length.")
    steps: bool = option(False, "Add states and optimal_moves; with --prompts, completion too.")
    effort: bool = option(False, "Add search_effort: the nodes that flow expands.")
    prompts: bool = option(False, "Add prompt: the task, as text for a language model.")
    license: str | None = option(None, "For the card, as in mit or cc-by-4.0.", metavar="ID")
    max_nodes: int = option(10_000_000, "Most nodes for one candidate, or one label.", minimum=1)
    max_candidates: int | None = option(
        None,
        "Most boards solved to fill the lengths, where there is no exact table.  "
        f"[default: {CANDIDATES_A_BOARD} for each board asked, at least {FEWEST_CANDIDATES}]",
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.boards and (self.lengths is None or self.per_length is None):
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
        shares = self.splits().shares
        for name, count in self.quotas().items():
            if name and count and not shares.get(name):
                raise UsageError(f"--per-length asks for {name}, but --split gives it no share")
        self.identity()

    def puzzles(self) -> list[Puzzle]:
        return list(dict.fromkeys(map(puzzle_of, self.goal or ["classic"])))

    def asked_lengths(self) -> list[int]:
        """Empty if any will do."""
        return [] if self.lengths is None else parse_lengths(self.lengths)

    def quotas(self) -> Quotas:
        return parse_quotas(self.per_length)

    def splits(self) -> "Splits":
        return Splits.parse(self.split, self.seed)

    def boards_a_length(self) -> int:
        """About how many must be drawn at a length to fill every split."""
        shares = self.splits().shares
        asked = ((name, count) for name, count in self.quotas().items() if count)
        return max(
            (ceil(count / shares[name]) if name else count for name, count in asked), default=0
        )

    def candidate_budget(self, boards: int | None = None) -> int:
        """For so many boards, or else for all the lengths."""
        if self.max_candidates is not None:
            return self.max_candidates
        boards = boards or self.boards_a_length() * len(self.asked_lengths())
        return max(CANDIDATES_A_BOARD * boards, FEWEST_CANDIDATES)

    def identity(self) -> dict[str, Any]:
        """What decides the rows, each in one spelling. A lone goal is the manifest's own."""
        names, quotas = [puzzle.name for puzzle in self.puzzles()], self.quotas()
        by_split = {name: quotas[name] for name in in_usual_order(quotas)}
        return {
            **({"goal": " ".join(names)} if len(names) > 1 else {}),
            "lengths": spell_lengths(self.asked_lengths()) or None,
            "per_length": quotas.get(ANY_SPLIT) or _quotas_text(by_split) or None,
            "seed": self.seed,
            "split": str(self.splits()),
            "effort": self.effort,
            "prompts": self.prompts,
            "max_nodes": self.max_nodes,
            "max_candidates": self.candidate_budget(),
            "board_column": self.board_column,
            "goal_column": self.goal_column,
            "max_solutions": self.max_solutions,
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


def parse_lengths(text: str) -> list[int]:
    lengths = set[int]()
    for entry in text.split(","):
        ends = _RANGE.fullmatch(entry)
        if not ends or not int(ends[1]) <= int(ends[2] or ends[1]) <= LONGEST:
            raise UsageError(
                f"--lengths must be A..B with A at most B and B at most {LONGEST:,}, or one "
                f"length, or a list of these such as 5,10,15, not {text[:100]!r}"
            )
        lengths.update(range(int(ends[1]), int(ends[2] or ends[1]) + 1))
    return sorted(lengths)


def _stretches(lengths: list[int]) -> list[tuple[int, int]]:
    runs = [[n for _, n in run] for _, run in groupby(enumerate(lengths), lambda e: e[1] - e[0])]
    return [(run[0], run[-1]) for run in runs]


def spell_lengths(lengths: list[int]) -> str:
    """As manifests hold them, where a lone length is 9..9."""
    return ",".join(
        f"{first}..{last}" if first < last or len(lengths) == 1 else str(first)
        for first, last in _stretches(lengths)
    )


def spans(lengths: list[int]) -> str:
    """As in "1 to 4, 9"."""
    return ", ".join(f"{a} to {b}" if a < b else str(a) for a, b in _stretches(lengths))


def in_usual_order(names: Iterable[str]) -> list[str]:
    return sorted(names, key=lambda name: ((*_USUAL_ORDER, name).index(name), name))


@dataclass(frozen=True)
class Splits:
    """Which split a board is in. The rule is part of the dataset format, and never changes."""

    shares: dict[str, Fraction]
    seed: int

    @staticmethod
    def parse(text: str, seed: int) -> "Splits":
        shares: dict[str, Fraction] = {}
        for entry in text.split(","):
            name, share = _parse_entry(entry)
            if name in shares:
                raise UsageError(f"--split names {name} twice")
            shares[name] = share
        if (total := sum(shares.values())) != 1:
            raise UsageError(f"the shares of --split add up to {float(total):.10g}, not to 1")
        return Splits({name: shares[name] for name in in_usual_order(shares)}, seed)

    def __str__(self) -> str:
        return ",".join(f"{name}={_spelt(share)}" for name, share in self.shares.items())

    def assign(self, canonical_boards: Iterable[str]) -> list[str]:
        names = sorted(self.shares)  # so that the order in which they were given has no effect
        ends = [ceil(share * 2**64) for share in accumulate(self.shares[name] for name in names)]
        digests = (hashlib.sha256(f"{self.seed}:{b}".encode()).digest() for b in canonical_boards)
        return [names[bisect_right(ends, int.from_bytes(digest[:8], "big"))] for digest in digests]


def _parse_entry(entry: str) -> tuple[str, Fraction]:
    try:
        if (parts := _ENTRY.fullmatch(entry)) and parts[1] != "all":
            return parts[1], Fraction(parts[2])
    except (ValueError, ZeroDivisionError):
        pass
    raise UsageError(
        f"--split has {entry[:100]!r} where NAME=SHARE should be, as in test=0.1 or test=1/3; "
        "a name is lower-case letters, digits and _, and not 'all'"
    )


def _spelt(share: Fraction) -> str:
    decimal = f"{float(share):.6f}".rstrip("0").removesuffix(".")
    return decimal if Fraction(decimal) == share else str(share)
