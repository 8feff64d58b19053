"""From labelled parts to data/: files by split, and the figures that the card quotes."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from pipeline.commands.dataset.overlap import overlaps
from pipeline.commands.dataset.splits import in_usual_order
from pipeline.store.locations import Location
from pipeline.store.parts import read_parts
from pipeline.store.reader import Damaged, read_rows
from solver.board.puzzle import Puzzle

_ROWS_A_FILE = 500_000


def publish(puzzle: Puzzle, labelled: Location, data: Location) -> dict[str, Any]:
    """Returns the manifest's totals."""

    def rows_in(split: str) -> Iterator[pa.Table]:
        return (table.filter(pc.field("split") == split) for table in read_parts(labelled))

    by_length, nulls, held_out = defaultdict[str, Counter[str]](Counter), Counter[str](), []
    for table in read_parts(labelled):
        cells = table.group_by(["length", "split"]).aggregate([([], "count_all")])
        for cell in cells.sort_by([("length", "ascending"), ("split", "ascending")]).to_pylist():
            by_length[str(cell["length"])][cell["split"]] += cell["count_all"]
        nulls.update({name: table[name].null_count for name in table.column_names})
        held_out.append(table.select(["board", "split"]).filter(pc.field("split") != "train"))
    splits = sum(by_length.values(), Counter[str]())
    data.remove_tree()
    for split in splits:
        for number, table in enumerate(_cut_into_files(rows_in(split))):
            sink = pa.BufferOutputStream()
            pq.write_table(table, sink, compression="zstd", write_page_checksum=True)
            (data / f"{split}-{number:05}.parquet").write_bytes(sink.getvalue())
    return {
        "lengths": {length: counts.total() for length, counts in by_length.items()},
        "splits": {name: splits[name] for name in in_usual_order(splits)},
        "lengths_by_split": {length: dict(counts) for length, counts in by_length.items()},
        "null_labels": dict(+nulls),
        "on_training_solutions": overlaps(puzzle, rows_in("train"), pa.concat_tables(held_out)),
    }


def _cut_into_files(tables: Iterable[pa.Table]) -> Iterator[pa.Table]:
    """At fixed numbers of rows, so that the files do not depend on the workers."""
    held = None
    for table in tables:
        held = table if held is None else pa.concat_tables([held, table])
        while len(held) >= _ROWS_A_FILE:
            yield held[:_ROWS_A_FILE].combine_chunks()
            held = held[_ROWS_A_FILE:]
    if held:
        yield held.combine_chunks()


def is_whole(data: Location, rows: int | None) -> bool:
    files = [data / each.base_name for each in data.children() if each.extension == "parquet"]
    try:
        return sum(len(batch) for file in files for batch in read_rows(file, pa.schema([]))) == rows
    except Damaged:
        return False
