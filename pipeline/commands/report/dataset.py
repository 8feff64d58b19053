"""The report on a difficulty dataset."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

import pyarrow as pa

from pipeline.commands.dataset.card import shortfalls, spans
from pipeline.commands.dataset.labels import dataset_schema
from pipeline.commands.dataset.splits import in_usual_order
from pipeline.commands.measures.columns import Figures, fetch, stream
from pipeline.commands.measures.distribution import ByLength
from pipeline.commands.measures.leaders import Leaders
from pipeline.commands.report import charts, formats, shared
from pipeline.commands.report.document import Column, Document, Listing, Section, board, text
from pipeline.settings.search import puzzle_of
from pipeline.store import layout
from pipeline.store.locations import Location
from pipeline.store.manifest import Manifest

_GROUPS = ("length", "tier", "split")
_EFFORT = "search_effort"
_LABELS = ("optimal_solutions", "misplaced", "flow_estimate", _EFFORT)
_ASKED = {"Lengths asked": "lengths", "Boards a length": "per_length", "Seed": "seed"}


class _Scan:
    def __init__(self, data: Location, schema: pa.Schema) -> None:
        files = [data / each.base_name for each in data.children() if each.extension == "parquet"]
        self.labels = {name: ByLength() for name in _LABELS if name in schema.names}
        self.counts, hardest = Counter[tuple[Any, ...]](), Leaders()  # by length, tier and split
        for chunk in stream(files, [*_GROUPS, *self.labels], schema):
            table = pa.table(chunk.batch).select(_GROUPS).drop_null()
            for group in table.group_by(_GROUPS).aggregate([([], "count_all")]).to_pylist():
                self.counts[tuple(group[name] for name in _GROUPS)] += group["count_all"]
            for name, by_length in self.labels.items():
                by_length.add(chunk.numbers("length"), chunk.numbers(name))
            hardest.add(chunk, "length", _EFFORT if _EFFORT in self.labels else "length")
        self.hardest = fetch(hardest.marks, ["board", "moves", *_GROUPS, *self.labels], schema)

    def by(self, *names: str) -> Counter[Any]:
        """Boards for each value, or each tuple of values, in order of length."""
        found = Counter[Any]()
        for group in sorted(self.counts, key=lambda group: group[0]):
            values = tuple(group[_GROUPS.index(name)] for name in names)
            found[values if len(names) > 1 else values[0]] += self.counts[group]
        return found


def describe_dataset(folder: Location, manifest: Manifest) -> Document:
    settings = manifest.settings
    scan = _Scan(folder / layout.DATA, dataset_schema(puzzle_of(manifest.goal), settings["effort"]))
    lengths, splits = scan.by("length"), scan.by("split")
    summary: Figures = {
        "complete": manifest.complete and lengths.total() == manifest.rows,
        "rows": lengths.total(),
        "search_version": manifest.search_version,
        **shared.length_figures(lengths),
        "tiers": dict(scan.by("tier")),
        "splits": {name: splits[name] for name in in_usual_order(splits)},
        "hardest": scan.hardest,
    }
    headlines = {"Boards": f"{summary['rows']:,}", **shared.length_headlines(summary["length"])}
    headlines |= {f"In {text(name)}": f"{count:,}" for name, count in summary["splits"].items()}
    facts = {label: text(settings.get(name)) for label, name in _ASKED.items()}
    return Document(
        folder,
        manifest,
        summary,
        headlines,
        [_contents(scan, summary), _difficulty(scan), _hardest(scan)],
        shared.provenance(manifest, facts),
        _warnings(manifest, summary["complete"]),
    )


def _warnings(manifest: Manifest, complete: bool) -> dict[str, object]:
    exhausted, unfilled = map(spans, shortfalls(manifest) if complete else ([], []))
    return {
        "This dataset is not finished. If it has stopped, the same command "
        "resumes it.": not manifest.complete,
        "The files do not hold the rows that the manifest counts; run "
        "`knightshift verify`.": manifest.complete and not complete,
        f"Fewer boards exist than were asked for at length {exhausted}; all are here.": exhausted,
        f"The budget of candidates ran out before length {unfilled} was filled.": unfilled,
    }


def _contents(scan: _Scan, summary: Figures) -> Section:
    cells, lengths = scan.by("length", "split"), scan.by("length")
    stacks = {text(name): {n: cells[n, name] for n in lengths} for name in summary["splits"]}
    tiers = {text(name): count for name, count in summary["tiers"].items()}
    return Section(
        "Contents",
        [
            charts.Histogram("Optimal lengths", "Boards at each length, by split.", stacks),
            charts.Bars("Tiers", "A board's tier follows from its length alone.", tiers),
        ],
        [_counts(scan, "tier", summary["splits"]), _counts(scan, "length", summary["splits"])],
    )


def _counts(scan: _Scan, group: str, splits: Iterable[str]) -> Listing:
    cells, records = scan.by(group, "split"), []
    for value, count in scan.by(group).items():
        lengths = [length for own, length in scan.by(group, "length") if own == value]
        record = {group: value, "lengths": formats.span(lengths[0], lengths[-1]), "boards": count}
        records.append(record | {f"in {name}": cells[value, name] for name in splits})
    columns = [
        Column(group.capitalize(), group, text),
        *([Column("Lengths", "lengths", str)] if group != "length" else []),
        Column("Boards", "boards"),
        *(Column(text(name), f"in {name}") for name in splits),
    ]
    return Listing(f"Boards by {group}", columns, records, folded=group == "length")


def _difficulty(scan: _Scan) -> Section:
    labels = {name: scan.labels.get(name, ByLength()) for name in _LABELS}
    estimates = {name: labels[name] for name in ("flow_estimate", "misplaced")}
    return Section(
        "Difficulty",
        [
            charts.Lines(
                "Optimal solutions against length",
                f"The median number of shortest solutions that a board has. {charts.BAND}",
                {"": charts.against_length(labels["optimal_solutions"], least=1)},
                y=charts.Axis("Optimal solutions", log=True),
            ),
            charts.estimates_chart(estimates),
            charts.effort_chart({"flow": labels["search_effort"]}, "the boards with search_effort"),
        ],
    )


def _hardest(scan: _Scan) -> Section:
    known = {"optimal_solutions": "Optimal solutions", "search_effort": "Search effort"}
    columns = [
        Column("Length", "length"),
        Column("Board", "board", board),
        *(Column(heading, name) for name, heading in known.items() if name in scan.labels),
        Column("Split", "split", text),
    ]
    table = Listing("Longest solutions", columns, scan.hardest)
    return Section("Hardest boards", tables=[table], walks=shared.walks(scan.hardest))
