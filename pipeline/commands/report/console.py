"""A report as plain text."""

import io
import shutil
import sys
import textwrap

from rich import box
from rich.console import Console
from rich.table import Table as Grid
from rich.text import Text

from pipeline.commands.report.document import Document, Table

_PROSE_WIDTH = 100
_ANY_WIDTH = 1000
_ASCII = str.maketrans({"–": "-", "×": "x", "µ": "u", "…": "...", "─": "-"})


def render(document: Document) -> str:
    """A table is never cut to fit, since half a number or half a board is a wrong one."""
    width = min(shutil.get_terminal_size().columns, _PROSE_WIDTH)
    indent = max(map(len, [*document.headlines, *document.facts])) + 2
    blocks = [
        f"{document.kind.capitalize()}: {document.name}",
        *(textwrap.fill(f"Note: {warning}", width) for warning in document.warnings),
        *(
            "\n".join(f"{name:<{indent}}{value}" for name, value in pairs.items())
            for pairs in (document.headlines, document.facts)
        ),
        *(_table(table, width) for table in document.tables if table.in_terminal),
    ]
    return _encodable("\n\n".join(blocks))


def _table(table: Table, width: int) -> str:
    grid = Grid(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for column in table.columns:
        # Two lines of heading keep most tables within 80 columns.
        heading = "\n".join(column.heading.rsplit(" ", 1))
        justify = column.style == "number"
        grid.add_column(Text(heading), justify="right" if justify else "left", no_wrap=True)
    for row in table.rows:
        grid.add_row(*map(Text, row))  # Text, so that a user's [brackets] are not read as markup
    drawn = io.StringIO()
    Console(file=drawn, width=_ANY_WIDTH, color_system=None, force_jupyter=False).print(grid)
    lines = [line.rstrip() for line in drawn.getvalue().splitlines()]
    return "\n".join([table.title, *textwrap.wrap(table.note, width), *lines])


def _encodable(text: str) -> str:
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    try:
        text.encode(encoding)
    except UnicodeEncodeError:
        return text.translate(_ASCII).encode(encoding, "backslashreplace").decode(encoding)
    return text
