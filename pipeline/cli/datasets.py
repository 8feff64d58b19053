"""The flags and help of `dataset` and `census`."""

import pipeline
from pipeline.cli.definition import Definition, prints_a_summary, writes_a_folder
from pipeline.cli.options import CONFIG, flags, output


def dataset() -> Definition:
    """Write boards at each optimal length, with proven labels, splits and a dataset card."""
    from pipeline.settings.dataset import DatasetSettings

    return writes_a_folder(pipeline.dataset, [output(), *flags(DatasetSettings)])


def census() -> Definition:
    """Count the boards at each optimal length, and list the hardest."""
    from pipeline.commands.census import CensusSettings

    return prints_a_summary(pipeline.census, [*flags(CensusSettings), CONFIG])
