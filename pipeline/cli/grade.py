"""`knightshift grade`."""

from typing import Any

import click

from pipeline.cli import options
from pipeline.cli.summaries import print_summary
from pipeline.commands.grade.grading import grade
from pipeline.commands.grade.settings import NOT_FOR_GRADING, OF_ANSWERS, GradeSettings


@click.command()
@click.argument("inputs", metavar="INPUT...", nargs=-1, required=True)
@options.settings_options(GradeSettings, only=OF_ANSWERS)
@options.output_option()
@options.settings_options(GradeSettings, without=[*NOT_FOR_GRADING, *OF_ANSWERS])
@options.config_option
@options.overwrite_option
@options.json_option
def command(inputs: tuple[str, ...], output: str, as_json: bool, **given: Any) -> None:
    """Judge someone else's solutions, and sum them up by optimal length.

    Each is optimal, suboptimal, incomplete, illegal, unparsable or missing, and has a score from
    0 to 1. Wrong answers are no failure: the exit code is 0. The same command again resumes.
    """
    with options.resumable():
        summary = grade(inputs, output, progress=True, **given)
    print_summary(summary, as_json)
