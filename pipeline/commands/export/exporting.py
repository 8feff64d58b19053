"""`export`: any input as judge input, CSV or JSON Lines."""

import sys
import tempfile
from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa
from pyarrow import fs

from pipeline.commands.export.text_tables import csv_header, csv_rows, json_lines
from pipeline.errors import UsageError
from pipeline.inputs import Inputs, decode_boards, inspect_inputs
from pipeline.inputs.buffers import string_buffers
from pipeline.inputs.columns import BOARD
from pipeline.inputs.contests import CONTESTS, Contest
from pipeline.inputs.inspection import Places
from pipeline.store.locations import Location, PathLike
from pipeline.store.schema import with_input_columns
from solver.host import atomic_write

FORMATS = (*CONTESTS, "csv", "jsonl")


def export(
    inputs: Places,
    output: PathLike | None = None,
    *,
    format: str,
    goal: str | None = None,
    board_column: str | None = None,
    s3_endpoint: str | None = None,
) -> None:
    """Write the inputs' rows, in order, to a file or else to standard output."""
    if format not in FORMATS:
        raise UsageError(f"--format must be one of {', '.join(FORMATS)}, not {format!r}")
    source = inspect_inputs(inputs, goal=goal, board_column=board_column, s3_endpoint=s3_endpoint)
    if format in CONTESTS:
        chunks = _judge_input(source, CONTESTS[format])
    else:
        chunks = _table_text(source, is_csv=format == "csv")
    if output is None or output == "-":
        sys.stdout.flush()
        sys.stdout.buffer.writelines(chunks)
    else:
        _save(chunks, Location.of(output, s3_endpoint), source)


def _judge_input(source: Inputs, contest: Contest) -> Iterator[bytes]:
    # The count comes first, and finding it also finds a bad board before anything is written.
    yield b"%d\n" % sum(map(len, _valid_boards(source)))
    spelling = bytes.maketrans(b"/*", b"\n" + contest.empty_square.encode())
    for boards in _valid_boards(source):
        rows = string_buffers(boards)[1].reshape(len(boards), -1)
        ended = np.pad(rows, ((0, 0), (0, 1)), constant_values=ord("/"))
        yield ended.tobytes().translate(spelling)


def _valid_boards(source: Inputs) -> Iterator[pa.Array]:
    first = 0
    for table in source.batches():
        decoded = decode_boards(source.puzzle, table[0])
        if not decoded.valid.all():
            at = int(decoded.valid.argmin())
            raise UsageError(
                f"row {first + at} (counted from 0) is not a board, and judge input has no place "
                f"for it: {decoded.message[at]}"
            )
        first += len(table)
        yield decoded.text


def _table_text(source: Inputs, is_csv: bool) -> Iterator[bytes]:
    schema = with_input_columns(pa.schema([(BOARD, pa.string())]), source.extra_schema)
    if is_csv:
        yield csv_header(schema.names)
    for table in source.batches():
        boards = decode_boards(source.puzzle, table[0]).text
        rows = pa.Table.from_arrays([boards, *table.columns[1:]], schema=schema)
        yield csv_rows(rows) if is_csv else json_lines(rows)


def _save(chunks: Iterable[bytes], target: Location, source: Inputs) -> None:
    """The target changes only once the whole text has been made."""
    if any(target.is_within(file) for file in source.files):
        raise UsageError(f"{target} is one of the inputs; write to another file")
    if (kind := target.info().type) == fs.FileType.Directory:
        raise UsageError(f"{target} is a folder; name a file")
    target.parent.make_folder()
    if target.on_s3:
        with tempfile.NamedTemporaryFile() as draft:
            draft.writelines(chunks)
            draft.flush()
            fs.copy_files(draft.name, target.path, destination_filesystem=target.filesystem)
    else:
        is_device = kind == fs.FileType.Unknown  # or a pipe: neither must be replaced
        with open(target.path, "wb") if is_device else atomic_write(target.path) as file:
            file.writelines(chunks)
