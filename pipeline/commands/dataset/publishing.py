"""From labelled parts to data/: files by split, and the figures that the card quotes."""

from collections import Counter, defaultdict
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from pipeline.commands.dataset.overlap import overlaps
from pipeline.commands.dataset.splits import in_usual_order
from pipeline.store.locations import Location
from pipeline.store.parts import read_parts, read_whole
from solver.board.puzzle import Puzzle

_ROWS_A_FILE = 500_000


def publish(puzzle: Puzzle, labelled: Location, data: Location) -> dict[str, Any]:
    """Returns the manifest's totals."""
    data.remove_tree()
    writers, cells, nulls = dict[str, _SplitWriter](), Counter[tuple[int, str]](), Counter[str]()
    held_out = []
    for table in read_parts(labelled):
        for name in pc.unique(table["split"]).to_pylist():
            writer = writers.setdefault(name, _SplitWriter(data, name))
            writer.add(table.filter(pc.field("split") == name))
        for cell in table.group_by(["length", "split"]).aggregate([([], "count_all")]).to_pylist():
            cells[cell["length"], cell["split"]] += cell["count_all"]
        nulls.update({name: table[name].null_count for name in table.column_names})
        held_out.append(table.select(["board", "split"]).filter(pc.field("split") != "train"))
    for writer in writers.values():
        writer.flush()
    by_length = defaultdict[str, dict[str, int]](dict)
    for length, name in sorted(cells):
        by_length[str(length)][name] = cells[length, name]
    training = (table.filter(pc.field("split") == "train") for table in read_parts(labelled))
    return {
        "lengths": {length: sum(splits.values()) for length, splits in by_length.items()},
        "splits": {name: writers[name].rows for name in in_usual_order(writers)},
        "lengths_by_split": dict(by_length),
        "null_labels": dict(+nulls),
        "on_training_solutions": overlaps(puzzle, training, pa.concat_tables(held_out)),
    }


def is_whole(data: Location, rows: int | None) -> bool:
    files = [data / each.base_name for each in data.children() if each.extension == "parquet"]
    try:
        return sum(len(read_whole(file)) for file in files) == rows
    except (pa.ArrowException, OSError):
        return False


class _SplitWriter:
    """Cuts files at fixed numbers of rows, so that they do not depend on the workers."""

    def __init__(self, data: Location, name: str) -> None:
        self._data, self._name = data, name
        self._held: list[pa.Table] = []
        self.rows = self._written = 0

    def add(self, table: pa.Table) -> None:
        self._held.append(table)
        self.rows += len(table)
        while self.rows - self._written >= _ROWS_A_FILE:
            self.flush()

    def flush(self) -> None:
        if self.rows == self._written:
            return
        held, sink = pa.concat_tables(self._held), pa.BufferOutputStream()
        table = held[:_ROWS_A_FILE].combine_chunks()
        pq.write_table(table, sink, compression="zstd", write_page_checksum=True)
        name = f"{self._name}-{self._written // _ROWS_A_FILE:05}.parquet"
        (self._data / name).write_bytes(sink.getvalue())
        self._held, self._written = [held[len(table) :]], self._written + len(table)
