from typing import Any

import click

from pipeline.cli import options
from pipeline.cli.summaries import print_summary
from pipeline.commands.dataset.building import dataset
from pipeline.commands.dataset.settings import DatasetSettings


@click.command()
@options.output_option()
@options.settings_options(DatasetSettings)
@options.config_option
@options.overwrite_option
@options.json_option
def command(as_json: bool, **given: Any) -> None:
    """Write boards at each optimal length, with proven labels, splits and a dataset card."""
    with options.resumable():
        summary = dataset(progress=True, **given)
    print_summary(summary, as_json)
