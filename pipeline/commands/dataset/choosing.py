"""Where the boards of one goal come from: a table, layers near the goal, searches, or an input."""

import re
import time
from collections import Counter
from collections.abc import Callable, Collection
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from pipeline.commands.dataset.labels import (
    CandidateJob,
    Labeller,
    ScreeningJob,
    board_table,
)
from pipeline.commands.dataset.sampler import Sampler, Screen
from pipeline.errors import EmptyResult
from pipeline.execution.job import Job
from pipeline.inputs.inspection import Inputs
from pipeline.settings.dataset import DatasetSettings, spans
from pipeline.store.datasets import UNSOLVABLE
from pipeline.terminal import Notify, counted
from pipeline.terminal.progress import LINE_SECONDS
from solver.analysis.counting import Integers
from solver.analysis.sampling import (
    lowest_hashes,
    lowest_members,
    numbered_boards,
    random_boards,
    random_walks,
)
from solver.board.moves import as_keys, have_attacks, nearest_layers
from solver.board.puzzle import Boards, Puzzle
from solver.exact import Table, size_of
from solver.results import Status

RunJob = Callable[[Job, pa.Table], pa.Table]

# Part of what a seed means, so these never change.
_WIDEST_LAYER = 100_000
_SMALLEST_ROUND = 500
_CANDIDATES_PER_MISSING = 2

_SMALLEST_STEP = 16  # candidates searched between two looks at what is filled
_MOST_OFFERED = 1_000_000  # at once
_ENOUGH_TO_JUDGE = 32  # candidates, after which twice the longest of them is out of reach
_MOST_CAUSES = 10  # of invalid rows; the rest are counted together
# What differs between messages of one cause: quoted text, squares and numbers.
_PARTICULARS = re.compile(r"""(?<!\w)(['"]).*?\1|\b[a-z]?[0-9]+\b""")


def read_boards(
    inputs: Inputs, details: dict[str, Any]
) -> tuple[dict[Puzzle, Boards], Counter[str]]:
    """Each goal's distinct boards, and the rows left out. `details` gets why rows are invalid."""
    found = {puzzle: [as_keys(np.empty((0, 2), np.int64))] for puzzle in inputs.goals.puzzles}
    causes, examples = Counter[str](), dict[str, str]()
    first = 0
    for table in inputs.batches():
        decoded = inputs.decode(table)
        for puzzle, at in decoded.groups():
            found[puzzle].append(np.unique(as_keys(decoded.boards[at])))
        messages = decoded.message.drop_null().to_pylist()
        for row, message in zip(np.flatnonzero(~decoded.valid) + first, messages, strict=True):
            kind = _PARTICULARS.sub("", message)
            if kind not in examples and len(examples) < _MOST_CAUSES:
                examples[kind] = f"as in row {row}: {message}"
            causes[examples.get(kind, "for other causes")] += 1
        first += len(table)
    boards = {
        puzzle: np.unique(np.concatenate(keys)).view(np.int64).reshape(-1, 2)
        for puzzle, keys in found.items()
    }
    details["invalid"] = dict(causes.most_common())
    repeated = first - causes.total() - sum(map(len, boards.values()))
    return boards, +Counter(invalid=causes.total(), repeated=repeated)


class Chooser:
    """Offers boards to a sampler. No choice depends on time, so a resume repeats the same jobs."""

    def __init__(
        self,
        puzzle: Puzzle,
        table: Table | None,
        settings: DatasetSettings,
        run: RunJob,
        notify: Notify,
    ) -> None:
        self._puzzle, self._table, self._settings = puzzle, table, settings
        self._run, self._notify = run, notify
        self._sampler = Sampler(puzzle, settings, self._screen())
        self._existing: dict[int, int] = {}  # boards, at the lengths that are sampled uniformly
        self._searched = self._longest = 0  # candidates, and the greatest length proven of one
        self._seen = as_keys(np.empty((0, 2), np.int64))
        self._statuses = Counter[int]()
        self._last_news: object = None
        self._quiet_until = 0.0

    def sample(self) -> tuple[pa.Table, dict[str, Any]]:
        """The chosen boards, and what the manifest records of the choice."""
        if self._table:
            self._list_from_table(self._table)
        else:
            self._list_near_the_goal()
        if short := spans([n for n in self._existing if self._sampler.missing(n)]):
            self._notify(f"Fewer boards exist than were asked at length {short}; all are taken.")
        self._search_for_lengths()
        chosen = self._sampler.chosen()
        if not np.any(chosen["length"].to_numpy() != UNSOLVABLE):
            raise EmptyResult(self._why_none())
        details = self._details(Counter()) | {"out_of_reach": self._out_of_reach()}
        if not self._table and (wanted := self._settings.unsolvable):
            self._search_for_unsolvable(self._settings.candidate_budget(wanted))
            chosen = self._sampler.chosen()
        return chosen, details

    def select(self, boards: Boards) -> tuple[pa.Table, dict[str, Any]]:
        """As `sample`, from the distinct boards of an input."""
        settings, sampler = self._settings, self._sampler
        boards = boards[lowest_hashes(settings.seed, boards, len(boards))]
        if self._table:
            lengths = self._table.lengths(boards).astype(np.int64)
            self._statuses[Status.UNSOLVABLE] = int(np.sum(lengths == UNSOLVABLE))
            sampler.offer(boards, lengths)
        else:
            asked = settings.asked_lengths()
            max_length = max(asked) if asked and not settings.unsolvable else None
            missing = sum(map(sampler.missing, asked)) if asked else len(boards)
            while self._searched < len(boards) and not sampler.is_full():
                self._report(f"Searched {self._searched:,} of {counted(len(boards), 'board')}.")
                self._search(boards[self._searched :][: self._step(missing)], max_length, None)
        chosen = sampler.chosen()
        kept = int(np.sum(chosen["length"].to_numpy() == UNSOLVABLE))
        details = self._details(Counter(unsolvable=self._statuses[Status.UNSOLVABLE] - kept))
        if others := len(boards) - len(chosen) - sum(details["left_out"].values()):
            details["left_out"]["not_asked_for"] = others
        return chosen, details

    def _details(self, left_out: Counter[str]) -> dict[str, Any]:
        over_budget = self._statuses[Status.NODE_LIMIT]
        return {
            "existing": {str(length): count for length, count in self._existing.items()},
            "candidates": self._searched,
            "over_budget": over_budget,
            "left_out": dict(left_out + self._sampler.left_out() + Counter(unproven=over_budget)),
        }

    def _screen(self) -> Screen | None:
        puzzle, settings = self._puzzle, self._settings
        if self._table:
            return (
                Labeller(puzzle, self._table, settings).screen if settings.max_solutions else None
            )

        def by_search(boards: Boards, lengths: Integers) -> NDArray[np.int8]:
            rows = board_table(boards, length=lengths, goal=np.zeros_like(lengths))
            return np.asarray(self._run(ScreeningJob(puzzle, settings), rows)[0])

        return by_search if settings.max_solutions or settings.steps else None

    def _list_from_table(self, table: Table) -> None:
        puzzle, seed = self._puzzle, self._settings.seed

        def lowest(bitset: Integers, count: int) -> Boards:
            return numbered_boards(puzzle, lowest_members(seed, bitset, count))

        def offer(length: int, layer: Integers) -> int:
            return self._offer_all(length, partial(lowest, layer), size_of(layer))

        for length in self._settings.asked_lengths():
            is_possible = length < 2 ** (len(table.planes) - 1)
            self._existing[length] = offer(length, table.layer(length)) if is_possible else 0
        if self._settings.unsolvable:
            offer(UNSOLVABLE, table.unsolvable())
            if missing := self._sampler.missing(UNSOLVABLE):
                found = self._settings.unsolvable - missing
                some = f"only {counted(found, 'unsolvable board')}"
                self._notify(f"The goal has {some if found else 'no unsolvable board'}.")

    def _list_near_the_goal(self) -> None:
        """Without a table, the shortest lengths can still be listed in full."""

        def lowest(layer: Boards, count: int) -> Boards:
            return layer[lowest_hashes(self._settings.seed, layer, count)]

        asked = set(self._settings.asked_lengths())
        stop, layers = max(asked) + 1, nearest_layers(self._puzzle, _WIDEST_LAYER)
        for length, layer in zip(range(stop), layers, strict=False):
            for listed in sorted(
                asked.intersection([length] if len(layer) else range(length, stop))
            ):
                self._existing[listed] = self._offer_all(listed, partial(lowest, layer), len(layer))

    def _offer_all(self, length: int, lowest: Callable[[int], Boards], size: int) -> int:
        """Offers `size` boards in the order of their hashes, until enough are kept."""
        start, end = 0, max(self._sampler.missing(length), self._settings.boards_a_length())
        while start < size and self._sampler.missing(length):
            boards = lowest(end)[start:]
            if self._puzzle.rules.no_attack:  # a table numbers the forbidden placements too
                boards = boards[~have_attacks(self._puzzle, boards)]
            self._sampler.offer(boards, np.full(len(boards), length))
            start, end = end, end + min(3 * end, _MOST_OFFERED)
        return size

    def _open_lengths(self) -> dict[int, int]:
        """How many boards are missing at each length that could not be listed."""
        unlisted = (n for n in self._settings.asked_lengths() if n not in self._existing)
        return {length: gap for length in unlisted if (gap := self._sampler.missing(length))}

    def _search_for_lengths(self) -> None:
        """Searches candidates in rounds, each aimed at the lengths that are open when it starts.

        A round is searched in steps, so that the search can stop as soon as all is filled.
        """
        budget, round_end, aims = self._settings.candidate_budget(), 0, list[int]()
        while gaps := self._open_lengths():
            self._report(self._progress(gaps, budget), news=(list(gaps), self._out_of_reach()))
            if self._searched == budget or self._out_of_reach() == list(gaps):
                return
            missing = sum(gaps.values())
            if self._searched == round_end:
                size = max(_SMALLEST_ROUND, _CANDIDATES_PER_MISSING * missing, round_end // 2)
                round_end, aims = min(round_end + size, budget), list(gaps)
            end = min(self._searched + self._step(missing), round_end)
            self._search(self._candidates(range(self._searched, end), aims), max(aims), gaps)

    def _out_of_reach(self) -> list[int]:
        """Random boards lie close together in length, so a few show what none will reach."""
        if self._searched < _ENOUGH_TO_JUDGE:
            return []
        return [length for length in self._open_lengths() if length > 2 * self._longest]

    def _report(self, progress: str, news: object = None) -> None:
        """At once if there is news, and otherwise now and then."""
        if news != self._last_news or time.monotonic() > self._quiet_until:
            self._notify(progress)
            self._last_news, self._quiet_until = news, time.monotonic() + LINE_SECONDS

    def _progress(self, gaps: dict[int, int], budget: int) -> str:
        filled = spans([n for n in self._settings.asked_lengths() if not self._sampler.missing(n)])
        beyond = spans(self._out_of_reach())
        sentences = [
            f"Searched {self._searched:,} of at most {counted(budget, 'candidate')}.",
            f"Filled: length {filled}." if filled else "",
            f"Missing: {counted(sum(gaps.values()), 'board')} at length {spans(list(gaps))}.",
            f"The longest so far has {self._longest} moves."
            if 0 < self._longest < max(gaps)
            else "",
            f"Length {beyond} is out of reach." if beyond else "",
        ]
        return " ".join(filter(None, sentences))

    def _candidates(self, numbers: range, aims: list[int]) -> Boards:
        """Even ones are uniform boards; odd ones are walks aimed at each open length in turn."""
        puzzle, seed, each = self._puzzle, self._settings.seed, np.array(numbers)
        walks = random_walks(puzzle, seed, numbers.start, np.array(aims)[each // 2 % len(aims)])
        uniform = random_boards(puzzle, seed, numbers.start, numbers.stop)
        return np.where(each[:, np.newaxis] % 2, walks, uniform)

    def _search_for_unsolvable(self, budget: int) -> None:
        """Uniform boards get only the quick proofs that come before a search."""
        self._searched, self._seen = 0, self._seen[:0]
        while (gap := self._sampler.missing(UNSOLVABLE)) and (first := self._searched) < budget:
            end = min(first + max(self._step(gap), _SMALLEST_ROUND), budget)
            boards = random_boards(self._puzzle, self._settings.seed, first, end)
            self._search(boards, 0, [UNSOLVABLE])

    def _step(self, missing: int) -> int:
        return max(_SMALLEST_STEP, _CANDIDATES_PER_MISSING * missing, self._searched // 4)

    def _search(self, boards: Boards, max_length: int | None, only: Collection[int] | None) -> None:
        """Offers the boards that are new, and whose length, or the lack of one, is proven."""
        self._searched += len(boards)
        keys, firsts = np.unique(as_keys(boards), return_index=True)
        boards = boards[np.sort(firsts[~np.isin(keys, self._seen)])]
        self._seen = np.union1d(self._seen, keys)
        if not len(boards):
            return
        job = CandidateJob(self._puzzle, max_length, self._settings.max_nodes)
        solved = self._run(job, board_table(boards))
        statuses, lengths, bounds = (np.asarray(column, np.int64) for column in solved.columns)
        self._statuses.update(statuses.tolist())
        self._longest = max(self._longest, int(bounds.max()))
        is_offered = np.isin(statuses, [Status.SOLVED, Status.UNSOLVABLE])
        if only is not None:
            is_offered &= np.isin(lengths, list(only))
        self._sampler.offer(boards[is_offered], lengths[is_offered])

    def _why_none(self) -> str:
        settings = self._settings
        asked = f"a length of {settings.lengths} for the goal {self._puzzle.name}"
        if settings.max_solutions:
            asked += f", with at most {counted(settings.max_solutions, 'optimal solution')}"
        if gaps := self._open_lengths():
            remedy = "raise --max-candidates or --max-nodes, or ask for other lengths"
            if self._out_of_reach() == list(gaps):
                remedy = f"the longest had {self._longest} moves, so ask for shorter lengths"
            return f"none of {self._searched:,} candidates was proven to have {asked}; {remedy}"
        if self._sampler.left_out()["unproven"]:
            return f"no board with {asked} could be labelled; raise --max-nodes"
        return f"no board has {asked}; `knightshift census` lists the lengths"
