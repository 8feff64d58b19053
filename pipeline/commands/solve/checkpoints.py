"""Where the longer searches find their rows and put them back: a run's parts, or a frame.

A part is replaced whole under its own name, so results/ always holds each row once.
"""

import json
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Future
from contextlib import suppress
from itertools import chain, groupby
from typing import Any, NamedTuple, Protocol, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from pipeline.commands.solve.summary import part_totals
from pipeline.execution.job import Totals
from pipeline.searching.result_rows import ANSWER_SCHEMA, replaced
from pipeline.store import outages
from pipeline.store.layout import RESULTS
from pipeline.store.locations import Location
from pipeline.store.output import OutputFolder
from pipeline.store.parts import PART_KEY, Part, encode_part, list_parts, read_whole
from pipeline.store.schema import RESULT_SCHEMA
from solver.version import SEARCH_VERSION

_S3_THREADS = 32
_SEARCHES = "searches"  # in a part's footer: each row's `state`
_VERSION = "search_version"  # beside them: to another search, a share is other boards


class SavedRow(NamedTuple):
    row: int
    values: dict[str, Any]  # by column
    state: Any = None  # JSON: how far the search of its current bound has come


class Checkpoints(Protocol):
    def timeouts(self) -> Iterator[SavedRow]:
        """The rows of that status, in order."""

    def save(self, rows: Sequence[SavedRow]) -> Sequence[Future[None]]:
        """Rising rows. The futures of one call must be done before the next."""


class FrameCheckpoints:
    def __init__(self, table: pa.Table) -> None:
        self.table = table

    def timeouts(self) -> Iterator[SavedRow]:
        return _timeouts(self.table, {})

    def save(self, rows: Sequence[SavedRow]) -> Sequence[Future[None]]:
        self.table = _with_answers(self.table, 0, _answers(rows))
        return ()


class EarlierSearches:
    """The searches that were saved by the runs which a retry descends from."""

    def __init__(self, runs: Sequence[Location] = ()) -> None:
        """The latest run comes first."""
        self._runs = [list_parts(run / RESULTS) for run in reversed(runs)]

    def rows(self) -> list[int]:
        with outages.StoreThreads(_S3_THREADS) as threads:
            by_part = threads.map(lambda part: list(_searches(part)), chain(*self._runs))
            return sorted({int(row) for rows in by_part for row in rows})

    def beside(self, part: Part) -> dict[str, Any]:
        """Those of this part's rows, and maybe of their neighbours."""
        found: dict[str, Any] = {}
        for parts in self._runs:
            first = bisect_right(parts, part.first, key=lambda each: each.end)
            for each in parts[first : bisect_left(parts, part.end, key=lambda each: each.first)]:
                found |= _searches(each)
        return found


class PartCheckpoints:
    """Keeps `totals` in step with the parts.

    A row that has no saved search of its own gets that of an `earlier` run.
    """

    def __init__(self, folder: OutputFolder, totals: Totals, earlier: EarlierSearches) -> None:
        self._folder, self._totals = folder, totals
        first = folder.manifest.details.get("final_rows", 0)  # an append leaves the old ones alone
        self._parts = [p for p in list_parts(folder.location / RESULTS) if p.first >= first]
        self._earlier = earlier
        self._changes: list[tuple[Totals, Totals]] = []  # a part's totals, before and after
        self._threads = outages.StoreThreads(_S3_THREADS if folder.location.on_s3 else 1)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type | None, *_: object) -> None:
        self._threads.close(at_once=kind is not None)

    @property
    def totals(self) -> Totals:
        totals = Counter[str](self._totals)
        for before, after in self._changes:
            totals.update(after)
            totals.subtract(before)
        return dict(+totals)

    def timeouts(self) -> Iterator[SavedRow]:
        for at in range(0, len(self._parts), _S3_THREADS):  # a few at a time, to bound the memory
            for rows in self._threads.map(self._read, self._parts[at : at + _S3_THREADS]):
                yield from rows

    def save(self, rows: Sequence[SavedRow]) -> Sequence[Future[None]]:
        self._totals, self._changes = self.totals, []
        by_part = groupby(rows, lambda r: bisect_right(self._parts, r.row, key=lambda p: p.first))
        return [
            self._threads.submit(self._save, self._parts[after - 1], list(its))
            for after, its in by_part
        ]

    def replace(self, rows: pa.Table) -> None:
        """With the answers of these rows, which may be in any order. Saved searches stay."""
        rows = rows.select(["row", *ANSWER_SCHEMA.names]).sort_by("row")
        ends = np.searchsorted(rows["row"], [part.end for part in self._parts]).tolist()
        by_part = zip(self._parts, [0, *ends], ends, strict=False)
        changed = [(part, rows[first:end]) for part, first, end in by_part if first < end]
        for rewriting in [self._threads.submit(self._rewrite, *each, {}) for each in changed]:
            rewriting.result()

    def _read(self, part: Part) -> Iterator[SavedRow]:
        footer = _footer(part)
        if not footer["totals"].get("status:timeout"):
            return iter(())
        states = self._earlier.beside(part) | _searches_in(footer)
        return _timeouts(read_whole(part.location), states)

    def _save(self, part: Part, rows: Sequence[SavedRow]) -> None:
        self._rewrite(part, _answers(rows), {str(each.row): each.state for each in rows})

    def _rewrite(self, part: Part, answers: pa.Table, states: Mapping[str, Any]) -> None:
        before = _footer(part)
        table = _with_answers(read_whole(part.location), part.first, answers)
        states = _searches_in(before) | dict(states)
        totals, searches = part_totals(table), {row: s for row, s in states.items() if s}
        more = {_SEARCHES: searches, _VERSION: SEARCH_VERSION}
        self._folder.write(part.location, encode_part(table, part.first, part.end, totals, more))
        self._changes.append((before["totals"], totals))


def _footer(part: Part) -> dict[str, Any]:
    def read() -> dict[str, Any]:
        with part.location.open() as file:
            return dict(json.loads(pq.read_metadata(file).metadata[PART_KEY]))

    return outages.with_retries(part.location, read)


def _searches_in(footer: Mapping[str, Any]) -> dict[str, Any]:
    return dict(footer.get(_SEARCHES, {})) if footer.get(_VERSION) == SEARCH_VERSION else {}


def _searches(part: Part) -> dict[str, Any]:
    """None for a part of an earlier run that is damaged or gone: they only save time."""
    with suppress(pa.ArrowException, OSError, KeyError, TypeError, ValueError):
        return _searches_in(_footer(part))
    return {}


def _timeouts(table: pa.Table, states: Mapping[str, Any]) -> Iterator[SavedRow]:
    columns = [name for name in RESULT_SCHEMA.names if name in table.column_names]
    batches = table.select(columns).filter(pc.field("status") == "timeout").to_batches(1024)
    return (
        SavedRow(values["row"], values, states.get(str(values["row"])))
        for batch in batches
        for values in batch.to_pylist()
    )


def _answers(rows: Sequence[SavedRow]) -> pa.Table:
    table = pa.Table.from_pylist([each.values for each in rows], ANSWER_SCHEMA)
    return table.append_column("row", pa.array([each.row for each in rows], pa.int64()))


def _with_answers(table: pa.Table, first: int, answers: pa.Table) -> pa.Table:
    return replaced(table, np.asarray(answers["row"]) - first, answers.drop_columns("row"))
