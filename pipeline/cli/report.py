from typing import Any

import click

from pipeline.cli import options
from pipeline.cli.summaries import print_summary
from pipeline.commands.report import Report, report
from pipeline.settings.execution import StorageSettings
from pipeline.terminal import notify

html_option = click.option(
    "--html", metavar="FILE", help="Also write one self-contained page, with plots."
)


@click.command()
@click.argument("folder", metavar="DIR")
@html_option
@options.settings_options(StorageSettings)
@options.json_option
def command(folder: str, html: str | None, as_json: bool, **storage: Any) -> None:
    """Summarise a run, a dataset, grades or a benchmark, finished or not."""
    print_report(report(folder, html=html, **storage), html, as_json)


def print_report(found: Report, html: str | None, as_json: bool) -> None:
    print_summary(found, as_json)
    if html is not None:
        notify(f"Wrote {html}")
