"""What the reports on runs and benchmarks say about the cost of searching."""

from collections.abc import Iterable, Mapping, Sequence

from pipeline.commands.measures.distribution import Figures
from pipeline.commands.measures.scan import SHAPE, Effort
from pipeline.commands.report import charts, formats
from pipeline.commands.report.document import Column, Listing

STATISTICS = {
    "Geometric mean": "geomean",
    "Median": "median",
    "95th percentile": "p95",
    "Maximum": "max",
}

_PLANS = (
    "With pruning, flow also counts as nodes the plans that it examines and its search for a good "
    "solution, and those cost more than plain nodes: judge by the times too."
)


def plans_note(searches: Iterable[tuple[object, object]]) -> str:
    """For pairs of a heuristic and its pruning."""
    plans = any(name in ("flow", "auto") and pruning != "none" for name, pruning in searches)
    return _PLANS if plans else ""


def length_charts(
    efforts: Mapping[str, Effort], over: str, plans: str, of: str = ""
) -> list[charts.Lines]:
    nodes = {label: each.nodes_by_length for label, each in efforts.items()}
    estimates = {label: each.estimates_by_length for label, each in efforts.items()}
    return [charts.effort_chart(nodes, over, plans, of), charts.estimates_chart(estimates, of)]


def shape_table(names: Sequence[Column], records: Iterable[Figures], over: str) -> Listing:
    columns = [
        Column("Effective branching factor", "branching_factor", formats.decimals),
        Column("Growth an iteration", "iteration_growth", formats.times),
        Column("Estimate over length", "estimate_share", formats.percent),
    ]
    note = (
        f"Means over {over}. The branching factor is that of an even tree with as many nodes "
        "generated, and as deep as the solution. Growth is in nodes expanded, between the last "
        "two whole iterations."
    )
    known = [each for each in records if any(each[name] is not None for name in SHAPE)]
    return Listing("Shape of the search", [*names, *columns], known, note)
