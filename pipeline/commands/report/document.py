"""What a report says, apart from how it is shown: in a terminal or on a page."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from pipeline.commands.report import formats
from pipeline.commands.report.charts import Chart
from pipeline.measures.distribution import Figures
from pipeline.store.locations import Location
from pipeline.store.manifest import Manifest
from pipeline.terminal import plain
from solver.board.puzzle import Puzzle

_LONGEST_TEXT = 200
_LONGEST_NON_BOARD = 70


def text(value: object, longest: int = _LONGEST_TEXT) -> str:
    """A user's text, cut to a length that a table can hold."""
    if value is None:
        return formats.UNKNOWN
    whole = str(value)
    return plain(whole[:longest]) + ("…" if len(whole) > longest else "")


def board(value: object) -> str:
    """Set in fixed width. A board is shown whole; any other text in its place is cut shorter."""
    is_notation = set(str(value)) <= set("01*#/")
    return text(value, _LONGEST_TEXT if is_notation else _LONGEST_NON_BOARD)


class Column(NamedTuple):
    heading: str
    key: str
    show: Callable[[Any], str] = formats.number
    set_as: str = ""  # text, board or number, where `show` does not tell

    def of(self, record: Figures) -> str:
        return formats.or_unknown(self.show, record[self.key])

    @property
    def style(self) -> str:
        usual = "text" if self.show is text else "board" if self.show is board else "number"
        return self.set_as or usual


@dataclass(frozen=True)
class Listing:
    """A table, with a row for each record."""

    title: str
    columns: Sequence[Column]
    records: Sequence[Figures]
    note: str = ""
    folded: bool = False  # on the page, where a chart says the same
    most_in_terminal: int | None = None  # rows

    @property
    def rows(self) -> list[list[str]]:
        return [[column.of(record) for column in self.columns] for record in self.records]


class Walk(NamedTuple):
    """A solution to step through."""

    label: str
    board: str
    moves: str
    goal: str | None  # None for the folder's own


@dataclass
class Section:
    """What has no data is left out."""

    title: str
    charts: Sequence[Chart[Any]] = ()
    tables: Sequence[Listing] = ()
    walks: Sequence[Walk] = ()

    def __post_init__(self) -> None:
        self.charts = [chart for chart in self.charts if chart.has_data]
        self.tables = [table for table in self.tables if table.records]

    def __bool__(self) -> bool:
        return bool(self.charts or self.tables or self.walks)


@dataclass(frozen=True)
class Document:
    folder: Location
    manifest: Manifest
    figures: Figures  # what --json prints, after the keys that every report has
    headlines: Mapping[str, str]
    sections: Sequence[Section]
    facts: Mapping[str, str]  # how it was made
    warnings: Mapping[str, object]  # each, and whether it applies
    goals: Mapping[str, Puzzle]  # by label; empty if the manifest's is the only one

    @property
    def name(self) -> str:
        return text(self.folder.name)

    @property
    def notes(self) -> list[str]:
        return [warning for warning, applies in self.warnings.items() if applies]
