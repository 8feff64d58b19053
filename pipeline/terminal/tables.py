"""Tables as plain text."""

import io
from collections.abc import Collection, Iterable, Sequence

from rich import box
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text


def text_table(
    headings: Sequence[str], rows: Iterable[Sequence[str]], left: Collection[str] = ()
) -> str:
    """Never cut to fit, since half a number is a wrong one. `left` names the columns of text."""
    columns = [
        # Two lines of heading keep most tables within 80 columns.
        Column(Text("\n".join(name.rsplit(" ", 1))), justify="left" if name in left else "right")
        for name in headings
    ]
    rule = box.Box(str(box.SIMPLE_HEAD).replace("─", "-"), ascii=True)
    table = Table(*columns, box=rule, show_edge=False, pad_edge=False, collapse_padding=True)
    for row in rows:
        table.add_row(*map(Text, row))  # Text, so that a user's [brackets] are not read as markup
    drawn = io.StringIO()
    Console(file=drawn, width=10_000, color_system=None, force_jupyter=False).print(table)
    return "\n".join(line.rstrip() for line in drawn.getvalue().splitlines())
