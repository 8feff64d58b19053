"""`report --figures`: each chart as a PDF of its own, with its numbers beside it as CSV."""

import csv
import io
import math
import re
from collections.abc import Iterator
from itertools import chain, count

from pipeline.commands.report import drawing
from pipeline.commands.report.document import Document
from pipeline.store.exported import make_room
from pipeline.store.locations import Location

_WIDTH = 5.2  # inches: about that of a paper's text
_LONGEST_NAME = 80


def save_figures(document: Document, folder: Location, overwrite: bool) -> None:
    files = dict(_files(document))
    names = re.compile("|".join(map(re.escape, files)))
    there = make_room(folder, names, files.items(), overwrite)
    for name in files.keys() - there:
        (folder / name).write_bytes(files[name])


def _files(document: Document) -> Iterator[tuple[str, bytes]]:
    taken = set[str]()
    for chart in (chart for section in document.sections for chart in section.charts):
        stem = "-".join(re.findall("[a-z0-9]+", chart.title.lower()))[:_LONGEST_NAME]
        names = chain([stem], (f"{stem}-{number}" for number in count(2)))
        taken.add(name := next(name for name in names if name not in taken))
        yield f"{name}.pdf", drawing.pdf(chart, _WIDTH)
        rows = ([_cell(value) for value in row] for row in chart.numbers())
        csv.writer(table := io.StringIO(), lineterminator="\n").writerows(rows)
        yield f"{name}.csv", table.getvalue().encode()


def _cell(value: object) -> object:
    return None if isinstance(value, float) and math.isnan(value) else value
