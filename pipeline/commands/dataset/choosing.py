"""Which boards a dataset holds."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from pipeline.commands.dataset.settings import DatasetSettings
from pipeline.execution.job import Job, Numbers, Output
from pipeline.execution.runtime import Runtime
from pipeline.store.locations import Location
from pipeline.store.output import OutputFolder
from pipeline.store.parts import read_parts
from pipeline.terminal import counted, notify
from solver.board.moves import as_keys, nearest_layers
from solver.board.puzzle import BLACK, WHITE, Boards, Puzzle
from solver.exact import Table
from solver.results import Status
from solver.sampling import lowest_hashes, numbered_boards, numbers_in, random_boards, random_walks
from solver.searcher import Searcher
from solver.settings import DEFAULT_MEMORY, SearchSettings

# Part of what a seed means, so it never changes.
_WIDEST_LAYER = 100_000


@dataclass
class Choice:
    boards: dict[int, Boards] = field(default_factory=dict)  # by length
    existing: dict[int, int] = field(default_factory=dict)  # for the lengths sampled uniformly
    candidates: int = 0  # solved to fill the other lengths
    over_budget: int = 0  # of them

    def count(self, length: int) -> int:
        return len(self.boards.get(length, ()))


def choose_from_table(table: Table, settings: DatasetSettings) -> Choice:
    choice, is_past_the_end = Choice(), False
    for length in settings.asked_lengths():
        numbers = np.empty(0, np.int64) if is_past_the_end else numbers_in(table.layer(length))
        chosen = lowest_hashes(settings.seed, numbers[:, np.newaxis], settings.wanted)
        choice.boards[length] = numbered_boards(table.puzzle, numbers[chosen])
        choice.existing[length], is_past_the_end = len(numbers), not len(numbers)
    return choice


def choose_near_the_goal(puzzle: Puzzle, settings: DatasetSettings) -> Choice:
    """Without a table, the shortest lengths can still be listed in full."""
    choice, lengths = Choice(), set(settings.asked_lengths())
    stop = max(lengths) + 1
    for length, layer in zip(range(stop), nearest_layers(puzzle, _WIDEST_LAYER), strict=False):
        for listed in [length] if len(layer) else range(length, stop):
            if listed in lengths:
                choice.boards[listed] = layer[lowest_hashes(settings.seed, layer, settings.wanted)]
                choice.existing[listed] = len(layer)
    return choice


# Part of what a seed means, so these never change.
_SMALLEST_ROUND = 500
_CANDIDATES_A_GAP = 2


class CandidateJob(Job):
    """Even candidates are uniform boards; odd ones are walks aimed at each open length in turn."""

    schema = pa.schema(
        {"white": pa.int64(), "black": pa.int64(), "length": pa.int32(), "status": pa.int8()}
    )
    memory = DEFAULT_MEMORY
    max_rows = 20_000

    def __init__(self, puzzle: Puzzle, settings: DatasetSettings, open_lengths: list[int]) -> None:
        self._puzzle, self._seed, self._aims = puzzle, settings.seed, np.array(open_lengths)
        self._search = SearchSettings(
            "flow", timeout=0, max_length=max(open_lengths), max_nodes=settings.max_nodes
        )

    def prepare(self) -> None:
        self._searcher = Searcher(self._puzzle, self._search)
        self._candidates(range(1))

    def work(self, rows: range, first: int, start_until: float) -> Iterator[Output]:
        boards = self._candidates(rows)
        for results in self._searcher.stream(boards, start_until=start_until):
            done, boards = boards[: len(results)], boards[len(results) :]
            columns = [done[:, WHITE], done[:, BLACK], results.length, results.status]
            yield Output(len(done), pa.table(columns, schema=self.schema))

    def _candidates(self, rows: range) -> Boards:
        numbers = np.arange(rows.start, rows.stop)
        aims = self._aims[numbers // 2 % len(self._aims)]
        walks = random_walks(self._puzzle, self._seed, rows.start, aims)
        uniform = random_boards(self._puzzle, self._seed, rows.start, rows.stop)
        return np.where(numbers[:, np.newaxis] % 2, walks, uniform)


def fill_by_search(
    choice: Choice,
    puzzle: Puzzle,
    settings: DatasetSettings,
    folder: OutputFolder,
    staging: Location,
    runtime: Runtime,
) -> None:
    """Each round follows from the ones before it alone, so a resume meets the same rounds."""
    unlisted = [length for length in settings.asked_lengths() if length not in choice.existing]
    while True:
        gaps = {n: gap for n in unlisted if (gap := settings.wanted - choice.count(n))}
        size = max(_SMALLEST_ROUND, _CANDIDATES_A_GAP * sum(gaps.values()), choice.candidates // 2)
        size = min(size, settings.candidate_budget() - choice.candidates)
        if not gaps or not size:
            return
        if runtime.progress:
            missing = counted(sum(gaps.values()), "board")
            notify(f"Solving {counted(size, 'candidate')} for {missing} still wanted.")
        place = staging / f"candidates-{choice.candidates}"
        job = CandidateJob(puzzle, settings, list(gaps))
        runtime.fill(folder, place, job, Numbers(size, choice.candidates))
        _take(choice, pa.concat_tables(read_parts(place)), list(gaps), settings.wanted)


def _take(choice: Choice, solved: pa.Table, lengths: list[int], wanted: int) -> None:
    """Each length keeps the first distinct boards that were found."""
    boards = np.column_stack([solved["white"], solved["black"]])
    found = solved["length"].to_numpy()
    for length in lengths:
        pool = np.vstack([choice.boards.get(length, boards[:0]), boards[found == length]])
        firsts = np.unique(as_keys(pool), return_index=True)[1]
        choice.boards[length] = pool[np.sort(firsts)[:wanted]]
    choice.candidates += len(solved)
    choice.over_budget += int(np.sum(solved["status"].to_numpy() == Status.NODE_LIMIT))
