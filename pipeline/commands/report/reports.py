"""`report`: finds out what a folder holds, and prints it or writes its page."""

import shutil
import sys
import textwrap
from collections.abc import Callable
from typing import Any

from pyarrow import fs

from pipeline.commands.report.benchmark import describe_benchmark
from pipeline.commands.report.dataset import describe_dataset
from pipeline.commands.report.document import Document, Listing
from pipeline.commands.report.grades import describe_grades
from pipeline.commands.report.run import describe_run
from pipeline.errors import UsageError
from pipeline.measures.benchmark.comparison import Comparison
from pipeline.settings.execution import StorageSettings
from pipeline.store import layout
from pipeline.store.goals import Goals
from pipeline.store.locations import Location, PathLike
from pipeline.store.manifest import Manifest, find_manifest, read_manifest
from pipeline.store.outages import retry_timeout
from pipeline.terminal import facts_table
from pipeline.terminal.tables import text_table

_DESCRIBERS: dict[str, Callable[[Location, Manifest], Document]] = {
    "run": describe_run,
    "dataset": describe_dataset,
    "grades": describe_grades,
    "benchmark": lambda folder, manifest: describe_benchmark(Comparison(folder, manifest)),
}
_PAGE_START = b"<!doctype html>"
_PROSE_WIDTH = 100
_ASCII = str.maketrans({"–": "-", "×": "x", "µ": "u", "…": "..."})


class Report:
    """`str` gives the tables that the command prints, and `as_dict` what `--json` prints."""

    def __init__(self, document: Document) -> None:
        self._document = document

    def as_dict(self) -> dict[str, Any]:
        folder, manifest = self._document.folder, self._document.manifest
        return {
            "kind": manifest.kind,
            "path": str(folder),
            "goal": Goals.of(manifest).name,
            "settings": manifest.settings,
            **self._document.figures,
        }

    def html(self) -> str:
        """One page that needs no other file and no network."""
        from pipeline.commands.report.page import render  # Matplotlib is slow to import

        return render(self._document)

    def __str__(self) -> str:
        return _as_text(self._document)


def _as_text(document: Document) -> str:
    width = min(shutil.get_terminal_size().columns, _PROSE_WIDTH)
    indent = max(map(len, [*document.headlines, *document.facts])) + 2
    blocks = [
        f"{document.manifest.kind.capitalize()}: {document.name}",
        *(textwrap.fill(f"Note: {warning}", width) for warning in document.notes),
        *(facts_table(pairs.items(), indent) for pairs in (document.headlines, document.facts)),
        *(
            _table(t, width)
            for each in document.sections
            for t in each.tables
            if t.most_in_terminal != 0
        ),
    ]
    shown, encoding = "\n\n".join(blocks), getattr(sys.stdout, "encoding", None) or "utf-8"
    if not encoding.lower().startswith("utf"):
        shown = shown.translate(_ASCII).encode(encoding, "backslashreplace").decode(encoding)
    return shown


def _table(table: Listing, width: int) -> str:
    left = [column.heading for column in table.columns if column.style != "number"]
    rows = table.rows[: table.most_in_terminal]
    lines = [text_table([column.heading for column in table.columns], rows, left)]
    if more := len(table.records) - len(rows):
        lines.append(f"and {more:,} more, which --html and --json list")
    return "\n".join([table.title, *textwrap.wrap(table.note, width), *lines])


def report(
    folder: PathLike,
    *,
    html: PathLike | None = None,
    s3_endpoint: str | None = None,
    storage_timeout: float | None = None,
    figures: PathLike | None = None,
    overwrite: bool = False,
) -> Report:
    """Summarise a run, a dataset, grades or a benchmark, finished or not.

    `html` names a page to write, and `figures` a folder for each chart as PDF and CSV.
    """
    storage = StorageSettings.load(s3_endpoint=s3_endpoint, storage_timeout=storage_timeout)
    with retry_timeout(storage.storage_timeout):
        location = Location.of(folder, s3_endpoint)
        if _is_parquet_folder(location) and not find_manifest(location):
            location = location.parent
        manifest = read_manifest(location, *_DESCRIBERS)
        page = page_location(html, s3_endpoint)
        document = _DESCRIBERS[manifest.kind](location, manifest)
        if figures is not None:
            from pipeline.commands.report.figures import save_figures  # Matplotlib is slow

            target = Location.of(figures, s3_endpoint)
            if _is_parquet_folder(target) or _is_parquet_folder(target.parent):
                raise UsageError(f"figures in {target} would break Parquet readers")
            save_figures(document, target, overwrite)
        return _published(document, page)


def benchmark_report(comparison: Comparison, page: Location | None) -> Report:
    return _published(describe_benchmark(comparison), page)


def _published(document: Document, page: Location | None) -> Report:
    found = Report(document)
    if page is not None:
        try:
            page.write_bytes(found.html().encode())
        except OSError as error:
            raise UsageError(f"cannot write {page}: {error.strerror or error}") from None
    return found


def page_location(html: PathLike | None, s3_endpoint: str | None) -> Location | None:
    """Refuses a place where the page would destroy something."""
    if html is None:
        return None
    page = Location.of(html, s3_endpoint)
    if _is_parquet_folder(page.parent):
        raise UsageError(f"a page in {page.parent} would break Parquet readers; put it elsewhere")
    if page.exists() and not _may_be_replaced(page):
        raise UsageError(f"{page} exists and is no HTML file; give --html another name")
    return page


def _is_parquet_folder(folder: Location) -> bool:
    names = (layout.RESULTS, layout.DATA, layout.TASKS)
    return folder.name in names and find_manifest(folder.parent) is not None


def _may_be_replaced(page: Location) -> bool:
    if page.info().type != fs.FileType.File or page.path.startswith(("/dev/", "/proc/")):
        return False
    if page.name.lower().endswith((".html", ".htm")):
        return True
    with page.open() as file:
        return file.read(len(_PAGE_START)).lower() in (b"", _PAGE_START)
