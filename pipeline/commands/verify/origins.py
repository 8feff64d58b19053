"""Whether a run's boards are those of its inputs, where these are still at hand."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.commands.stored_inputs import input_paths, reopen_inputs
from pipeline.commands.verify.files import read_all
from pipeline.commands.verify.findings import Findings
from pipeline.errors import UsageError
from pipeline.inputs import Inputs, decode_rows
from pipeline.store.locations import Location
from pipeline.store.manifest import Manifest
from pipeline.store.parts import Part
from pipeline.store.schema import RESULT_SCHEMA


def unchanged_inputs(run: Location, manifest: Manifest) -> Inputs | None:
    """None if they have moved or changed, which is no fault of the run."""
    try:
        if not run.on_s3 and any(Location.of(path).on_s3 for path in input_paths(manifest)):
            return None  # checking a local folder should need no network
        return reopen_inputs(manifest, run.s3_endpoint)
    except UsageError:
        return None


def compare_boards(inputs: Inputs, parts: Sequence[Part]) -> Findings:
    """The parts must be sound, and hold each row once."""
    decoded = (decode_rows(inputs.puzzle, table) for table in inputs.batches())
    given = (pa.table({"board": rows.text, "goal": rows.goal}) for rows in decoded)
    columns = pa.schema(map(RESULT_SCHEMA.field, ["board", "goal"][: 1 + inputs.mixed]))
    expected, found = columns.empty_table(), Findings()
    for rows in read_all(parts, columns):
        while len(rows):
            if not len(expected) and (expected := next(given, None)) is None:
                found.fail(f"the inputs end after {found.rows:,} rows, but the run goes on")
                return found
            size = min(len(rows), len(expected))
            for name in columns.names:
                ours, theirs = (each[name][:size].fill_null("") for each in (rows, expected))
                differs = np.asarray(pc.not_equal(ours, theirs))
                found.fail_rows(differs, f"the {name} is not the one in the input")
            rows, expected, found.rows = rows[size:], expected[size:], found.rows + size
    if len(expected) or next(given, None) is not None:
        found.fail(f"the run ends after {found.rows:,} rows, but the inputs go on")
    return found
