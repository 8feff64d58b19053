"""A run's boards, goals and passed-through columns against its inputs."""

import numpy as np
import pyarrow as pa

from pipeline.commands.verify.files import Files
from pipeline.commands.verify.rows import Findings, Mask, differs
from pipeline.errors import UsageError
from pipeline.inputs.arrays import one_array
from pipeline.inputs.columns import extra_columns
from pipeline.inputs.inspection import Inputs
from pipeline.inputs.stored import input_paths, reopen_inputs
from pipeline.store.locations import Location
from pipeline.store.manifest import Manifest
from pipeline.store.reader import read_rows
from pipeline.store.schema import with_input_columns


def unchanged_inputs(run: Location, manifest: Manifest) -> Inputs | None:
    """None if they have moved or changed, which is no fault of the run."""
    try:
        if not run.on_s3 and any(Location.of(path).on_s3 for path in input_paths(manifest)):
            return None  # checking a local folder should need no network
        return reopen_inputs(manifest, run.s3_endpoint)
    except UsageError:
        return None


def compare_with_inputs(inputs: Inputs, files: Files) -> Findings:
    """The parts must be sound, and hold each row once."""
    extra = with_input_columns(files.schema, inputs.extra_schema).names[len(files.schema) :]

    def given(table: pa.Table) -> pa.Table:
        rows = inputs.decode(table)
        return pa.table([rows.text, rows.goal, *extra_columns(table)], ["board", "goal", *extra])

    tables, expected, found = map(given, inputs.batches()), pa.table({}), Findings()
    own = ["board", "goal"] if inputs.goals.mixed else ["board"]
    for rows in (batch for part in files.parts for batch in read_rows(part.location, files.schema)):
        while len(rows):
            if not len(expected) and (expected := next(tables, None)) is None:
                found.fail(f"the inputs end after {found.next_row:,} rows, but the run goes on")
                return found
            size = min(len(rows), len(expected))
            for name in own:
                ours, theirs = (each[name][:size].fill_null("") for each in (rows, expected))
                found.fail_rows(differs(ours, theirs), f"the {name} is not the one in the input")
            for name in (name for name in extra if name in rows.schema.names):
                changed = _changed(rows[name][:size], one_array(expected[name][:size]))
                found.fail_rows(changed, f"{name[:40]!r} is not as in the input")
            rows, expected = rows[size:], expected[size:]
            found.next_row += size
    if len(expected) or next(tables, None) is not None:
        found.fail(f"the run ends after {found.next_row:,} rows, but the inputs go on")
    return found


def _changed(ours: pa.Array, theirs: pa.Array) -> Mask:
    """A column that Parquet, or the release that wrote it, gave another type is not compared."""
    if ours.type != theirs.type or ours.equals(theirs):
        return np.zeros(len(ours), np.bool_)
    # As text, since NaN is not equal to itself and Arrow compares no nested values row by row.
    return np.array([repr(a) != repr(b) for a, b in zip(ours, theirs, strict=True)])
