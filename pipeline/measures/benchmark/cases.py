"""What a benchmark varies, and the cases that follow from it."""

import itertools
import random
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from pipeline.errors import UsageError
from pipeline.settings.options import ConfigPath, Options, flag, gather, option
from pipeline.settings.search import Settings
from pipeline.store import layout
from pipeline.store.goals import Goals
from pipeline.store.locations import Location
from pipeline.store.manifest import Manifest
from solver.heuristics import EXACT
from solver.settings import DEFAULT_MEMORY, HEURISTIC_NAMES, PRUNING_NAMES, SearchSettings

PRUNED = ("flow", "auto")  # the heuristics that --pruning affects; auto stays only for mixed goals


class Side(NamedTuple):
    """One way to search."""

    heuristic: str
    memory: int
    pruning: str

    @staticmethod
    def of(heuristic: str, memory: int, pruning: str) -> "Side":
        """Without what the heuristic has no use for, which would only run the same search twice."""
        return Side(
            heuristic,
            0 if heuristic == EXACT else memory,
            pruning if heuristic in PRUNED else "none",
        )

    def label(self, among: Sequence["Side"]) -> str:
        """The heuristic, with what is switched off, and the settings in which its sides differ."""
        alike = [side for side in among if side.heuristic == self.heuristic]
        words = [self.heuristic]
        if len({side.memory for side in alike}) > 1 or (
            self.heuristic != EXACT and not self.memory
        ):
            words.append(f"{self.memory:,} MiB")
        if self.heuristic in PRUNED and any(side.pruning != "all" for side in alike):
            words.append(f"pruning {self.pruning}")
        return ", ".join(words)


class BenchCase(NamedTuple):
    """One run of a benchmark."""

    side: Side
    workers: int | None  # None for every CPU
    repeat: int  # from 1

    @property
    def name(self) -> str:
        heuristic, memory, pruning = self.side
        words = (
            heuristic.replace(":", "."),
            "" if heuristic == EXACT else f"m{memory}",
            pruning if heuristic in PRUNED else "",
            f"w{self.workers}" if self.workers else "",
            f"r{self.repeat}",
        )
        return "-".join(filter(None, words))

    def folder(self, benchmark: Location) -> Location:
        return benchmark / layout.CELLS / self.name

    def settings(self, shared: Settings) -> Settings:
        return replace(shared, **self.side._asdict(), workers=self.workers)


@dataclass(frozen=True, kw_only=True)
class BenchSettings(Options):
    """The options of `bench` that differ from those of `solve`."""

    heuristic: tuple[str, ...] = option(
        ("flow",),
        f"{', '.join(HEURISTIC_NAMES)}, or your own as MODULE:FUNCTION; repeat it to compare.",
        metavar="NAME",
    )
    workers: tuple[int, ...] = option(
        (),
        "A worker count; repeat it to compare.  [default: every CPU]",
        minimum=1,
        maximum=100_000,
    )
    memory: tuple[int, ...] = option(
        (DEFAULT_MEMORY,), "Transposition table a worker; repeat it to compare.", metavar="MIB"
    )
    pruning: tuple[str, ...] = option(
        ("all",), "The pruning rules of flow; repeat it to compare.", choices=PRUNING_NAMES
    )
    repeat: int = option(1, "How often each combination is run.", minimum=1, maximum=1000)
    seed: int = option(0, "Decides the order in which the cases run.")

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in "heuristic", "memory", "pruning":
            if not getattr(self, name):
                raise UsageError(f"{flag(name)} needs at least one value")
        for heuristic in self.heuristic:
            Settings(heuristic=heuristic)  # which checks the name, and loads nothing

    def sides(self, goals: Goals) -> list[Side]:
        auto = "auto" if goals.mixed else SearchSettings("auto").heuristic_for(goals.default)
        heuristics = [auto if name == "auto" else name for name in self.heuristic]
        combinations = itertools.product(heuristics, self.memory, self.pruning)
        return list(dict.fromkeys(Side.of(*each) for each in combinations))

    def cases(self, goals: Goals) -> list[BenchCase]:
        """In the order of the summary."""
        counts: list[int | None] = [*sorted(set(self.workers))] or [None]
        repeats = range(1, self.repeat + 1)
        return [BenchCase(*each) for each in itertools.product(self.sides(goals), counts, repeats)]

    def schedule(self, goals: Goals) -> list[BenchCase]:
        """In the order of running: a round for each repeat, shuffled so that drift favours none."""
        cases = self.cases(goals)
        random.Random(self.seed).shuffle(cases)
        return sorted(cases, key=lambda case: case.repeat)


def load_settings(
    config: ConfigPath | None, given: Mapping[str, Any]
) -> tuple[BenchSettings, Settings]:
    """What the cases vary, and what they share."""
    varied, shared = gather(config, given, BenchSettings, Settings)
    return BenchSettings(**varied), Settings(**shared)


def planned_cases(manifest: Manifest) -> list[BenchCase]:
    recorded = {
        name: value for name, value in manifest.settings.items() if name in BenchSettings.declared()
    }
    return BenchSettings(**recorded).cases(Goals.of(manifest))
