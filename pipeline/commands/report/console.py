"""A report as plain text."""

import shutil
import sys
import textwrap

from pipeline.commands.report.document import Document, Listing
from pipeline.terminal import facts_table
from pipeline.terminal.tables import text_table

_PROSE_WIDTH = 100
_ASCII = str.maketrans({"–": "-", "×": "x", "µ": "u", "…": "..."})


def render(document: Document) -> str:
    width = min(shutil.get_terminal_size().columns, _PROSE_WIDTH)
    indent = max(map(len, [*document.headlines, *document.facts])) + 2
    blocks = [
        f"{document.manifest.kind.capitalize()}: {document.name}",
        *(textwrap.fill(f"Note: {warning}", width) for warning in document.notes),
        *(facts_table(pairs.items(), indent) for pairs in (document.headlines, document.facts)),
        *(_table(t, width) for each in document.sections for t in each.tables if t.in_terminal),
    ]
    shown, encoding = "\n\n".join(blocks), getattr(sys.stdout, "encoding", None) or "utf-8"
    if not encoding.lower().startswith("utf"):
        shown = shown.translate(_ASCII).encode(encoding, "backslashreplace").decode(encoding)
    return shown


def _table(table: Listing, width: int) -> str:
    left = [column.heading for column in table.columns if column.style != "number"]
    drawn = text_table([column.heading for column in table.columns], table.rows, left)
    return "\n".join([table.title, *textwrap.wrap(table.note, width), drawn])
