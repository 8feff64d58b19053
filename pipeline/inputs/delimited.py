"""CSV and TSV. Every column is text, so that `007` stays `007`."""

import csv
import re
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce
from itertools import islice
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from pipeline.errors import UsageError
from pipeline.inputs.columns import BOARD, BOARDS_ONLY, Layout, name_key
from pipeline.inputs.files import SAMPLE_ROWS, InputFile, suffix, text_blocks, text_start
from pipeline.inputs.headers import Header, find_header, is_excel_hint, split_line
from pipeline.inputs.likeness import looks_like_board
from pipeline.inputs.textfiles import MAX_LINE, TextBlock, TextLine, at_line
from pipeline.store.locations import Location
from pipeline.terminal import Notify, counted
from solver.board.puzzle import Puzzle
from solver.board.spellings import is_board, to_ascii

_TABLE_SUFFIXES = ("csv", "tsv", "tab")
_ESCAPED_QUOTE = '\\"'
_ESCAPED_VALUE = r'"(?:[^"\\]|\\.)*+"'

Record = tuple[int, list[str]]  # its first line, and its fields


class Dialect(NamedTuple):
    separator: str
    padded: bool = False  # with spaces beside the separators, which are then no part of the values
    backslashes: bool = False  # before each quote and backslash in a quoted value, as Spark has it


class _Records:
    """Python's csv reader, a block at a time; a quoted value may run on into the next block."""

    def __init__(self, location: Location, first_line: int, dialect: Dialect) -> None:
        self._location, self._dialect = location, dialect
        self.blocks = _blocks_from(location, first_line)
        if dialect.backslashes:
            self.blocks = map(_with_doubled_quotes, self.blocks)
        csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE))

    def of(self, block: TextBlock) -> Iterator[Record]:
        pending = deque(block.raw_lines())
        reader = csv.reader(
            self._lines(pending),
            delimiter=self._dialect.separator,
            strict=True,
            skipinitialspace=self._dialect.padded and '"' in block.text,
        )
        while pending:
            line = block.first_line + reader.line_num
            try:
                yield line, next(reader)
            except csv.Error as error:
                cause = f"a quote is not closed, or has text after it ({error})"
                if _ESCAPED_QUOTE in block.text:
                    cause += '. If a backslash stands before a quote in a value, write "" instead'
                raise at_line(self._location, line, cause) from None

    def _lines(self, pending: deque[str]) -> Iterator[str]:
        while pending:
            yield pending.popleft()
            if not pending and (block := next(self.blocks, None)):  # only if the reader asks on
                pending.extend(block.raw_lines())


def _with_doubled_quotes(block: TextBlock) -> TextBlock:
    def doubled(value: re.Match[str]) -> str:
        return re.sub(r'\\(\\)|\\(")', r"\1\2\2", value[0])

    return block._replace(text=re.sub(_ESCAPED_VALUE, doubled, block.text, flags=re.DOTALL))


def _has_backslashes(location: Location, first_line: int, dialect: Dialect) -> bool:
    """Whether the file's start parses with backslash escapes, and does not without them."""

    def is_readable(dialect: Dialect) -> bool:
        records = _Records(location, first_line, dialect)
        try:
            return bool(list(records.of(next(records.blocks))))
        except UsageError:
            return False

    return (
        _ESCAPED_QUOTE in text_start(location)
        and not is_readable(dialect)
        and is_readable(dialect._replace(backslashes=True))
    )


def _blocks_from(location: Location, first_line: int) -> Iterator[TextBlock]:
    for block in text_blocks(location):
        if block.first_line >= first_line:
            yield block
        elif lines := block.raw_lines()[first_line - block.first_line :]:
            yield TextBlock(first_line, "".join(lines))


@dataclass(frozen=True)
class DelimitedInput(InputFile):
    first_line: int  # below the header
    dialect: Dialect

    def batches(self) -> Iterator[pa.Table]:
        records = _Records(self.location, self.first_line, self.dialect)
        for block in records.blocks:
            table = self._read_with_arrow(block)
            yield self._without_blanks(
                self._read_with_python(records.of(block)) if table is None else table
            )

    def _read_with_arrow(self, block: TextBlock) -> pa.Table | None:
        """Arrow's reader is ten times as fast, but lets ragged rows and stray quotes through."""
        separator = re.escape(self.dialect.separator)
        other = rf'[^"\r\n{separator}]'
        field = rf'(?:"(?:[^"\r\n]|"")*"|{other}*)'
        line = rf"{field}(?:{separator}{field})*"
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
                arrow_csv.ParseOptions(delimiter=self.dialect.separator),
                arrow_csv.ConvertOptions(column_types=schema),
            )
        except ValueError:
            return None

    def _read_with_python(self, records: Iterator[Record]) -> pa.Table:
        width = len(self.layout.schema)
        rows = [
            row if len(row) == width else self._to_header_width(line, row) for line, row in records
        ]
        return pa.table(list(zip(*rows, strict=True)), schema=self.layout.schema)

    def _to_header_width(self, line: int, row: list[str]) -> list[str]:
        width = len(self.layout.schema)
        if not "".join(row[width:]).strip():
            return (row + [""] * width)[:width]
        if width == 1:
            return [self.dialect.separator.join(row)]  # an invalid board, shown as it came
        cause = f"{len(row)} fields, but the header has {width}; quote values that hold "
        raise at_line(self.location, line, cause + repr(self.dialect.separator))

    def _without_blanks(self, table: pa.Table) -> pa.Table:
        trimmed = [pc.utf8_trim_whitespace(column) for column in table.columns]
        has_values = reduce(pc.or_, (pc.not_equal(column, "") for column in trimmed))
        if self.dialect.padded:
            board = table.column_names.index(self.layout.board.root)
            trimmed[board] = table[board]  # its spaces may be squares
            table = pa.table(trimmed, schema=table.schema)
        return table.filter(has_values)


def inspect_delimited(
    location: Location,
    puzzle: Puzzle,
    head: list[TextLine],
    board_column: str | None,
    notify: Notify,
) -> DelimitedInput | None:
    """None if the file is not a table."""
    header = find_header(puzzle, head, board_column, suffix(location) in _TABLE_SUFFIXES)
    if header is None:
        return None
    if not header.line:
        return _without_header(location, head, header)
    _report_title(location, head[: header.line - 1], header, notify)
    dialect = Dialect(header.separator, _is_padded(head[header.line - 1 :], header.separator))
    if _has_backslashes(location, header.line, dialect):
        notify(f'{location}: \\" is taken for a quote inside a value, as Spark writes it.')
        dialect = dialect._replace(backslashes=True)
    records = _Records(location, header.line, dialect)
    (_, fields), *rows = islice(records.of(next(records.blocks)), SAMPLE_ROWS)
    header_lines = 1 + len(re.findall(r"\r\n?|\n", "".join(fields)))
    if _has_row_names(puzzle, fields, [row for _, row in rows], board_column):
        fields = ["", *fields]
    width = max(1, _filled_width(fields), *(_filled_width(row) for _, row in rows))
    names = [name.strip() for name in fields[:width]]  # less separators that only end each line
    place = f"{location}, line {header.line},"
    layout = Layout.of(pa.schema((name, pa.string()) for name in names), board_column, place)
    if name_key((board := layout.board).name) != name_key(board_column or BOARD):
        notify(f"{location}: line {header.line}, {board.root[:60]!r}, is taken as the header.")
    return DelimitedInput(location, layout, header.line + header_lines, dialect)


def _has_row_names(
    puzzle: Puzzle, names: list[str], rows: list[list[str]], board_column: str | None
) -> bool:
    """R starts each row with its name, which the header leaves out. The boards show the shift."""

    def has_boards(at: int) -> bool:
        return any(looks_like_board(row[at]) or is_board(puzzle, row[at]) for row in longer)

    longer = [row for row in rows if len(row) == len(names) + 1]
    wanted = name_key(board_column or BOARD)
    return not any(len(row) == len(names) and _filled_width(row) for row in rows) and any(
        name_key(name) == wanted and has_boards(at + 1) and not has_boards(at)
        for at, name in enumerate(names)
    )


def _filled_width(row: list[str]) -> int:
    return next((at for at in range(len(row), 0, -1) if row[at - 1].strip()), 0)


def _without_header(location: Location, head: list[TextLine], header: Header) -> DelimitedInput:
    first = next(line for line in head if line.text.strip() and not is_excel_hint(line))
    fields = split_line(first.text, header.separator)
    if "".join(fields[1:]).strip() and not first.text.lstrip().startswith("["):
        raise UsageError(
            f"{location} has {len(fields)} columns but no header; "
            f"add a first line that names them, with {BOARD!r} for the boards"
        )
    return DelimitedInput(location, BOARDS_ONLY, first.number, Dialect(header.separator))


def _is_padded(lines: list[TextLine], separator: str) -> bool:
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


def _report_title(
    location: Location, above: list[TextLine], header: Header, notify: Notify
) -> None:
    title = [line for line in above if line.text.strip(f" {header.separator}")]
    if title := [line for line in title if not is_excel_hint(line)]:
        notify(
            f"{location}: skipped {counted(len(title), 'line')} above the header, "
            f"starting with {title[0].text[:60]!r}"
        )
