"""The boards of --boards: read once, and then drawn by length like any others."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping
from typing import Any

import numpy as np

from pipeline.commands.dataset.choosing import Choice
from pipeline.inputs.inspection import Inputs
from pipeline.sampling import Drawn, Shortfall
from pipeline.sampling.jobs import RunJob, SearchJob, board_table
from pipeline.settings.dataset import DatasetSettings
from pipeline.store.datasets import GIVEN, UNSOLVABLE
from pipeline.store.goals import grouped
from pipeline.terminal import Notify, counted
from solver.analysis.sampling import lowest_hashes
from solver.board.moves import as_keys
from solver.board.puzzle import Boards, Puzzle
from solver.exact import Table
from solver.results import Status

_SMALLEST_STEP = 16  # boards searched between two looks at what is filled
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


class OwnBoards:
    """In a seeded order. Without a table, only as many are searched as the draws need."""

    def __init__(
        self,
        boards: Boards,
        puzzle: Puzzle,
        table: Table | None,
        settings: DatasetSettings,
        run: RunJob,
        notify: Notify,
    ) -> None:
        self._boards = boards[lowest_hashes(settings.seed, boards, len(boards))]
        self._table, self._run, self._notify = table, run, notify
        self._asked = settings.asked_lengths()
        needs_all = self._asked.is_open or settings.unsolvable
        longest = None if needs_all else max(self._asked.members)
        self._job = SearchJob(puzzle, longest, settings.max_nodes)
        self._waiting = defaultdict[int, Boards](lambda: boards[:0])  # by length
        self._searched = self._over_budget = self._unsolvable = 0

    def draw(self, counts: Mapping[int, int], onwards: int = 0) -> dict[int, Drawn]:
        while self._searched < len(self._boards):
            missing = sum(max(count - len(self._waiting[n]), 0) for n, count in counts.items())
            if not (missing or onwards):
                break
            step = max(_SMALLEST_STEP, 2 * missing, self._searched // 4)
            self._find_lengths(len(self._boards) if onwards or self._table else step)
        longer = [n for n in self._waiting if onwards and n > max(counts)]
        return {
            length: self._take(length, counts.get(length, onwards)) for length in [*counts, *longer]
        }

    def details(self) -> dict[str, Any]:
        searched = 0 if self._table else self._searched
        return {"existing": {}, "candidates": searched, "over_budget": self._over_budget}

    def left_out(self, choice: Choice) -> Counter[str]:
        """Why the boards are missing that the choice does not account for."""
        kept = int(np.sum(choice.rows["length"].to_numpy() == UNSOLVABLE))
        causes = Counter(unproven=self._over_budget, unsolvable=self._unsolvable - kept)
        others = len(self._boards) - len(choice.rows) - choice.left_out.total() - causes.total()
        return causes + Counter(not_asked_for=others)

    def _take(self, length: int, count: int) -> Drawn:
        boards, self._waiting[length] = np.split(self._waiting[length], [count])
        return Drawn(boards, GIVEN, None, Shortfall.ALL_TAKEN if len(boards) < count else None)

    def _find_lengths(self, count: int) -> None:
        boards = self._boards[self._searched :][:count]
        if self._table:
            lengths, is_proven = self._table.lengths(boards), np.ones(len(boards), np.bool_)
        else:
            self._notify(f"Searched {self._searched:,} of {counted(len(self._boards), 'board')}.")
            solved = self._run(self._job, board_table(boards))
            statuses, lengths = np.asarray(solved["status"]), np.asarray(solved["length"])
            is_proven = np.isin(statuses, [Status.SOLVED, Status.UNSOLVABLE])
            self._over_budget += int(np.sum(statuses == Status.NODE_LIMIT))
        self._searched += len(boards)
        boards, lengths = boards[is_proven], lengths[is_proven]
        self._unsolvable += int(np.sum(lengths == UNSOLVABLE))
        for length, rows in grouped(lengths):
            self._waiting[length] = np.vstack([self._waiting[length], boards[rows]])
