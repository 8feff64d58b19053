"""Checks of Parquet files: that they open, are what they claim, and cover every row once."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from typing import NamedTuple

import pyarrow as pa

from pipeline.commands.verify.findings import Findings
from pipeline.errors import KnightshiftError
from pipeline.inputs.parquet import goal_in, open_parquet, stream_row_groups
from pipeline.store.locations import Location
from pipeline.store.parts import SUCCESS, Part, gaps, list_parts

_MAX_THREADS = 8  # reading and replaying both release the GIL


class FileCheck(NamedTuple):
    goal: str
    schema: pa.Schema  # the columns that are read, with the types they must have
    check_batch: Callable[[pa.RecordBatch, int, Findings], None]


@contextmanager
def damage_reported(file: Location, found: Findings) -> Iterator[None]:
    try:
        yield
    except (OSError, pa.ArrowException, UnicodeError) as error:
        if "AWS Error" in str(error) or isinstance(error, MemoryError):
            raise KnightshiftError(f"cannot read {file}: {error}") from None
        cause = str(error).strip().partition("\n")[0]
        found.fail(f"{file.name} is damaged: {cause}")


def check_file(check: FileCheck, part: Part) -> Findings:
    found, name = Findings(), part.location.name
    with damage_reported(part.location, found), open_parquet(part.location) as file:
        schema = file.schema_arrow
        if wrong := [column for column in check.schema if not _has_column(schema, column)]:
            found.fail(f"{name} has no column {wrong[0].name} of type {wrong[0].type}")
            return found
        if goal_in(schema) != check.goal:
            found.fail(f"{name} does not name the goal {check.goal}")
        for batch in stream_row_groups(file, range(file.num_row_groups)):
            check.check_batch(batch, part.first + found.rows, found)
            found.rows += len(batch)
        if found.rows != part.end - part.first:
            found.fail(f"{name} holds {found.rows:,} rows, not {part.end - part.first:,}")
    return found


def _has_column(schema: pa.Schema, column: pa.Field) -> bool:
    at = schema.get_field_index(column.name)
    return bool(at >= 0 and schema.types[at] == column.type)


def check_files(
    check: FileCheck, parts: Sequence[Part], found: Findings, show: Callable[[int], None]
) -> None:
    threads = ThreadPoolExecutor(min(os.cpu_count() or 1, _MAX_THREADS))
    try:
        for result in threads.map(partial(check_file, check), parts):
            found.add(result)
            show(found.rows)
    finally:
        threads.shutdown(cancel_futures=True)


def covering_parts(folder: Location, rows: int | None, found: Findings) -> list[Part]:
    """The folder's parts, after checking that they alone are there and hold each row once."""
    parts = list_parts(folder)
    known = {SUCCESS, ".DS_Store", *(part.location.name for part in parts)}
    for child in folder.children():
        if child.base_name not in known and child.base_name != "_staging":
            found.fail(f"{folder.name}/{child.base_name} is not a part, but readers would open it")
    end = max((part.end for part in parts), default=0) if rows is None else rows
    if not parts and not end:
        found.fail(f"{folder.name}/ holds no part")
    for first, stop in gaps(parts, end):
        found.fail(f"rows {first} to {stop - 1} are missing")
    covered = 0
    for part in parts:
        if part.first < covered:
            found.fail(f"rows {part.first} to {min(covered, part.end) - 1} are there twice")
        if part.end > end:
            found.fail(f"{part.location.name} goes past the manifest's {end:,} rows")
        covered = max(covered, part.end)
    return parts
