from typing import Any

import click

from pipeline.cli import options
from pipeline.cli.summaries import print_summary
from pipeline.commands.census import CensusSettings, census


@click.command()
@options.settings_options(CensusSettings)
@options.config_option
@options.json_option
def command(as_json: bool, **given: Any) -> None:
    """Count the boards at each optimal length, and list the hardest."""
    counts = census(**given)
    print_summary(counts, as_json)
