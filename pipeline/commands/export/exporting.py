"""`export`: any input as judge input, CSV, JSON Lines or PDDL, and a run as certificates."""

import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import takewhile
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import fs

from pipeline.checking.certifying import CertifySettings
from pipeline.commands.export import pddl
from pipeline.commands.export.certificates import save_certificates
from pipeline.commands.export.text_tables import csv_header, csv_rows, json_lines
from pipeline.errors import UsageError
from pipeline.inputs.arrays import string_buffers
from pipeline.inputs.columns import BOARD, GOAL, extra_columns
from pipeline.inputs.contests import CONTESTS, Contest
from pipeline.inputs.files import reading
from pipeline.inputs.inspection import Inputs, Places, inspect_inputs
from pipeline.inputs.inspection import _as_places as as_places
from pipeline.settings.options import flag
from pipeline.settings.search import require_knights
from pipeline.store import outages
from pipeline.store.exported import make_room
from pipeline.store.layout import CELLS, MANIFEST, SUMMARY
from pipeline.store.locations import Location, PathLike
from pipeline.store.manifest import find_manifest, read_manifest
from pipeline.store.schema import with_input_columns
from solver.board.puzzle import GOALS
from solver.host import atomic_write

_FOLDER_FORMATS = ("pddl", "certificate")
_TABLE_FORMATS = ("csv", "jsonl")
FORMATS = (*CONTESTS, *_TABLE_FORMATS, *_FOLDER_FORMATS)


def export(
    inputs: Places,
    output: PathLike | None = None,
    *,
    format: str,
    goal: str | None = None,
    board_column: str | None = None,
    s3_endpoint: str | None = None,
    goal_column: str | None = None,
    storage_timeout: float | None = None,
    overwrite: bool = False,
    progress: bool = False,
    **options: Any,
) -> None:
    """Write the inputs' rows, in order, to a file or standard output, or as files in a folder.

    In a folder, only `overwrite` lets it replace a file that it did not write for these inputs.
    `options`, such as `timeout` and `workers`, are for making certificates.
    """
    settings = CertifySettings.load(storage_timeout=storage_timeout, **options)
    if format not in FORMATS:
        raise UsageError(f"--format must be one of {', '.join(FORMATS)}, not {format!r}")
    target = None if output is None or output == "-" else Location.of(output, s3_endpoint)
    if format in _FOLDER_FORMATS and target is None:
        raise UsageError(f"--format {format} writes a file for each row; name a folder with -o")
    given = [name for name, value in options.items() if value is not None]
    if given and format != "certificate":
        raise UsageError(f"{flag(given[0])} goes only with --format certificate")
    with outages.retry_timeout(settings.storage_timeout):
        places = as_places(inputs)
        if benchmark := _benchmark_among(places, s3_endpoint):
            if (
                len(places) > 1
                or format not in _TABLE_FORMATS
                or goal
                or board_column
                or goal_column
            ):
                raise UsageError(
                    "a benchmark is exported alone and as it is, as csv or jsonl; "
                    f"for anything else, name one of its cases in {benchmark / CELLS}"
                )
            reads = [benchmark / name for name in (CELLS, MANIFEST, SUMMARY)]
            _write(_benchmark_text(benchmark, is_csv=format == "csv"), target, reads)
            return
        source = inspect_inputs(
            places,
            goal=goal,
            board_column=board_column,
            goal_column=goal_column,
            s3_endpoint=s3_endpoint,
        )
        if target is None or format not in _FOLDER_FORMATS:
            _write(_text(source, format), target, source.files)
        elif format == "pddl":
            _save_problems(source, target, overwrite)
        else:
            save_certificates(source, target, settings, overwrite, progress)


def _benchmark_among(
    places: Iterable[PathLike | Location], s3_endpoint: str | None
) -> Location | None:
    for place in (Location.of(place, s3_endpoint) for place in places):
        with reading(place):
            if place.is_folder() and (found := find_manifest(place)) and found.kind == "benchmark":
                return place
    return None


def _benchmark_text(folder: Location, is_csv: bool) -> Iterator[bytes]:
    from pipeline.measures.benchmark.rows import benchmark_rows

    for number, rows in enumerate(benchmark_rows(folder, read_manifest(folder))):
        if is_csv and not number:
            yield csv_header(rows.schema.names)
        yield csv_rows(rows) if is_csv else json_lines(rows)


def _text(source: Inputs, format: str) -> Iterator[bytes]:
    if format in CONTESTS:
        return _judge_input(source, CONTESTS[format])
    return _table_text(source, is_csv=format == "csv")


def _judge_input(source: Inputs, contest: Contest) -> Iterator[bytes]:
    count = _count_boards(source, "judge input")
    if source.goals.mixed:
        raise UsageError(
            "the rows have different goals, and judge input has no place for them; "
            "choose csv or jsonl, or one goal with --goal"
        )
    yield b"%d\n" % count
    spelling = bytes.maketrans(b"/*", b"\n" + contest.empty_square.encode())
    for boards in map(source.decode, source.batches()):
        rows = string_buffers(boards.text)[1].reshape(len(boards.text), -1)
        ended = np.pad(rows, ((0, 0), (0, 1)), constant_values=ord("/"))
        yield ended.tobytes().translate(spelling)


def _count_boards(source: Inputs, form: str) -> int:
    """It also finds a bad board, or a goal with rules, before anything is written."""
    count = 0
    for decoded in map(source.decode, source.batches()):
        require_knights(decoded.puzzles, form, "choose csv or jsonl")
        if not decoded.valid.all():
            at = int(decoded.valid.argmin())
            raise UsageError(
                f"row {count + at} (counted from 0) is not a board, and {form} has no place "
                f"for it: {decoded.message[at]}"
            )
        count += len(decoded.valid)
    return count


def _table_text(source: Inputs, is_csv: bool) -> Iterator[bytes]:
    goal_at = _goal_position(source)
    own = [BOARD] if goal_at is None else [BOARD, GOAL]
    schema = with_input_columns(pa.schema(dict.fromkeys(own, pa.string())), source.extra_schema)
    names = [BOARD, *schema.names[len(own) :]]
    if goal_at is not None:
        names.insert(goal_at, GOAL)
    if is_csv:
        yield csv_header(names)
    for table in source.batches():
        decoded = source.decode(table)
        columns = [decoded.text, *extra_columns(table)]
        if goal_at is not None:
            columns.insert(goal_at, decoded.goal)
        rows = pa.Table.from_arrays(columns, names)
        yield csv_rows(rows) if is_csv else json_lines(rows)


def _goal_position(source: Inputs) -> int | None:
    """Where the goal's column was, else last; None where the inputs named no goal to pass on."""
    for layout in source.layouts:
        if layout.goal and not layout.goal.steps:
            before = takewhile(layout.goal.root.__ne__, layout.full_schema.names)
            return 1 + len(set(before) & set(source.extra_schema.names))
    is_named = source.goals.default.has_rules or any(
        layout.goal or layout.named_goal not in (None, GOALS["classic"])
        for layout in source.layouts
    )
    return 1 + len(source.extra_schema) if is_named and not source.goals.foreign_column else None


def _save_problems(source: Inputs, folder: Location, overwrite: bool) -> None:
    _count_boards(source, "PDDL")
    there = make_room(folder, pddl.FILE_NAME, _problem_files(source), overwrite)
    # The domain comes last, so a folder that has one is whole.
    (folder / pddl.DOMAIN_FILE).remove()
    for name, data in _problem_files(source):
        if name not in there or name == pddl.DOMAIN_FILE:
            (folder / name).write_bytes(data)


def _problem_files(source: Inputs) -> Iterator[tuple[str, bytes]]:
    return pddl.files(
        pair
        for each in map(source.decode, source.batches())
        for pair in zip(each.text.to_pylist(), each.goal.to_pylist(), strict=True)
    )


def _write(chunks: Iterable[bytes], target: Location | None, reads: Iterable[Location]) -> None:
    """To standard output, or to a file, which changes only once the whole text has been made."""
    if target is None:
        with _writing("standard output"):
            sys.stdout.flush()
            sys.stdout.buffer.writelines(chunks)
            sys.stdout.flush()
        return
    if any(map(target.is_within, reads)):
        raise UsageError(f"{target} is one of the inputs; write to another file")
    if (kind := target.info().type) == fs.FileType.Directory:
        raise UsageError(f"{target} is a folder; name a file")
    with _writing(target):
        target.parent.make_folder()
        if target.on_s3:
            with tempfile.NamedTemporaryFile() as draft:
                draft.writelines(chunks)
                draft.flush()
                target.upload(draft.name)
        else:
            is_device = kind == fs.FileType.Unknown  # or a pipe: neither must be replaced
            with open(target.path, "wb") if is_device else atomic_write(target.path) as file:
                file.writelines(chunks)


@contextmanager
def _writing(place: object) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno and not error.filename:
            error.filename = str(place)
        raise
