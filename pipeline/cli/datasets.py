"""The flags and help of `dataset`."""

import pipeline
from pipeline.cli.definition import Definition, writes_a_folder
from pipeline.cli.options import flags, output


def dataset() -> Definition:
    """Write boards at each optimal length, with proven labels, splits and a dataset card."""
    from pipeline.settings.dataset import DatasetSettings

    return writes_a_folder(pipeline.dataset, [output(), *flags(DatasetSettings)])
