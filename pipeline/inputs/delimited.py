"""CSV and TSV. Every column is text, so that `007` stays `007`."""

import csv
import re
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce
from itertools import islice

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from pipeline.errors import UsageError
from pipeline.inputs.columns import BOARD, Layout, distinct_names, find_board_column, name_key
from pipeline.inputs.discovery import suffix
from pipeline.inputs.files import SAMPLE_ROWS, InputFile, text_blocks
from pipeline.inputs.header import Header, find_header, is_hint, split_line
from pipeline.inputs.textfiles import MAX_LINE, Block, Line, at_line
from pipeline.store.locations import Location
from pipeline.terminal import Notify, counted
from solver.board.puzzle import Puzzle
from solver.board.spellings import to_ascii

_TABLE_SUFFIXES = ("csv", "tsv", "tab")

Record = tuple[int, list[str]]  # its first line, and its fields


class _Records:
    """Python's csv reader, a block at a time; a quoted value may run on into the next block."""

    def __init__(self, location: Location, first_line: int, separator: str, padded: bool) -> None:
        self._location, self._separator, self._padded = location, separator, padded
        self.blocks = _blocks_from(location, first_line)
        csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE))

    def of(self, block: Block) -> Iterator[Record]:
        pending = deque(block.raw_lines())
        reader = csv.reader(
            self._lines(pending),
            delimiter=self._separator,
            strict=True,
            skipinitialspace=self._padded and '"' in block.text,
        )
        while pending:
            line = block.first_line + reader.line_num
            try:
                yield line, next(reader)
            except csv.Error as error:
                cause = f"a quote is not closed, or has text after it ({error})"
                raise at_line(self._location, line, cause) from None

    def _lines(self, pending: deque[str]) -> Iterator[str]:
        while pending:
            yield pending.popleft()
            if not pending and (block := next(self.blocks, None)):  # only if the reader asks on
                pending.extend(block.raw_lines())


def _blocks_from(location: Location, first_line: int) -> Iterator[Block]:
    for block in text_blocks(location):
        if block.first_line >= first_line:
            yield block
        elif lines := block.raw_lines()[first_line - block.first_line :]:
            yield Block(first_line, "".join(lines))


@dataclass(frozen=True)
class DelimitedInput(InputFile):
    first_line: int  # below the header
    separator: str
    padded: bool  # with spaces beside the separators, which are then no part of the values

    def batches(self) -> Iterator[pa.Table]:
        records = _Records(self.location, self.first_line, self.separator, self.padded)
        for block in records.blocks:
            table = self._read_regular(block)
            yield self._tidied(self._read_any(records.of(block)) if table is None else table)

    def _read_regular(self, block: Block) -> pa.Table | None:
        """Arrow's reader is ten times as fast, but lets ragged rows and stray quotes through."""
        other = rf'[^"\r\n{re.escape(self.separator)}]'
        field = rf'(?:"(?:[^"\r\n]|"")*"|{other}*)'
        line = rf"{field}(?:{re.escape(self.separator)}{field})*"
        regular = rf"\A{line}(?:[\r\n]{line})*\z"
        if '"' in block.text and not pc.match_substring_regex(block.text, regular).as_py():
            return None
        data, schema = block.text.encode(), self.layout.schema
        try:
            return arrow_csv.read_csv(
                pa.py_buffer(data),
                arrow_csv.ReadOptions(
                    use_threads=False, block_size=len(data) + 1, column_names=schema.names
                ),
                arrow_csv.ParseOptions(delimiter=self.separator),
                arrow_csv.ConvertOptions(column_types=schema),
            )
        except ValueError:
            return None

    def _read_any(self, records: Iterator[Record]) -> pa.Table:
        width = len(self.layout.schema)
        rows = [row if len(row) == width else self._fitted(line, row) for line, row in records]
        return pa.table(list(zip(*rows, strict=True)), schema=self.layout.schema)

    def _fitted(self, line: int, row: list[str]) -> list[str]:
        width = len(self.layout.schema)
        if not "".join(row[width:]).strip():
            return (row + [""] * width)[:width]
        if width == 1:
            return [self.separator.join(row)]  # an invalid board, shown as it came
        cause = f"{len(row)} fields, but the header has {width}; quote values that hold "
        raise at_line(self.location, line, cause + repr(self.separator))

    def _tidied(self, table: pa.Table) -> pa.Table:
        trimmed = [pc.utf8_trim_whitespace(column) for column in table.columns]
        has_values = reduce(pc.or_, (pc.not_equal(column, "") for column in trimmed))
        if self.padded:
            trimmed[self.layout.board] = table[self.layout.board]  # its spaces may be squares
            table = pa.table(trimmed, schema=table.schema)
        return table.filter(has_values)


def inspect_delimited(
    location: Location, puzzle: Puzzle, head: list[Line], board_column: str | None, notify: Notify
) -> DelimitedInput | None:
    """None if the file is not a table."""
    header = find_header(puzzle, head, board_column, suffix(location) in _TABLE_SUFFIXES)
    if header is None:
        return None
    if not header.line:
        return _without_header(location, head, header)
    _report_title(location, head[: header.line - 1], header, notify)
    padded = _is_padded(head[header.line - 1 :], header.separator)
    records = _Records(location, header.line, header.separator, padded)
    (_, fields), *rows = islice(records.of(next(records.blocks)), SAMPLE_ROWS)
    width = max(1, _filled_width(fields), *(_filled_width(row) for _, row in rows))
    names = [name.strip() for name in fields[:width]]  # less separators that only end each line
    board = find_board_column(names, board_column, f"{location}, line {header.line},")
    if name_key(names[board]) != name_key(board_column or BOARD):
        notify(f"{location}: line {header.line}, {names[board][:60]!r}, is taken as the header.")
    layout = Layout(pa.schema((name, pa.string()) for name in distinct_names(names)), board)
    header_lines = 1 + len(re.findall(r"\r\n?|\n", "".join(fields)))
    return DelimitedInput(location, layout, header.line + header_lines, header.separator, padded)


def _filled_width(row: list[str]) -> int:
    return next((at for at in range(len(row), 0, -1) if row[at - 1].strip()), 0)


def _without_header(location: Location, head: list[Line], header: Header) -> DelimitedInput:
    first = next(line for line in head if line.text.strip() and not is_hint(line))
    fields = split_line(first.text, header.separator)
    if "".join(fields[1:]).strip() and not first.text.lstrip().startswith("["):
        raise UsageError(
            f"{location} has {len(fields)} columns but no header; "
            f"add a first line that names them, with {BOARD!r} for the boards"
        )
    layout = Layout(pa.schema([(BOARD, pa.string())]), 0)
    return DelimitedInput(location, layout, first.number, header.separator, False)


def _is_padded(lines: list[Line], separator: str) -> bool:
    """Whether the header, or else every row, has a space beside each separator."""
    tight = re.compile(rf"(?<![ ]){re.escape(separator)}(?![ ]|$)")
    unquoted = [re.sub(r'"[^"]*"', "x", to_ascii(line.text)) for line in lines]
    header, *rows = [text for text in unquoted if text.strip(f" {separator}")]
    return any(
        bool(texts)
        and all(separator in text.rstrip(separator) for text in texts)
        and not any(map(tight.search, texts))
        for texts in ([header], rows)
    )


def _report_title(location: Location, above: list[Line], header: Header, notify: Notify) -> None:
    title = [line for line in above if line.text.strip(f" {header.separator}")]
    if title := [line for line in title if not is_hint(line)]:
        notify(
            f"{location}: skipped {counted(len(title), 'line')} above the header, "
            f"starting with {title[0].text[:60]!r}"
        )
