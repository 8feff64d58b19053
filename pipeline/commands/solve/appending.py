"""`--append`: old files keep their rows' numbers, and new ones must fit the run's columns."""

from contextlib import suppress

from pipeline.commands.solve.sources import Form
from pipeline.commands.stored_inputs import input_paths
from pipeline.errors import UsageError
from pipeline.inputs import Inputs
from pipeline.store import layout
from pipeline.store.locations import Location
from pipeline.store.manifest import Manifest, find_manifest
from pipeline.store.parts import list_parts
from pipeline.store.reader import Damaged, open_rows


def run_to_extend(run: Location, append: bool) -> Manifest | None:
    """The run whose order of files holds: one that is appended to now, or was before."""
    with suppress(OSError):  # reported when the folder is opened
        earlier = find_manifest(run)
        if earlier and earlier.kind == "run" and (append or earlier.details.get("appended")):
            return earlier
    return None


def require_same_columns(run: Location, earlier: Manifest, inputs: Inputs) -> None:
    """Other tools cannot open a folder whose parts differ in their columns."""
    if set(map(str, inputs.files)) <= set(input_paths(earlier)):
        return
    form = Form.of(inputs)
    for part in list_parts(run / layout.RESULTS):
        with suppress(Damaged), open_rows(part.location, form.own) as stored:
            before = {column.name: column.type for column in stored.schema}
            break
    else:
        return
    for column in form.schema:
        if column.type != before.get(column.name):
            had = f"has it as {before[column.name]}" if column.name in before else "lacks it"
            raise UsageError(
                f"cannot append to {run}: with the new files, the column {column.name!r} is "
                f"{column.type}, but the run {had}. Solve them into another -o, or use --overwrite."
            )
