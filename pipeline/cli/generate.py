from typing import Any

import click

from pipeline.cli import options
from pipeline.generating import GenerateSettings, generate
from pipeline.terminal import print_json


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
    if as_json:
        print_json(summary.as_dict())
    else:
        click.echo(summary)
