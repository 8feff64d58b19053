"""The report on a difficulty dataset."""

from collections import Counter
from collections.abc import Container, Iterable, Mapping
from typing import Any

import pyarrow as pa

from pipeline.commands.report import charts, formats, shared
from pipeline.commands.report.document import Column, Document, Listing, Section, board, text
from pipeline.commands.report.shared import MOST_CHARTED, MOST_DRAWN, GoalLabels
from pipeline.measures.datasets import contents_by_goal
from pipeline.measures.distribution import ByLength, Figures
from pipeline.measures.scan import Chunk, TopRows, fetch, stream
from pipeline.measures.timing import progress
from pipeline.settings.splits import in_usual_order
from pipeline.store.datasets import ESTIMATES, UNSOLVABLE, data_files, dataset_schema
from pipeline.store.goals import Goals
from pipeline.store.locations import Location
from pipeline.store.manifest import Manifest

_GROUPS = ("length", "tier", "split")
_EFFORT = "search_effort"
_LABELS = ("optimal_solutions", "misplaced", "flow_estimate", _EFFORT)
_ASKED = {"Lengths asked": "lengths", "Boards a length": "per_length", "Seed": "seed"}


class _DatasetTally:
    """The boards of one goal, or of all."""

    def __init__(self, labels: Iterable[str]) -> None:
        self.labels = {name: ByLength() for name in labels}
        self._counts = Counter[tuple[Any, ...]]()  # by length, tier and split

    def add(self, chunk: Chunk) -> None:
        columns = {name: chunk.batch[name] for name in _GROUPS}
        table = pa.table(columns | {"length": columns["length"].fill_null(UNSOLVABLE)}).drop_null()
        for group in table.group_by(_GROUPS).aggregate([([], "count_all")]).to_pylist():
            self._counts[tuple(group[name] for name in _GROUPS)] += group["count_all"]
        for name, by_length in self.labels.items():
            by_length.add(chunk.numbers("length"), chunk.numbers(name))

    def by(self, *names: str) -> Counter[Any]:
        """Boards for each value, or each tuple of values, by length with the unsolvable last."""
        found = Counter[Any]()
        for group in sorted(self._counts, key=lambda group: (group[0] < 0, group[0])):
            values = tuple(group[_GROUPS.index(name)] for name in names)
            found[values if len(names) > 1 else values[0]] += self._counts[group]
        return found

    def lengths(self) -> Counter[int]:
        return Counter({length: n for length, n in self.by("length").items() if length >= 0})

    def figures(self) -> Figures:
        splits = self.by("split")
        return {
            "rows": splits.total(),
            **shared.length_figures(self.lengths()),
            "tiers": dict(self.by("tier")),
            "splits": {name: splits[name] for name in in_usual_order(splits)},
        }


def _scan(
    folder: Location, manifest: Manifest
) -> tuple[_DatasetTally, dict[str, _DatasetTally], list[Figures]]:
    """All the boards, those of each goal if there are several, and the longest."""
    files, goals = data_files(folder), Goals.of(manifest)
    schema = dataset_schema(manifest.settings)
    labels = [name for name in _LABELS if name in schema.names]
    whole, hardest = _DatasetTally(labels), TopRows()
    tallies = {name: _DatasetTally(labels) for name in goals.labels()}
    for chunk in stream(files, [*_GROUPS, *labels, "goal"], schema):
        whole.add(chunk)
        hardest.add(chunk, "length", _EFFORT if _EFFORT in labels else "length")
        for name, own in chunk.by_goal(goals):
            tallies[name].add(own)
    longest = fetch(hardest.addresses, ["board", "moves", *_GROUPS, *labels, "goal"], schema)
    return whole, {name: own for name, own in tallies.items() if own.by("length")}, longest


def describe_dataset(folder: Location, manifest: Manifest) -> Document:
    whole, apart, longest = _scan(folder, manifest)
    summary: Figures = {
        "complete": manifest.complete and whole.by("length").total() == manifest.rows,
        "search_version": manifest.search_version,
        **whole.figures(),
        "by_goal": {name: own.figures() for name, own in apart.items()},
        "hardest": longest,
    }
    headlines = {"Boards": f"{summary['rows']:,}"}
    headlines |= {} if apart else shared.length_headlines(summary["length"])
    headlines |= {f"In {text(name)}": f"{count:,}" for name, count in summary["splits"].items()}
    asked = {label: manifest.settings.get(name) for label, name in _ASKED.items()}
    facts = {label: text(value) for label, value in asked.items() if value is not None}
    goals, tallies = GoalLabels(apart), apart or {"": whole}
    return Document(
        folder,
        manifest,
        summary,
        headlines,
        [
            _contents(tallies, summary, goals),
            _difficulty(tallies, goals),
            _hardest(longest, whole.labels, goals),
        ],
        shared.provenance(manifest, facts),
        shared.unfinished("dataset", progress(folder, manifest))
        | _warnings(manifest, summary["complete"], goals),
        goals.puzzles,
    )


def _warnings(manifest: Manifest, complete: bool, goals: GoalLabels) -> dict[str, object]:
    damaged = "The files do not hold the rows that the manifest counts; run `knightshift verify`."
    notes: dict[str, object] = {damaged: manifest.complete and not complete}
    for own in contents_by_goal(manifest) if complete else ():
        of = f"{goals(own.puzzle.goal)}: " if goals.puzzles else ""
        notes |= {f"{of}{shortage}": True for shortage in own.shortages}
    return notes


def _contents(tallies: Mapping[str, _DatasetTally], summary: Figures, goals: GoalLabels) -> Section:
    splits, histograms = list(summary["splits"]), []
    for goal, own in list(tallies.items())[:MOST_CHARTED]:
        counts, title = own.by("length", "split"), f"Optimal lengths{goals.in_title(goal)}"
        stacks = {text(name): {n: counts[n, name] for n in own.lengths()} for name in splits}
        histograms.append(charts.Histogram(title, "Boards at each length, by split.", stacks))
    tiers = {text(name): count for name, count in summary["tiers"].items()}
    records = [{"goal": name, **own} for name, own in summary["by_goal"].items()]
    columns = [Column("Boards", "rows"), Column("Lengths", "length", shared.span_of)]
    return Section(
        "Contents",
        [*histograms, charts.Bars("Tiers", "A board's tier follows from its length alone.", tiers)],
        [
            Listing(
                "Boards by goal", [*goals.columns, *columns, *goals.explained(records)], records
            ),
            *(_counts(tallies, group, splits, goals) for group in ("tier", "length")),
        ],
    )


def _counts(
    tallies: Mapping[str, _DatasetTally], group: str, splits: list[str], goals: GoalLabels
) -> Listing:
    records = []
    for goal, own in tallies.items():
        counts, pairs = own.by(group, "split"), own.by(group, "length")
        for value, count in own.by(group).items():
            lengths = [length for each, length in pairs if each == value]
            span = formats.span(lengths[0] if lengths[0] >= 0 else None, lengths[-1])
            name = "unsolvable" if value == UNSOLVABLE else value
            record = {"goal": goal, group: name, "lengths": span, "boards": count}
            records.append(record | {f"in {name}": counts[value, name] for name in splits})
    columns = [
        *goals.columns,
        Column(group.capitalize(), group, text),
        *([Column("Lengths", "lengths", str)] if group != "length" else []),
        Column("Boards", "boards"),
        *(Column(text(name), f"in {name}") for name in splits),
    ]
    return Listing(f"Boards by {group}", columns, records, folded=group == "length")


def _difficulty(tallies: Mapping[str, _DatasetTally], goals: GoalLabels) -> Section:
    drawn = [(goal, own.labels) for goal, own in tallies.items()][:MOST_DRAWN]
    solutions = {goals(goal): own["optimal_solutions"] for goal, own in drawn}
    efforts = {goals(goal) or "flow": own[_EFFORT] for goal, own in drawn if _EFFORT in own}
    return Section(
        "Difficulty",
        [
            charts.Lines(
                "Optimal solutions against length",
                f"The median number of shortest solutions that a board has. {charts.BAND}",
                {label: charts.against_length(own, least=1) for label, own in solutions.items()},
                y=charts.Axis("Optimal solutions", log=True),
            ),
            *(
                charts.estimates_chart(
                    {name: own[name] for name in ESTIMATES}, goals.in_title(goal)
                )
                for goal, own in drawn[:MOST_CHARTED]
            ),
            charts.effort_chart(efforts, "the boards with search_effort"),
        ],
    )


def _hardest(longest: list[Figures], labels: Container[str], goals: GoalLabels) -> Section:
    known = {"optimal_solutions": "Optimal solutions", _EFFORT: "Search effort"}
    columns = [
        Column("Length", "length"),
        Column("Board", "board", board),
        *(Column(heading, name) for name, heading in known.items() if name in labels),
        Column("Split", "split", text),
        *goals.columns,
    ]
    table = Listing("Longest solutions", columns, longest)
    return Section("Hardest boards", tables=[table], walks=shared.walks(longest))
