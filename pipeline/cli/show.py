"""`knightshift show`."""

from dataclasses import asdict
from typing import Any

import click

from pipeline.cli.options import json_option, settings_options
from pipeline.commands.show import describe, solve_one
from pipeline.settings.search import Settings
from pipeline.terminal import print_json


@click.command()
@click.argument("board")
@settings_options(Settings, only=["goal", "timeout", "max_length", "max_nodes", "memory"])
@json_option
def command(board: str, as_json: bool, **given: Any) -> None:
    """Solve one board and draw its moves.

    BOARD is in any accepted spelling, such as 10110/01*11/10111/01001/00000. Put it in quotes.
    """
    settings = Settings.load(heuristic="flow", **given)  # which needs no table
    solution = solve_one(board, settings)
    if as_json:
        print_json(asdict(solution))
    else:
        click.echo("\n".join(describe(solution, settings)))
