"""The flags and help of `census`."""

import pipeline
from pipeline.cli.definition import Definition, prints_a_summary
from pipeline.cli.options import CONFIG, flags


def census() -> Definition:
    """Count the boards at each optimal length, and list the hardest."""
    from pipeline.commands.census import CensusSettings

    return prints_a_summary(pipeline.census, [*flags(CensusSettings), CONFIG])
