"""The flags and help of `grade`."""

import click

import pipeline
from pipeline.cli.definition import Definition, writes_a_folder
from pipeline.cli.options import INPUTS, flags, output


def grade() -> Definition:
    """Judge someone else's solutions, and sum them up by optimal length.

    Each is optimal, suboptimal, incomplete, illegal, unparsable or missing, and has a score from
    0 to 1. Wrong answers are no failure: the exit code is 0. The same command again resumes.
    """
    from pipeline.commands.grade.settings import NOT_FOR_GRADING, OF_ANSWERS, GradeSettings

    extract = click.Option(
        ["--extract/--no-extract"], default=None, help=GradeSettings.declared()["extract"].help
    )
    of_answers = [*flags(GradeSettings, only=OF_ANSWERS, without=["extract"]), extract]
    others = flags(GradeSettings, without=[*NOT_FOR_GRADING, *OF_ANSWERS])
    return writes_a_folder(pipeline.grade, [INPUTS, *of_answers, output(), *others])
