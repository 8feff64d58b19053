from typing import Any

import click

from pipeline.cli import options
from pipeline.difficulty.counting import CensusSettings, census
from pipeline.terminal import print_json


@click.command()
@options.settings_options(CensusSettings)
@options.config_option
@options.json_option
def command(as_json: bool, **given: Any) -> None:
    """Count the boards at each optimal length, and list the hardest."""
    counts = census(**given)
    if as_json:
        print_json(counts.as_dict())
    else:
        click.echo(counts)
