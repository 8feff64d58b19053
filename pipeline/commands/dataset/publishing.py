"""From labelled parts to data/: files by split, of which none that can be read is ever replaced."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, count, groupby, islice

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from pipeline.errors import UsageError
from pipeline.store.datasets import rows_at_once
from pipeline.store.layout import DATA
from pipeline.store.locations import Location
from pipeline.store.output import OutputFolder
from pipeline.store.parts import read_parts
from pipeline.store.reader import Damaged, read_rows
from pipeline.terminal import counted

_ROW_GROUPS_A_FILE = 10
_FEW_VALUES = [
    "length",
    "tier",
    "split",
    "goal",
    "sampling",
    "optimal_moves.list.element.list.element",
]


def is_whole(dataset: Location, splits: Mapping[str, int]) -> bool:
    """Whether each split's files hold its rows, however many a file held when they were written."""
    for split, size in splits.items():
        files, found = (dataset / DATA / _file_name(split, number) for number in count()), 0
        while found < size and (rows := _rows_in(next(files))):
            found += rows
        if found != size:
            return False
    return True


def missing_files(dataset: Location, splits: Mapping[str, int], schema: pa.Schema) -> set[str]:
    """The names of the files that splits of these sizes need, and that are absent or damaged."""
    missing, most = set(), _ROW_GROUPS_A_FILE * rows_at_once(schema)
    for split, size in splits.items():
        for number, first in enumerate(range(0, size, most)):
            file, rows = dataset / DATA / _file_name(split, number), min(size - first, most)
            if (found := _rows_in(file)) is None:
                missing.add(file.name)
            elif found != rows:
                raise UsageError(
                    f"{file} has {counted(found, 'row')}, where this dataset has {rows:,}, so it "
                    "was edited; move it away to have it made again"
                )
    return missing


def publish(
    folder: OutputFolder, labelled: Location, splits: Mapping[str, int], schema: pa.Schema
) -> None:
    """`labelled` has the rows of one split after another."""
    missing = missing_files(folder.location, splits, schema)
    tables = _of_one_split_each(labelled, schema)
    for split, own in groupby(tables, lambda table: table["split"][0].as_py()):
        row_groups = _of_equal_size(own, rows_at_once(schema))
        for number, first in enumerate(row_groups):
            file = _encoded(chain([first], islice(row_groups, _ROW_GROUPS_A_FILE - 1)), schema)
            if (name := _file_name(split, number)) in missing:
                folder.write(folder.location / DATA / name, file)


def _file_name(split: str, number: int) -> str:
    return f"{split}-{number:05}.parquet"


def _rows_in(file: Location) -> int | None:
    try:
        return sum(map(len, read_rows(file, pa.schema([])))) if file.is_file() else None
    except Damaged:
        return None


def _of_one_split_each(labelled: Location, schema: pa.Schema) -> Iterator[pa.Table]:
    for part in read_parts(labelled):
        table = part.cast(schema)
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
