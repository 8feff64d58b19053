"""The boards of one goal: drawn, screened and checked for leaks until the choice stands."""

import sys
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from math import ceil
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from pipeline.commands.dataset.labels import ColumnJob, Labeller, Screening
from pipeline.commands.dataset.leaks import TrainingSolutions
from pipeline.commands.dataset.quotas import CANDIDATE, Candidates, Selection
from pipeline.commands.dataset.sources import Source
from pipeline.inputs.arrays import one_array, row_strings
from pipeline.measures.datasets import Cause, Shortage
from pipeline.sampling import Shortfall
from pipeline.sampling.jobs import RunJob, board_table
from pipeline.settings.dataset import ANY_SPLIT, DatasetSettings, Quotas
from pipeline.settings.lengths import LONGEST
from pipeline.store.datasets import SAMPLINGS, TRAIN, UNSOLVABLE
from pipeline.store.goals import Positions, grouped
from solver.analysis.counting import Mask
from solver.board.moves import as_keys
from solver.board.notation import format_boards
from solver.board.puzzle import Puzzle
from solver.board.symmetry import canonical
from solver.exact import Table

_ROWS_AT_ONCE = 20_000  # that are held as text
_MOST_REDRAWN = 1_000_000  # in one round


class Choice(NamedTuple):
    rows: pa.Table  # boards by length, with `split` and `sampling`, and `moves` where known
    shortages: list[Shortage]
    left_out: Counter[str]
    moved_to_train: int


class _Length(NamedTuple):
    rows: Positions  # of its candidates
    selection: Selection


class Chooser:
    """No choice depends on time, so a resume repeats the same jobs."""

    def __init__(
        self,
        source: Source,
        puzzle: Puzzle,
        table: Table | None,
        settings: DatasetSettings,
        run: RunJob,
    ) -> None:
        self._source, self._puzzle, self._table = source, puzzle, table
        self._settings, self._run = settings, run
        self._splits, self._asked = settings.splits(), settings.asked_lengths()
        self._names = list(self._splits.shares)
        self._train = self._names.index(TRAIN) if TRAIN in self._names else -1
        self._needs_screen = bool(settings.max_solutions or (settings.steps and not table))
        self._candidates = np.empty(0, CANDIDATE)  # in the order in which they were drawn
        self._ended: dict[int, Shortfall | None] = {}  # why each length has no more to draw
        self._rejected = Counter[int]()  # by length
        self._left_out = Counter[str]()
        self._moves: dict[bytes, str] = {}  # that took a search
        self._solutions = TrainingSolutions(puzzle, self._shortest_held_out())

    def choose(self) -> Choice:
        counts = {length: self._first_draw(length) for length in [UNSOLVABLE, *self._asked.named()]}
        self._draw(counts, self._first_draw(LONGEST) if self._asked.is_open else 0)
        while True:
            lengths = self._select()
            if len(rows := _joined(own[each.to_screen] for own, each in lengths.values())):
                self._screen(rows)
            elif counts := dict(self._further_draws(lengths)):
                self._draw(counts)
            elif not self._follow_training_solutions(kept := self._kept(lengths)):
                return self._choice(lengths, kept)

    def _quotas(self, length: int, times: int = 1) -> Quotas:
        if length == UNSOLVABLE:
            return {ANY_SPLIT: count} if (count := self._settings.unsolvable) else {}
        quotas = self._settings.quotas() or {ANY_SPLIT: sys.maxsize}
        possible = [ANY_SPLIT, *self._splits.shares_at(length)]
        return {n: min(quotas[n] * times, sys.maxsize) for n in possible if quotas.get(n)}

    def _pool(self, length: int) -> Quotas:
        """The boards among which the hardest are kept."""
        return self._quotas(length, self._settings.hardest_of or 1)

    def _first_draw(self, length: int) -> int:
        shares, pool = self._splits.shares_at(length), self._pool(length)
        likely = (ceil(count / shares.get(name, 1)) for name, count in pool.items())
        return min(max(likely, default=0), sys.maxsize)

    def _shortest_held_out(self) -> int:
        for length in sorted(self._asked.members):
            quotas = self._quotas(length)
            if set(self._splits.shares_at(length) if ANY_SPLIT in quotas else quotas) - {TRAIN}:
                return length
        return LONGEST

    def _draw(self, counts: Mapping[int, int], onwards: int = 0) -> None:
        pieces = [self._candidates[:0]]
        for length, drawn in self._source.draw(counts, onwards).items():
            self._ended[length] = drawn.shortfall
            pieces.append(piece := np.zeros(len(drawn.boards), CANDIDATE))
            piece["board"], piece["length"], piece["effort"] = drawn.boards, length, -1
            piece["sampling"] = SAMPLINGS.index(drawn.sampling)
            piece["is_screened"] = length == UNSOLVABLE or not self._needs_screen
        new = np.concatenate(pieces)
        for batch in _batches(new):
            texts = format_boards(self._puzzle, np.ascontiguousarray(batch["board"]))
            least = row_strings(canonical(self._puzzle, texts)).to_pylist()
            names = self._splits.assign(least, batch["length"].tolist())
            batch["split"] = list(map(self._names.index, names))
        self._mark_leaks(new)
        self._candidates = np.concatenate([self._candidates, new])

    def _select(self) -> dict[int, _Length]:
        """By length, with the unsolvable last."""
        groups, lengths = dict(grouped(self._candidates["length"])), {}
        for length in sorted(self._ended, key=lambda length: (length == UNSOLVABLE, length)):
            own = self._candidates[rows := groups.get(length, np.empty(0, np.intp))]
            shares = self._splits.shares_at(length)
            selection = Selection(
                own,
                {name: own["split"] == self._names.index(name) for name in shares},
                shares,
                self._pool(length),
                rejected=self._rejected[length],
                is_leaked=own["is_leaked"] & (not self._settings.boards),  # which move instead
                is_last_draw=bool(self._ended[length]),
            )
            lengths[length] = _Length(rows, selection)
        return lengths

    def _further_draws(self, lengths: Mapping[int, _Length]) -> Iterator[tuple[int, int]]:
        room = _MOST_REDRAWN
        for length, (_, selection) in lengths.items():
            if not self._ended[length] and (count := min(selection.to_draw, room)):
                yield length, count
                room -= count

    def _screen(self, rows: Positions) -> None:
        screenings = np.asarray(self._column("screening", self._candidates[rows]))
        self._candidates["is_screened"][rows] = True
        failed = screenings != Screening.KEPT
        self._rejected.update(self._candidates["length"][rows[failed]].tolist())
        self._left_out.update(Screening(each).name.lower() for each in screenings[failed].tolist())
        self._candidates = np.delete(self._candidates, rows[failed])

    def _kept(self, lengths: Mapping[int, _Length]) -> Positions:
        pools = {length: rows[selection.taken] for length, (rows, selection) in lengths.items()}
        if not self._settings.hardest_of:
            return _joined(pools.values())
        candidates, unsolvable = self._candidates, pools.pop(UNSOLVABLE, _joined([]))
        rows = _joined(pools.values())
        if len(rows := rows[candidates["effort"][rows] < 0]):
            efforts = self._column("search_effort", candidates[rows])
            candidates["effort"][rows] = efforts.fill_null(sys.maxsize)  # over --max-nodes
        kept = []
        for length, pool in pools.items():
            for name, count in self._quotas(length).items():
                own = pool[candidates["split"][pool] == self._names.index(name)] if name else pool
                kept.append(
                    np.sort(own[np.argsort(-candidates["effort"][own], stable=True)[:count]])
                )
        return _joined([*kept, unsolvable])

    def _follow_training_solutions(self, kept: Positions) -> bool:
        """Whether there were new ones, which may have changed the choice."""
        own = self._candidates[kept]
        is_new = (own["split"] == self._train) | own["is_leaked"]
        is_new &= ~own["is_followed"] & self._solutions.could_leak(own["length"])
        for batch in _batches(own[is_new]):
            boards, moves = np.ascontiguousarray(batch["board"]), self._column("moves", batch)
            self._solutions.add(boards, batch["length"].astype(np.int64), moves)
            if not self._table:
                self._moves.update(zip(as_keys(boards).tolist(), moves.to_pylist(), strict=True))
        if is_new.any():
            self._candidates["is_followed"][kept[is_new]] = True
            self._mark_leaks(self._candidates)
        return bool(is_new.any())

    def _mark_leaks(self, candidates: Candidates) -> None:
        rows = np.flatnonzero((candidates["split"] != self._train) & ~candidates["is_leaked"])
        candidates["is_leaked"][rows] = self._solutions.pass_through(candidates["board"][rows])

    @cached_property
    def _labeller(self) -> Labeller:
        return Labeller(self._puzzle, self._table, self._settings)

    def _column(self, name: str, candidates: Candidates) -> pa.Array:
        """What a table answers is not worth a job."""
        if self._table and name != "search_effort":
            column = getattr(self._labeller, name)
            return pa.concat_arrays(
                column(np.ascontiguousarray(each["board"]), each["length"].astype(np.int64))
                for each in _batches(candidates)
            )
        lengths = candidates["length"].astype(np.int64)
        rows = board_table(candidates["board"], length=lengths, goal=np.zeros_like(lengths))
        job = ColumnJob(name, self._puzzle, self._table, self._settings)
        return one_array(self._run(job, rows)[name])

    def _choice(self, lengths: Mapping[int, _Length], kept: Positions) -> Choice:
        own = self._candidates[kept]
        splits = np.where(own["is_leaked"], self._train, own["split"])
        moves = map(self._moves.get, as_keys(own["board"]).tolist()) if self._moves else None
        rows = board_table(
            own["board"],
            length=own["length"].astype(np.int64),
            split=pa.array(self._names).take(splits),
            sampling=pa.array(SAMPLINGS).take(own["sampling"]),
            on_training_solution=pa.array(own["is_leaked"], mask=splits == self._train),
            moves=pa.array(moves, pa.string()) if moves else pa.nulls(len(own), pa.string()),
        )
        short = defaultdict[tuple[Cause, str], list[int]](list)
        for length, (_, selection) in lengths.items():
            if length != UNSOLVABLE and self._settings.quotas():
                for cause in self._why_short(length, selection):
                    short[cause].append(length)
        leaked = sum(selection.passed_over.total() for _, selection in lengths.values())
        return Choice(
            rows,
            [Shortage(cause, split, at) for (cause, split), at in short.items()],
            self._left_out + Counter(leaked=leaked),
            int(own["is_leaked"].sum()),
        )

    def _why_short(self, length: int, selection: Selection) -> Iterator[tuple[Cause, str]]:
        """Each cause, with the split that it concerns."""
        quotas, ended, taken = self._quotas(length), self._ended[length], selection.taken
        is_by_split = ANY_SPLIT not in quotas
        sizes = quotas if is_by_split else selection.sizes
        short = [name for name, size in sizes.items() if selection.held[name] < size]
        is_short = bool(short) if is_by_split else taken.sum() < quotas[ANY_SPLIT]
        if is_short and ended and ended != Shortfall.ALL_TAKEN:
            is_far = ended == Shortfall.NO_MORE_FOUND and not len(taken) + self._rejected[length]
            yield Cause.OUT_OF_REACH if is_far else Cause(ended), ANY_SPLIT
        elif len(taken) < sum(quotas.values()) and not self._is_past_the_end(length, taken):
            fewer = Cause.FEWER_GIVEN if self._settings.boards else Cause.FEWER_EXIST
            yield Cause.FEWER_QUALIFY if self._rejected[length] else fewer, ANY_SPLIT
        for name in short:
            if selection.passed_over[name]:
                yield Cause.LEAKS, name
            elif is_by_split and ended == Shortfall.ALL_TAKEN and not taken.all():
                yield Cause.OTHER_SPLITS, name

    def _is_past_the_end(self, length: int, taken: Mask) -> bool:
        """A range with no end asks only for the lengths that there are."""
        is_in_open_range = self._asked.is_open and length >= self._asked.named()[-1]
        return is_in_open_range and not len(taken) and not self._rejected[length]


def _joined(positions: Iterable[Positions]) -> Positions:
    return np.concatenate([np.empty(0, np.intp), *positions])


def _batches(candidates: Candidates) -> Iterator[Candidates]:
    return (candidates[at : at + _ROWS_AT_ONCE] for at in range(0, len(candidates), _ROWS_AT_ONCE))
