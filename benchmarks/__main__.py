"""Prints the figures of docs/performance.md: `python -m benchmarks [NAME...]`."""

import tempfile
from pathlib import Path

import click

from benchmarks import (
    attempts,
    certificates,
    commands,
    frames,
    grading,
    peer,
    rules,
    sampling,
    search,
    time_limit,
    training_data,
)
from benchmarks.harness import Harness, print_row

BENCHMARKS = {
    each.__name__.replace("_", "-"): each
    for each in (
        commands.throughput,
        search.classic,
        commands.judge,
        search.six_by_six,
        search.seven_by_seven,
        search.fresh_boards,
        search.counters,
        search.hard_boards,
        time_limit.time_limit,
        time_limit.certified,
        time_limit.shared_board,
        time_limit.many_workers,
        certificates.certificates,
        search.own_heuristic,
        peer.fast_downward,
        search.pruning,
        search.agreement,
        search.timeouts,
        commands.first_use,
        frames.small_run,
        frames.frames,
        frames.mixed_goals,
        rules.other_rules,
        grading.rewards,
        grading.goals_in_turn,
        attempts.attempt_rate,
        attempts.learned_model,
        commands.wide_rows,
        commands.growth,
        commands.two_workers,
        commands.many_parts,
        sampling.census_errors,
        sampling.census_other_goals,
        sampling.census_coverage,
        sampling.census_six_by_six,
        sampling.uniformity,
        training_data.dataset_configs,
        training_data.dataset_fairness,
        training_data.dataset_seven_by_seven,
        training_data.steps,
        training_data.first_solution,
        commands.whole_space,
    )
}


@click.command()
@click.argument("names", nargs=-1, type=click.Choice(list(BENCHMARKS)))
def main(names: tuple[str, ...]) -> None:
    """Run these benchmarks, or all. They need a C compiler, 3 GB of disk and an idle machine."""
    print_row(["Work", "Knightshift", "Baseline", "Ratio"])
    print_row(["---"] * 4)
    with tempfile.TemporaryDirectory(prefix="knightshift-bench-") as scratch:
        harness = Harness(Path(scratch))
        for name in names or BENCHMARKS:
            for figure in BENCHMARKS[name](harness):
                print_row(figure)


main()
