"""`knightshift grade`."""

from collections.abc import Iterator
from typing import Any

import click

from pipeline.cli import options
from pipeline.commands.grade.grading import NOT_FOR_GRADING, GradeSettings, GradeSummary, grade
from pipeline.terminal import plain, print_json


@click.command()
@click.argument("inputs", metavar="INPUT...", nargs=-1, required=True)
@options.settings_options(GradeSettings, only=["moves_column"])
@options.output_option()
@options.settings_options(GradeSettings, without=[*NOT_FOR_GRADING, "moves_column"])
@options.config_option
@options.overwrite_option
@options.json_option
def command(inputs: tuple[str, ...], output: str, as_json: bool, **given: Any) -> None:
    """Judge someone else's solutions, and sum them up by optimal length.

    Each is optimal, suboptimal, incomplete, illegal, unparsable or missing. Wrong answers are no
    failure: the exit code is 0. The same command again resumes.
    """
    with options.resumable():
        summary = grade(inputs, output, progress=True, **given)
    if as_json:
        print_json(summary.as_dict())
        return
    for line in _by_length(summary):
        click.echo(line)
    click.echo(f"\nOptimum   from the {summary.optimum_from} ({summary.goal})")
    click.echo(f"Results   {plain(summary.results)}")


def _by_length(summary: GradeSummary) -> Iterator[str]:
    shown = [name for name, count in summary.verdicts.items() if count or name == "optimal"]
    groups = {str(length): counts for length, counts in summary.by_length.items()}
    unknown = {
        name: count - sum(counts[name] for counts in groups.values())
        for name, count in summary.verdicts.items()
    }
    groups |= {"unknown": unknown} if any(unknown.values()) else {}
    lines = [["length", "answers", *shown, "% optimal"]]
    for label, counts in (groups | {"all": summary.verdicts}).items():
        total = sum(counts.values())
        share = f"{100 * counts['optimal'] / total:.1f}" if total else "-"
        lines.append([label, f"{total:,}", *(f"{counts[name]:,}" for name in shown), share])
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for cells in lines:
        yield "  ".join(map(str.rjust, cells, widths))
