"""The report on a folder of grades."""

import json
from collections import Counter
from collections.abc import Iterator, Mapping
from functools import partial

from pipeline.commands.report import charts, formats, shared
from pipeline.commands.report.document import Column, Document, Listing, Section, text
from pipeline.commands.report.shared import MOST_CHARTED, GoalLabels
from pipeline.measures.distribution import Figures
from pipeline.measures.grade_summary import interval_text
from pipeline.measures.grades import grade_statistics, truncated_answers
from pipeline.measures.scan import result_files, stream
from pipeline.measures.timing import progress
from pipeline.store import layout
from pipeline.store.grades import GRADE_SCHEMA, VERDICTS
from pipeline.store.locations import Location
from pipeline.store.manifest import Manifest
from pipeline.store.parts import list_parts, tile
from pipeline.terminal import counted

_MOST_LINES = 12
_MOST_BANDS = 4
_MOST_LISTED = 100  # groups
_RATES = {"solve_rate": "Solve rate", "optimal_rate": "Optimal rate", "mean_score": "Mean score"}
_UNREAD = {"unparsable_rate": "Unparsable", "truncated_rate": "Truncated"}
_MEANINGS = {
    "solve_rate": "The share of answers that reach the goal.",
    "optimal_rate": "The share of answers that reach it in the fewest moves.",
    "mean_score": "1 for an optimal answer, over 0.5 for any solution, and less for progress.",
    "unparsable_rate": "The share of replies that give no readable answer, cut off or not.",
    "truncated_rate": "The share of replies that were cut off. They count as unparsable too.",
}
_INTERVALS = "In brackets are 95% intervals, with a board as the unit. Invalid rows are left out."


def describe_grades(folder: Location, manifest: Manifest) -> Document:
    verdicts = Counter[str]()
    for chunk in stream(result_files(folder), ["verdict"], GRADE_SCHEMA):
        verdicts.update(chunk.counts("verdict"))
    summary: Figures = {
        "complete": manifest.complete
        and tile(list_parts(folder / layout.RESULTS), manifest.rows or 0),
        "rows": manifest.rows,
        "search_version": manifest.search_version,
        "verdicts": dict.fromkeys(VERDICTS, 0) | verdicts,
        **json.loads(json.dumps(grade_statistics(folder, manifest))),  # for its keys as text
        "progress": progress(folder, manifest),
    }
    goals = GoalLabels(summary["by_goal"])
    groups = [
        {"goal": goal, "group": group, **statistics}
        for goal, own in (summary["by_goal"] or {"": summary}).items()
        for group, statistics in (own["by_group"] or {"": own}).items()
    ]
    listed, names = groups[:_MOST_LISTED], goals.columns
    if summary["by_group"]:
        names.append(Column(text(summary["group_by"], 40), "group", _group_label, "text"))
    found = {text(name): count for name, count in summary["verdicts"].items() if count}
    bars = charts.Bars(
        "Answers by verdict", "All of them together.", found, y=charts.Axis("Answers", whole=True)
    )
    counts = shared.count_table("Counts of verdicts", "Verdict", found, "Answers")
    return Document(
        folder,
        manifest,
        summary,
        _headlines(summary, len(groups)),
        [
            Section("Accuracy", tables=[_overall(listed, names, goals), _differences(summary)]),
            Section("By length", [*_length_charts(groups, goals)], [_by_length(listed, names)]),
            Section(
                "Several answers to a board",
                [*_pass_charts(groups, goals)],
                [_passes(listed, names)],
            ),
            Section("Verdicts", [bars], [counts]),
        ],
        shared.provenance(manifest, _facts(manifest.settings)),
        _warnings(manifest, summary, len(groups)),
        goals.puzzles,
    )


def _headlines(summary: Figures, groups: int) -> dict[str, str]:
    whole = summary["all"]
    found = {"Answers": f"{sum(summary['verdicts'].values()):,}", "Boards": f"{whole['boards']:,}"}
    if groups == 1:  # one rate over several models or puzzles would describe none of them
        found |= {label: _estimate(key, whole[key]) for key, label in _RATES.items() if whole[key]}
        found |= {label: _share(whole[key]) for key, label in _UNREAD.items() if whole["answers"]}
    return found | shared.progress_headlines(summary["progress"])


def _facts(settings: Figures) -> dict[str, str]:
    named = {"Answers in": "moves_column", "Lengths from": "length_column", "Groups": "group_by"}
    facts = {label: text(settings[name]) for label, name in named.items() if settings.get(name)}
    return facts | {"Read as": "the answer that a reply gives" * bool(settings.get("extract"))}


def _warnings(manifest: Manifest, summary: Figures, groups: int) -> dict[str, object]:
    unplaced = summary["all"]["answers"] - sum(f["answers"] for f in summary["by_length"].values())
    unproven = summary["verdicts"].get("unproven", 0)
    cut_off = truncated_answers(summary["all"]) or 0
    return {
        **shared.unfinished("grading", summary["progress"]),
        "The results do not hold the rows that the manifest counts. The command that graded "
        "them repairs that.": manifest.complete and not summary["complete"],
        f"The search ran out on {counted(unproven, 'answer')} that may be optimal, so the optimal "
        "rate and the mean score may be too low.": unproven,
        f"A limit on tokens cut off {counted(cut_off, 'answer')}. Those count as unparsable, "
        "however well the model would have planned.": cut_off,
        f"The figures by length leave out {counted(unplaced, 'answer')} to boards that have no "
        "solution, or whose optimal length is not known.": unplaced,
        f"The tables show the first {_MOST_LISTED} of {groups:,} groups; `--json` has "
        "them all.": groups > _MOST_LISTED,
    }


def _group_label(group: str) -> str:
    return text(group) or "(empty)"


def _estimate(key: str, estimate: Figures) -> str:
    if key == "mean_score":
        return "{value:.3f} [{low:.3f}, {high:.3f}]".format(**estimate)
    low, high = 100 * estimate["low"], 100 * estimate["high"]
    return f"{formats.percent(estimate['value'])} [{low:.1f}, {high:.1f}]"


def _estimates(headings: Mapping[str, str]) -> list[Column]:
    return [Column(heading, key, partial(_estimate, key)) for key, heading in headings.items()]


def _share(estimate: Figures | None) -> str:
    return formats.percent(estimate["value"]) if estimate else "unknown"


def _with_shares(figures: Figures) -> Figures:
    return figures | {key: _share(figures[key]) for key in _UNREAD if figures["answers"]}


def _rate_columns() -> list[Column]:
    return [*_estimates(_RATES), *(Column(heading, key, str) for key, heading in _UNREAD.items())]


def _differences(summary: Figures) -> Listing:
    pairs = [pair for pair in summary["differences"] if pair["boards"]]
    records = [pair | dict(zip(("first", "second"), pair["groups"], strict=True)) for pair in pairs]
    columns = [
        *(Column(key.capitalize(), key, _group_label, "text") for key in ("first", "second")),
        *(Column(name, key, partial(interval_text, key, sign="+")) for key, name in _RATES.items()),
        Column("Boards", "boards"),
    ]
    note = "The first less the second, on the boards that both answered; for rates, in points."
    if len(records) > _MOST_LISTED:
        note += f" These are the first {_MOST_LISTED} pairs; `--json` has them all."
    return Listing("Paired differences", columns, records[:_MOST_LISTED], note)


def _overall(groups: list[Figures], names: list[Column], goals: GoalLabels) -> Listing:
    records = [group | _with_shares(group["all"]) for group in groups]
    counts = [Column("Answers", "answers"), Column("Boards", "boards")]
    columns = [*names, *_rate_columns(), *counts, *goals.explained(records)]
    return Listing("Rates", columns, records, _INTERVALS)


def _by_length(groups: list[Figures], names: list[Column]) -> Listing:
    records = [
        group | _with_shares(figures) | {"length": length}
        for group in groups
        for length, figures in group["by_length"].items()
    ]
    columns = [
        *names,
        Column("Length", "length", str),
        *_rate_columns(),
        Column("Answers", "answers"),
    ]
    return Listing("Rates by length", columns, records, folded=True)


def _passes(groups: list[Figures], names: list[Column]) -> Listing:
    records = [
        group | figures | {"k": k}
        for group in groups
        for k, figures in group["all"]["pass_at_k"].items()
    ]
    rates = _estimates({"solved": "Any solves", "optimal": "Any is optimal"})
    columns = [*names, Column("k", "k", str), *rates, Column("Boards", "boards")]
    note = "The unbiased chance with k answers, over the boards that have at least k."
    return Listing("pass@k", columns, records, note)


def _panels(groups: list[Figures], goals: GoalLabels) -> Iterator[tuple[str, dict[str, Figures]]]:
    """What shares a chart, with the end of its title: the groups of one goal, or else the goals."""
    if not any(each["group"] for each in groups):
        yield "", {goals(each["goal"]): each for each in groups}
        return
    for goal in list(dict.fromkeys(each["goal"] for each in groups))[:MOST_CHARTED]:
        own = {_group_label(each["group"]): each for each in groups if each["goal"] == goal}
        yield goals.in_title(goal), own


def _length_charts(groups: list[Figures], goals: GoalLabels) -> Iterator[charts.Lines]:
    unread = {
        key: f"{name} rate"
        for key, name in _UNREAD.items()
        if any((group["all"][key] or {}).get("value") for group in groups)
    }
    for key, name in (_RATES | unread).items():
        for of, panel in _panels(groups, goals):
            points = {label: own["by_length"] for label, own in panel.items()}
            yield _chart(
                f"{name} against length{of}", _MEANINGS[key], points, key, charts.LENGTH, name
            )


def _pass_charts(groups: list[Figures], goals: GoalLabels) -> Iterator[charts.Lines]:
    for of, panel in _panels(groups, goals):
        points = {label: own["all"]["pass_at_k"] for label, own in panel.items()}
        ks = sorted({int(k) for own in points.values() for k in own})
        ks = ks if len(ks) < 6 else [k for k in ks if k.bit_count() == 1][:: 1 + (ks[-1] > 128)]
        axis = charts.Axis("Answers to a board, k", formats.number, log=True, ticks=ks)
        for key, what in ("solved", "reaches the goal"), ("optimal", "is optimal"):
            meaning = f"The chance that one of k answers {what}."
            yield _chart(f"pass@k, {key}{of}", meaning, points, key, axis, "pass@k")


def _chart(
    title: str, meaning: str, points: Mapping[str, Figures], key: str, x: charts.Axis, y: str
) -> charts.Lines:
    """`points` holds, for each line, the figures at each x."""
    lines, has_bands = {}, len(points) <= _MOST_BANDS
    for label, own in list(points.items())[:_MOST_LINES]:
        known = dict(sorted((int(at), each[key]) for at, each in own.items() if each[key]))
        value, low, high = ([e[end] for e in known.values()] for end in ("value", "low", "high"))
        lines[label] = charts.Line(list(known), value, low if has_bands else (), high)
    meaning += " A band is a 95% interval." if has_bands else ""
    meaning += f" The first {_MOST_LINES} are drawn." if len(points) > _MOST_LINES else ""
    show = formats.decimals if key == "mean_score" else "{:.0%}".format
    return charts.Lines(
        title, meaning, lines, x, charts.Axis(y, show, ticks=(0, 0.25, 0.5, 0.75, 1))
    )
