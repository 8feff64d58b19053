"""The flags and help of `attempt`."""

import pipeline
from pipeline.cli.definition import Definition, writes_a_folder
from pipeline.cli.options import INPUTS, flags, output
from pipeline.settings.search import Settings


def attempt() -> Definition:
    """Search with a learned model, and grade its moves against the proven optimum.

    A model is any Python function from an array of boards to their estimated lengths. --timeout
    and --memory are for the search that proves the optimum. The same command again resumes.
    """
    from pipeline.commands.attempt.settings import NOT_FOR_ATTEMPTS, AttemptSettings

    shared = flags(Settings, without=[*NOT_FOR_ATTEMPTS, *AttemptSettings.declared()])
    return writes_a_folder(pipeline.attempt, [INPUTS, output(), *flags(AttemptSettings), *shared])
