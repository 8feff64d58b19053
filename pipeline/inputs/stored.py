"""The inputs of a stored run, opened again as the run read them."""

from contextlib import suppress
from itertools import zip_longest

import pyarrow as pa

from pipeline.errors import UsageError
from pipeline.inputs.inspection import Inputs, inspect_inputs
from pipeline.store.goals import Goals
from pipeline.store.layout import RESULTS
from pipeline.store.locations import Location
from pipeline.store.manifest import Manifest, input_changes
from pipeline.store.parts import list_parts
from pipeline.store.reader import Damaged, open_rows


def input_paths(manifest: Manifest) -> list[str]:
    return [str(each["path"]) for each in manifest.inputs]


def reopen_inputs(manifest: Manifest, s3_endpoint: str | None) -> Inputs:
    """Raises UsageError if they have moved or changed. Files that came later are left out."""
    inputs = inspect_inputs(
        manifest.details.get("places") or input_paths(manifest),
        goal=Goals.of(manifest).setting,
        board_column=manifest.settings.get("board_column"),
        goal_column=manifest.settings.get("goal_column"),
        s3_endpoint=s3_endpoint,
        first=input_paths(manifest),
        others=False,
        notify=lambda _: None,
    )
    if changes := input_changes(manifest.inputs, inputs.fingerprints):
        raise UsageError("; ".join(changes))
    return inputs


def require_same_columns(output: Location, inputs: Inputs, own: pa.Schema, now: pa.Schema) -> None:
    """A table's columns can change while its files stay. `now` is `own`, then the input's."""
    for part in list_parts(output / RESULTS) if inputs.has_tables else ():
        with suppress(Damaged), open_rows(part.location, own) as stored:
            before = stored.schema
            break
    else:
        return
    columns = ([(field.name, field.type) for field in each][len(own) :] for each in (before, now))
    for old, new in zip_longest(*columns):
        if old != new:
            had, has = (f"{it[0]!r} ({it[1]})" if it else "none" for it in (old, new))
            raise UsageError(
                f"{output} cannot be resumed: where its input had the column {had}, the table "
                f"now has {has}.\nUse another -o, or --overwrite to start again. "
                "`knightshift retry` carries a run's finished rows over to a new one."
            )
