"""The figures of docs/census.md: estimated counts and sampled boards, against full tables."""

from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from benchmarks.harness import Figure, Harness, reference, require
from pipeline.commands.census import summarise
from pipeline.execution.job import Job
from pipeline.sampling import LengthSampler
from pipeline.sampling.counts import Estimator
from pipeline.sampling.jobs import SearchJob, boards_in
from solver.board.puzzle import Boards, Puzzle
from solver.exact import Table, load_table
from solver.results import UNKNOWN, Status

TWO_EMPTY = "11111/0111*/00*11/00001/00000"
ONE_COLOUR = "1111111/1111***/*******/*******"

_MANY = 1000  # boards, from which a length's error counts
_NODES_AN_ANSWER = 500  # what a table's answer is charged, so that a budget of nodes ends


def answer_from(table: Table, job: Job, rows: pa.Table) -> pa.Table:
    """Runs a job of the sampler, with lengths from the table: the same boards, far sooner."""
    if not isinstance(job, SearchJob):
        return pa.concat_tables(output.table for output in job.work(rows, 0, np.inf))
    lengths, most = table.lengths(boards_in(rows)), job.search.max_length or 0
    statuses = np.select([lengths < 0, lengths > most], [Status.UNSOLVABLE, Status.TOO_LONG])
    found = np.where(statuses == Status.SOLVED, lengths, UNKNOWN)
    lower_bounds = np.where(lengths > most, most + 2 - (lengths - most) % 2, found)
    nodes = np.full(len(rows), _NODES_AN_ANSWER)
    return pa.table([statuses, found, lower_bounds, found, nodes], schema=job.schema)


def misplaced(puzzle: Puzzle, boards: Boards) -> Any:
    return np.bitwise_count((boards & ~np.array(puzzle.goal_board)).view(np.uint64)).sum(axis=1)


def compare(census: Mapping[str, Any], truth: list[int]) -> tuple[float, list[bool]]:
    """The worst error at a length with many boards, and which estimated intervals hold."""
    lengths = {int(length): count for length, count in census["lengths"].items()}
    intervals = {int(length): ends for length, ends in census["intervals"].items()}
    require(max(lengths) < len(truth), "a length that no board has")
    errors = [abs(lengths.get(n, 0) / count - 1) for n, count in enumerate(truth) if count >= _MANY]
    estimated = {n: ends for n, ends in intervals.items() if ends["low"] < ends["high"]}
    require(all(lengths[n] == truth[n] for n in lengths.keys() - estimated), "a wrong exact count")
    return max(errors), [ends["low"] <= truth[n] <= ends["high"] for n, ends in estimated.items()]


def _against(harness: Harness, goal: str, truth: list[int], seconds: int) -> Figure:
    flags = "--estimate", "--seed", 1, "--time-limit", seconds, "--json"
    run = harness.knightshift("census", "--goal", goal, *flags)
    worst, held = compare(run.summary(), truth)
    return Figure(
        f"`census --estimate --time-limit {seconds}`, `{goal}`, {sum(truth):,} boards",
        f"worst error {worst:.0%}; {sum(held)} of {len(held)} intervals hold; longest "
        f"{run.summary()['longest']}; {run.seconds:.0f} s, {run.largest_megabytes:,.0f} MB",
        f"longest {len(truth) - 1} in the full table",
    )


def census_errors(harness: Harness, seconds: int = 290) -> Iterator[Figure]:
    layers = reference("layers")
    yield _against(harness, layers[0]["goal"], [int(row["boards"]) for row in layers], seconds)


def census_other_goals(harness: Harness, seconds: int = 60) -> Iterator[Figure]:
    for goal in "classic", TWO_EMPTY, ONE_COLOUR:
        truth = harness.knightshift("census", "--goal", goal, "--json").summary()["lengths"]
        yield _against(harness, goal, list(truth.values()), seconds)


def census_coverage(_: Harness, seeds: int = 20, nodes: int = 3_000_000) -> Iterator[Figure]:
    """Many short estimates, where wrong intervals would show most."""
    for goal in "classic", ONE_COLOUR:
        table, held = load_table(Puzzle.from_goal(goal)), []
        truth, run = table.census(), partial(answer_from, table)
        for seed in range(seeds):
            estimator = Estimator(table.puzzle, seed, run, lambda spent: spent / nodes)
            estimator.run()
            held += compare(summarise(estimator, 0).as_dict(), truth)[1]
        yield Figure(
            f"The 95% intervals of {seeds} short estimates of `{goal}`",
            f"{sum(held):,} of {len(held):,} hold the truth",
            ratio=f"{np.mean(held):.2f}",
        )


def census_six_by_six(harness: Harness, seconds: int = 600) -> Iterator[Figure]:
    """Prints the census too, as docs/census.md shows it."""
    run = harness.knightshift("census", "--goal", "6x6", "--time-limit", seconds, "--json")
    census = run.summary()
    yield Figure(
        f"`census --goal 6x6 --time-limit {seconds}`",
        f"{census['longest']} moves: {', '.join(census['hardest'])}; {census['mean_length']:.1f} "
        f"on average; {run.seconds:.0f} s, {run.largest_megabytes:,.0f} MB",
    )
    for length, ends in census["intervals"].items():
        count, low, high = (_rounded(n) for n in (census["lengths"][length], *ends.values()))
        is_exact = ends["low"] == ends["high"]
        cells = (f"{ends['low']:,}", "exact") if is_exact else (count, f"{low} to {high}")
        yield Figure(length, *cells)


def _rounded(count: int) -> str:
    return f"{round(count, 2 - len(str(count))):,}"


def uniformity(_: Harness, seeds: int = 3, count: int = 200) -> Iterator[Figure]:
    """Errors are in standard errors of a uniform sample, whose root mean square would be 1."""
    layers = reference("layers")
    table = load_table(Puzzle.from_goal(layers[0]["goal"]))
    asked = {int(row["length"]): row for row in layers if int(row["boards"]) >= count}
    errors: dict[str, list[float]] = {"uniform": [], "approximate": []}
    for seed in range(seeds):
        sampler = LengthSampler(table.puzzle, seed, partial(answer_from, table), max_nodes=10**7)
        for length, drawn in sampler.draw(dict.fromkeys(asked, count)).items():
            require(len(drawn.boards) == count, f"length {length} is short")
            error = misplaced(table.puzzle, drawn.boards).mean()
            error -= float(asked[length]["misplaced_mean"])
            errors[drawn.sampling].append(error * count**0.5 / float(asked[length]["misplaced_sd"]))
    near, exact = (np.array(errors[name]) for name in ("approximate", "uniform"))
    spreads = [np.sqrt(np.mean(each**2)) for each in (near, exact)]
    yield Figure(
        f"The error of the mean of `misplaced`, {count} boards a length of 4x7, {seeds} seeds",
        f"{spreads[0]:.2f} at {len(near)} `approximate` lengths, at most {abs(near).max():.1f}",
        f"{spreads[1]:.2f} at {len(exact)} `uniform` ones, at most {abs(exact).max():.1f}",
        f"{spreads[0] / spreads[1]:.2f}",
    )
