"""The report on a difficulty dataset."""

from collections import Counter
from typing import Any

import numpy as np
import pyarrow as pa

from pipeline.commands.dataset.card import shortfalls, spans
from pipeline.commands.dataset.splits import in_usual_order
from pipeline.commands.measures.columns import Chunk, column_names, fetch, stream
from pipeline.commands.measures.distribution import ByLength
from pipeline.commands.measures.leaders import Leaders
from pipeline.commands.report import charts, formats, shared
from pipeline.commands.report.document import Column, Document, Record, Section, Table, board, text
from pipeline.settings.search import puzzle_of
from pipeline.store.locations import Location
from pipeline.store.manifest import Manifest

_GROUPS = ("length", "tier", "split")
_LABELS = ("optimal_solutions", "misplaced", "flow_estimate", "search_effort")


class _Scan:
    def __init__(self, files: list[Location]) -> None:
        present = column_names(files[0]) if files else []
        self.labels = {name: ByLength() for name in _LABELS if name in present}
        self.counts = Counter[tuple[Any, ...]]()  # by length, tier and split
        self.hardest = Leaders()
        for chunk in stream(files, [*_GROUPS, *self.labels]):
            self._add(chunk)

    def by(self, *names: str) -> Counter[Any]:
        """Boards for each value, or each tuple of values, in order of length."""
        found = Counter[Any]()
        for group in sorted(self.counts, key=lambda group: group[0]):
            values = tuple(group[_GROUPS.index(name)] for name in names)
            found[values if len(names) > 1 else values[0]] += self.counts[group]
        return found

    def _add(self, chunk: Chunk) -> None:
        table = pa.Table.from_batches([chunk.batch]).select(_GROUPS).drop_null()
        for group in table.group_by(_GROUPS).aggregate([([], "count_all")]).to_pylist():
            self.counts[tuple(group[name] for name in _GROUPS)] += group["count_all"]
        lengths = chunk.numbers("length")
        for name, by_length in self.labels.items():
            by_length.add(lengths, chunk.numbers(name))
        searched = "search_effort" in self.labels
        ties = chunk.numbers("search_effort") if searched else np.zeros(len(lengths))
        self.hardest.add(chunk, lengths, ties)


def describe_dataset(folder: Location, manifest: Manifest) -> Document:
    data = folder / "data"
    files = [data / each.base_name for each in data.children() if each.extension == "parquet"]
    scan = _Scan(files)
    summary = _summary(folder, manifest, scan)
    headlines = {"Boards": f"{summary['rows']:,}", **shared.length_headlines(summary["length"])}
    headlines |= {f"In {text(name)}": f"{count:,}" for name, count in summary["splits"].items()}
    return Document(
        "dataset",
        text(folder.name),
        puzzle_of(manifest.goal),
        summary,
        headlines,
        [_contents(scan, summary), _difficulty(scan), _hardest(scan, summary)],
        shared.provenance(manifest, _facts(manifest)),
        _warnings(manifest, summary),
    )


def _summary(folder: Location, manifest: Manifest, scan: _Scan) -> dict[str, Any]:
    lengths, splits = scan.by("length"), scan.by("split")
    return {
        "kind": "dataset",
        "path": str(folder),
        "goal": puzzle_of(manifest.goal).name,
        "complete": manifest.complete and lengths.total() == manifest.rows,
        "rows": lengths.total(),
        "settings": manifest.settings,
        "search_version": manifest.search_version,
        "lengths": shared.by_length_keys(lengths),
        "length": shared.length_figures(lengths),
        "tiers": dict(scan.by("tier")),
        "splits": {name: splits[name] for name in in_usual_order(splits)},
        "hardest": fetch(scan.hardest.places, ["board", "moves", *_GROUPS, *scan.labels]),
    }


def _facts(manifest: Manifest) -> dict[str, str]:
    names = {"Lengths asked": "lengths", "Boards a length": "per_length", "Seed": "seed"}
    settings = manifest.settings
    return {label: text(settings[name]) for label, name in names.items() if name in settings}


def _warnings(manifest: Manifest, summary: Record) -> list[str]:
    if not manifest.complete:
        return ["This dataset is not finished. If it has stopped, the same command resumes it."]
    if not summary["complete"]:
        return [
            "The files do not hold the rows that the manifest counts; run `knightshift verify`."
        ]
    exhausted, unfilled = shortfalls(manifest)
    notes = {
        "Fewer boards exist than were asked for at length {}; all of them are here.": exhausted,
        "The budget of candidates ran out before length {} was filled.": unfilled,
    }
    return [note.format(spans(lengths)) for note, lengths in notes.items() if lengths]


def _contents(scan: _Scan, summary: Record) -> Section:
    splits = list(summary["splits"])
    cells, lengths = scan.by("length", "split"), scan.by("length")
    stacks = {text(name): {length: cells[length, name] for length in lengths} for name in splits}
    per_split = [Column(text(name), f"in {name}") for name in splits]
    by_length = [
        {"length": length, "boards": count} | {f"in {name}": cells[length, name] for name in splits}
        for length, count in lengths.items()
    ]
    tiers = [Column("Tier", "tier", text), Column("Lengths", "lengths", str)]
    boards = Column("Boards", "boards")
    return Section(
        "Contents",
        [
            charts.Histogram("Optimal lengths", "Boards at each length, by split.", stacks),
            charts.Bars(
                "Tiers",
                "A board's tier follows from its length alone.",
                charts.BOARDS,
                {text(name): count for name, count in summary["tiers"].items()},
            ),
        ],
        [
            Table("Boards by tier", [*tiers, boards, *per_split], _tier_records(scan, splits)),
            Table(
                "Boards by length",
                [Column("Length", "length"), boards, *per_split],
                by_length,
                folded=True,
            ),
        ],
    )


def _tier_records(scan: _Scan, splits: list[str]) -> list[Record]:
    cells, records = scan.by("tier", "split"), list[Record]()
    for tier, count in scan.by("tier").items():
        lengths = [length for own, length in scan.by("tier", "length") if own == tier]
        record = {
            "tier": tier,
            "lengths": formats.span(min(lengths), max(lengths)),
            "boards": count,
        }
        records.append(record | {f"in {name}": cells[tier, name] for name in splits})
    return records


def _difficulty(scan: _Scan) -> Section:
    labels = {name: scan.labels.get(name, ByLength()) for name in _LABELS}
    lengths = list(scan.by("length"))
    estimates = [
        *(charts.against_length(name, labels[name]) for name in ("flow_estimate", "misplaced")),
        charts.Line("true length", lengths, lengths, style="guide"),
    ]
    return Section(
        "Difficulty",
        [
            charts.Lines(
                "Optimal solutions against length",
                f"The median number of shortest solutions that a board has. {charts.BAND}",
                charts.LENGTH,
                charts.Axis("Optimal solutions", log=True),
                [charts.against_length("", labels["optimal_solutions"], least=1)],
            ),
            charts.Lines(
                "Estimates against length",
                f"The further below the true length, the more a board deceives. {charts.BAND}",
                charts.LENGTH,
                charts.Axis("Median estimate (moves)", whole=True),
                estimates,
            ),
            charts.effort_chart({"flow": labels["search_effort"]}, "the boards with search_effort"),
        ],
    )


def _hardest(scan: _Scan, summary: Record) -> Section:
    known = {"optimal_solutions": "Optimal solutions", "search_effort": "Search effort"}
    columns = [
        Column("Length", "length"),
        Column("Board", "board", board),
        *(Column(heading, name) for name, heading in known.items() if name in scan.labels),
        Column("Split", "split", text),
    ]
    table = Table("Longest solutions", columns, summary["hardest"])
    return Section("Hardest boards", tables=[table], walks=shared.walks(summary["hardest"]))
