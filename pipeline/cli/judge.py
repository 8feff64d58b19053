"""`knightshift judge`."""

import sys
from typing import IO

import click

from pipeline.commands.judge import judge
from pipeline.inputs.contests import CONTESTS


@click.command()
@click.argument("problem", type=click.Choice(list(CONTESTS), case_sensitive=False))
@click.argument("file", type=click.File("rb"), default="-")
def command(problem: str, file: IO[bytes]) -> None:
    """Answer a contest problem, from FILE or standard input to standard output.

    scoi is SCOI2005 Knight's Spirit: the length if it is at most 15, else -1. uva is UVa 10422
    and Kattis knightsfen, with a cap of 10 moves. The input is a count, then five rows a board.
    """
    name = getattr(file, "name", "<stdin>")
    for answer in judge(CONTESTS[problem], file, "standard input" if name == "<stdin>" else name):
        sys.stdout.write(f"{answer}\n")
