"""`knightshift verify`."""

from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

import click

from pipeline.cli.options import json_option, settings_options
from pipeline.commands.verify.verification import Verification, verify
from pipeline.errors import KnightshiftError
from pipeline.settings.execution import StorageSettings
from pipeline.terminal import counted, plain, print_json


@click.command()
@click.argument("folder", metavar="RUN")
@click.option("--optimal", is_flag=True, help="Also check lengths against the exact table.")
@settings_options(StorageSettings)
@json_option
def command(folder: str, as_json: bool, **given: Any) -> None:
    """Check a run without the search code: rows complete, every solution replayed.

    RUN may also be a dataset, or a folder that generate wrote. The exit code is 1 for any fault.
    """
    result = verify(folder, progress=True, **given)
    if as_json:
        faults = [fault._asdict() for fault in result.faults]
        print_json({"ok": result.ok, **asdict(result), "faults": faults})
    else:
        for line in _passed(result) if result.ok else _failed(result):
            click.echo(plain(line))
    if not result.ok:
        first = result.faults[0]
        raise KnightshiftError(f"{counted(result.fault_count, 'fault')}; the first: {first}")


def _passed(result: Verification) -> Iterator[str]:
    yield f"OK: {result.folder} has {counted(result.rows, 'row')}, each once."
    if result.kind == "boards":
        yield "Every row is a board of its goal."
        return
    yield f"{counted(result.replayed, 'solution')} replayed to the goal."
    if result.checked_optimal:
        yield "Every length and bound agrees with the exact table."
    if result.kind == "dataset":
        yield "No board is there twice, and no board has a mirror image in another split."
        return
    if others := {name: rows for name, rows in result.statuses.items() if name != "solved"}:
        yield f"Not solved: {', '.join(f'{rows:,} {name}' for name, rows in others.items())}."
    if result.compared_with_inputs:
        yield "The boards are those of the inputs, in order."
    else:
        yield "The boards were not compared with the inputs, which are elsewhere or have changed."


def _failed(result: Verification) -> Iterator[str]:
    yield f"FAILED: {result.folder}"
    yield from (f"  {fault}" for fault in result.faults)
    if more := result.fault_count - len(result.faults):
        yield f"  and {more:,} more"
