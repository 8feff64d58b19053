"""The flags and help of `census`."""

from functools import partial

import pipeline
from pipeline.cli.definition import Definition, prints_a_summary
from pipeline.cli.options import CONFIG, flags
from pipeline.settings.execution import StorageSettings


def census() -> Definition:
    """Count the boards at each optimal length, or estimate the counts, and list the hardest."""
    from pipeline.commands.census import CensusSettings

    parameters = flags(CensusSettings, without=StorageSettings.declared())
    return prints_a_summary(partial(pipeline.census, progress=True), [*parameters, CONFIG])
