"""From labelled parts to data/: files by split, and the figures that the card quotes."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain, groupby, islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from numpy.typing import NDArray

from pipeline.answers.steps import boards_of, states_along
from pipeline.commands.dataset.labels import boards_in
from pipeline.settings.dataset import in_usual_order
from pipeline.store.datasets import TRAIN, UNSOLVABLE, data_files, rows_at_once
from pipeline.store.goals import Goals
from pipeline.store.locations import Location
from pipeline.store.parts import read_parts
from pipeline.store.reader import Damaged, read_folder, read_rows
from solver.board.moves import as_keys
from solver.board.notation import format_boards
from solver.board.puzzle import Boards, Puzzle
from solver.board.symmetry import symmetries

Mask = NDArray[np.bool_]

_ROW_GROUPS_A_FILE = 10
_WITHIN_A_BUDGET = ("optimal_solutions", "optimal_first_moves", "search_effort")
_FEW_VALUES = ["length", "tier", "split", "goal", "optimal_moves.list.element.list.element"]


def publish(
    goals: Goals, chosen: pa.Table, schema: pa.Schema, labelled: Location, data: Location
) -> dict[str, Any]:
    """Returns the manifest's totals. `labelled` has the rows of `chosen`, a split after another."""
    rows = _survey(goals, chosen, schema, labelled)
    data.remove_tree()
    tables = _finished_rows(labelled, rows["with_mirrors"], schema)
    for split, own in groupby(tables, lambda table: table["split"][0].as_py()):
        row_groups = _of_equal_size(own, rows_at_once(schema))
        for number, first in enumerate(row_groups):
            file = _encoded(chain([first], islice(row_groups, _ROW_GROUPS_A_FILE - 1)), schema)
            (data / f"{split}-{number:05}.parquet").write_bytes(file)
    by_goal = {
        puzzle.goal: _totals(rows.filter(pc.field("goal") == number))
        for number, puzzle in enumerate(goals.puzzles)
    }
    return _totals(rows) | ({"by_goal": by_goal} if goals.mixed else {})


def is_whole(dataset: Location, rows: int | None) -> bool:
    batches = (batch for file in data_files(dataset) for batch in read_rows(file, pa.schema([])))
    try:
        return sum(map(len, batches)) == rows
    except Damaged:
        return False


class _HeldOut:
    """One goal's boards outside train, and which of them the solutions in train pass through."""

    def __init__(self, puzzle: Puzzle, boards: Boards) -> None:
        self._puzzle, texts = puzzle, format_boards(puzzle, boards)
        images = np.vstack([boards_of(puzzle, each.image(texts)) for each in symmetries(puzzle)])
        self._keys, places = np.unique(as_keys(images), return_inverse=True)
        self._places = places.reshape(len(symmetries(puzzle)), len(boards))
        self._is_met = np.zeros(len(self._keys), np.bool_)

    def meet(self, training: pa.RecordBatch) -> None:
        if len(self._keys):
            lengths = np.asarray(training["length"], np.int64)
            states = states_along(self._puzzle, training["board"], training["moves"], lengths)
            passed = as_keys(boards_of(self._puzzle, states))
            at = np.searchsorted(self._keys, passed).clip(max=len(self._keys) - 1)
            self._is_met[at[self._keys[at] == passed]] = True

    def met(self) -> tuple[Mask, Mask]:
        """Which boards were met themselves, and which were if mirror images count."""
        images = self._is_met[self._places]
        return images[0], np.logical_or.reduce(images)


def _survey(goals: Goals, chosen: pa.Table, schema: pa.Schema, labelled: Location) -> pa.Table:
    """The few facts about each row that the totals need."""
    is_train, numbers = np.asarray(pc.equal(chosen["split"], TRAIN)), chosen["goal"].to_numpy()
    places = {
        puzzle: np.flatnonzero(~is_train & (numbers == number))
        for number, puzzle in enumerate(goals.puzzles)
    }
    held_out = {goal: _HeldOut(goal, boards_in(chosen.take(at))) for goal, at in places.items()}
    nulls: dict[str, list[pa.Array]] = {n: [] for n in _WITHIN_A_BUDGET if n in schema.names}
    columns = ["board", "moves", "length", "split", "goal", *nulls]
    for batch in read_folder(labelled, schema, columns):
        for name, masks in nulls.items():
            masks.append(pc.and_(batch[name].is_null(), batch["length"].is_valid()))
        training = batch.filter((pc.field("split") == TRAIN) & pc.field("length").is_valid())
        for puzzle, at in goals.by_puzzle(training):
            held_out[puzzle].meet(training.take(at))
    met = np.zeros((2, len(chosen)), np.bool_)
    for puzzle, at in places.items():
        met[:, at] = held_out[puzzle].met()
    return pa.table(
        {name: chosen[name] for name in ("goal", "length", "split")}
        | {"boards": met[0], "with_mirrors": pa.array(met[1], mask=is_train)}
        | {name: pa.chunked_array(masks) for name, masks in nulls.items()}
    )


def _totals(rows: pa.Table) -> dict[str, Any]:
    by_length = defaultdict[int, Counter[str]](Counter)
    groups = rows.group_by(["length", "split"]).aggregate([([], "count_all")])
    for group in groups.sort_by([("length", "ascending"), ("split", "ascending")]).to_pylist():
        by_length[group["length"]][group["split"]] = group["count_all"]
    splits = sum(by_length.values(), Counter[str]())
    unsolvable = by_length.pop(UNSOLVABLE, Counter())

    def counts(table: pa.Table, names: Iterable[str]) -> dict[str, int]:
        return {n: pc.sum(table[n]).as_py() or 0 for n in names if n in table.column_names}

    return {
        "lengths": {str(length): own.total() for length, own in by_length.items()},
        "splits": {name: splits[name] for name in in_usual_order(splits)},
        "lengths_by_split": {str(length): dict(own) for length, own in by_length.items()},
        "unsolvable": dict(unsolvable),
        "null_labels": dict(+Counter(counts(rows, _WITHIN_A_BUDGET))),
        "on_training_solutions": {
            name: counts(rows.filter(pc.field("split") == name), ["boards", "with_mirrors"])
            for name in sorted(splits.keys() - {TRAIN})
        },
    }


def _finished_rows(
    labelled: Location, on_training_solution: pa.ChunkedArray, schema: pa.Schema
) -> Iterator[pa.Table]:
    """The labelled rows with that column filled in, as tables of one split each."""
    at, first = schema.get_field_index("on_training_solution"), 0
    for part in read_parts(labelled):
        column = on_training_solution[first : (first := first + len(part))]
        table = part.set_column(at, schema.field(at), column).cast(schema)
        for size in pc.value_counts(table["split"]).field("counts").to_pylist():
            yield table[:size]
            table = table[size:]


def _of_equal_size(tables: Iterable[pa.Table], rows: int) -> Iterator[pa.Table]:
    """Row groups of a fixed size, so that the files do not depend on how the work was shared."""
    held = None
    for table in tables:
        held = table if held is None else pa.concat_tables([held, table])
        while len(held) >= rows:
            yield held[:rows].combine_chunks()
            held = held[rows:]
    if held:
        yield held.combine_chunks()


def _encoded(row_groups: Iterable[pa.Table], schema: pa.Schema) -> pa.Buffer:
    sink = pa.BufferOutputStream()
    with pq.ParquetWriter(
        sink, schema, compression="zstd", use_dictionary=_FEW_VALUES, write_page_checksum=True
    ) as writer:
        for table in row_groups:
            writer.write_table(table)
    return sink.getvalue()
