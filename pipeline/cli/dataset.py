from typing import Any

import click

from pipeline.cli import options
from pipeline.difficulty.building import dataset
from pipeline.difficulty.settings import DatasetSettings
from pipeline.terminal import print_json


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
    if as_json:
        print_json(summary.as_dict())
    else:
        click.echo(summary)
