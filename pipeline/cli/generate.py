from typing import Any

import click

from pipeline.cli import options
from pipeline.cli.summaries import print_summary
from pipeline.commands.generate import GenerateSettings, generate


@click.command()
@options.output_option()
@options.settings_options(GenerateSettings)
@options.config_option
@options.overwrite_option
@options.json_option
def command(as_json: bool, **given: Any) -> None:
    """Write uniform random boards, or every board of a small puzzle, as Parquet parts."""
    with options.resumable():
        summary = generate(progress=True, **given)
    print_summary(summary, as_json)
