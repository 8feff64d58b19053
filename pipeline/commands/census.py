"""`census`: how many boards there are at each optimal length."""

import math
import time
from dataclasses import asdict, dataclass
from typing import Any

import pyarrow as pa

from pipeline.execution.job import FrameSource, Job
from pipeline.execution.runtime import Runtime
from pipeline.execution.tables import exact_table
from pipeline.sampling.counts import Estimator
from pipeline.settings.execution import ExecutionSettings
from pipeline.settings.options import ConfigPath, option
from pipeline.settings.search import puzzle_of, require_knights
from pipeline.terminal import counted, facts_table, notify
from pipeline.terminal.tables import text_table
from solver.analysis.sampling import board_count, numbered_boards, numbers_in, solvable_count
from solver.board.puzzle import Puzzle
from solver.exact import TableTooLarge, check_table_fits

_BAR_WIDTH = 40
_NODES_WITHOUT_A_LIMIT = 150_000_000
_MOST_OF_ALL = 0.8  # of the solvable boards, which the lengths must hold for a mean to be given


@dataclass(frozen=True, kw_only=True)
class CensusSettings(ExecutionSettings):
    goal: str = option("classic", "The puzzle: a goal's name, or any board.", metavar="GOAL")
    hardest: int = option(10, "How many of the boards at the greatest length to list.")
    estimate: bool = option(False, "Estimate by sampling, even where an exact table fits.")
    seed: int = option(0, "Without --time-limit, the same seed gives the same estimate.")
    time_limit: float | None = option(
        None,
        "Time for an estimate.  [default: a fixed amount of work, some minutes on two cores]",
        metavar="SECONDS",
        maximum=10**9,
    )


@dataclass(frozen=True)
class Census:
    """What `census` returns. `--json` prints the same names. None is what an estimate missed."""

    goal: str
    boards: int
    solvable: int | None
    unreachable: int | None
    lengths: dict[int, int]
    mean_length: float | None
    longest: int
    hardest: list[str]
    estimated: bool
    intervals: dict[int, dict[str, int]]

    def as_dict(self) -> dict[str, Any]:
        return asdict(self)

    def __str__(self) -> str:
        is_exact = sum(each["low"] for each in self.intervals.values()) == self.solvable
        is_exact &= all(each["low"] == each["high"] for each in self.intervals.values())
        most, rows = max(self.lengths.values()), []
        for length, count in self.lengths.items():
            ends = [] if is_exact else [f"{end:,}" for end in self.intervals[length].values()]
            rows.append([str(length), f"{count:,}", *ends, "#" * round(_BAR_WIDTH * count / most)])
        headings = ["Length", "Boards", *([] if is_exact else ["95% low", "95% high"]), ""]
        facts = facts_table(self._facts(is_exact).items(), 13)
        hardest = (f"  {board}" for board in self.hardest)
        return "\n".join([text_table(headings, rows, left=[""]), "", facts, *hardest])

    def _facts(self, is_exact: bool) -> dict[str, str]:
        # Only a sum of estimates equals the lengths' total; a count from the squares is exact.
        about = "about " if not is_exact and self.solvable == sum(self.lengths.values()) else ""
        facts = {"Boards": f"{self.boards:,} ({self.goal})"}
        if self.solvable is not None:
            mean = "" if self.mean_length is None else f"{self.mean_length:.2f} moves on average"
            mean = mean and f", in {'' if is_exact else 'about '}{mean}"
            facts["Solvable"] = f"{about}{self.solvable:,}{mean}"
            facts["Unreachable"] = f"{about}{self.unreachable:,}"
        if self.mean_length is None:
            facts["Unfinished"] = "most boards may be longer than these; raise --time-limit"
        if is_exact:
            facts["Hardest"] = f"{self.lengths[self.longest]:,} at {self.longest} moves"
        else:
            facts["Hardest"] = (
                f"at least {counted(self.longest, 'move')}: a lower bound, from the longest found"
            )
        return facts


def census(
    goal: str | None = None,
    *,
    config: ConfigPath | None = None,
    progress: bool = False,
    **options: Any,
) -> Census:
    """Count the boards at each optimal length: exactly where a table fits, or else by sampling."""
    began, settings = time.monotonic(), CensusSettings.load(config, goal=goal, **options)
    puzzle = puzzle_of(settings.goal)
    if settings.estimate:
        require_knights([puzzle], "--estimate")
    if not settings.estimate and (puzzle.has_rules or _has_room_for_table(puzzle)):
        return _counted(puzzle, settings)
    if progress and not settings.estimate:
        notify(f"No exact table of {puzzle.name} fits in memory, so its counts are estimated.")
    deadline = began + (settings.time_limit or math.inf)
    with Runtime(settings, progress=progress, deadline=deadline) as runtime:
        runtime.check_usable(0)

        def run(job: Job, rows: pa.Table) -> pa.Table:
            return runtime.collect(job, FrameSource(rows))

        def spent(nodes: int) -> float:
            if settings.time_limit:
                return (time.monotonic() - began) / settings.time_limit
            return nodes / _NODES_WITHOUT_A_LIMIT

        estimator = Estimator(puzzle, settings.seed, run, spent)
        estimator.run()
    return summarise(estimator, settings.hardest)


def _has_room_for_table(puzzle: Puzzle) -> bool:
    try:
        check_table_fits(puzzle)
    except TableTooLarge:
        return False
    return True


def _counted(puzzle: Puzzle, settings: CensusSettings) -> Census:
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
        mean_length=_mean(lengths),
        longest=longest,
        hardest=[puzzle.format(*board) for board in hardest.tolist()],
        estimated=False,
        intervals={length: {"low": count, "high": count} for length, count in lengths.items()},
    )


def summarise(estimator: Estimator, hardest: int) -> Census:
    puzzle, counts = estimator.oracle.puzzle, estimator.counts()
    solvable = solvable_count(puzzle)
    most, lengths, intervals = solvable or puzzle.state_count, {}, {}
    for length, count in counts.items():
        met = max(len(estimator.boards(length)), 1)
        low, lengths[length], high = (
            min(max(each, met), most)
            for each in (math.floor(count.low), round(count.boards), math.ceil(count.high))
        )
        intervals[length] = {"low": low, "high": max(high, lengths[length])}
    total = sum(lengths.values())
    if solvable is None and estimator.has_reached_the_end:
        solvable = min(total, most)
    longest = max(lengths)
    return Census(
        goal=puzzle.name,
        boards=puzzle.state_count,
        solvable=solvable,
        unreachable=None if solvable is None else puzzle.state_count - solvable,
        lengths=lengths,
        mean_length=_mean(lengths) if solvable and total >= _MOST_OF_ALL * solvable else None,
        longest=longest,
        hardest=[puzzle.format(*board) for board in estimator.boards(longest)[:hardest].tolist()],
        estimated=True,
        intervals=intervals,
    )


def _mean(lengths: dict[int, int]) -> float:
    return sum(length * count for length, count in lengths.items()) / sum(lengths.values())
