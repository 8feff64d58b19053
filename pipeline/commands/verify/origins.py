"""Whether a run's boards are those of its inputs, where these are still at hand."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.commands.verify.files import read_all
from pipeline.commands.verify.findings import Findings
from pipeline.errors import UsageError
from pipeline.inputs import Inputs, decode_boards, inspect_inputs
from pipeline.store.locations import Location
from pipeline.store.manifest import Manifest, input_changes
from pipeline.store.parts import Part


def unchanged_inputs(run: Location, manifest: Manifest) -> Inputs | None:
    """None if they have moved or changed, which is no fault of the run."""
    try:
        places = [Location.of(str(each["path"]), run.s3_endpoint) for each in manifest.inputs]
        if any(place.on_s3 and not run.on_s3 for place in places):
            return None  # checking a local folder should need no network
        inputs = inspect_inputs(
            places,
            goal=manifest.goal,
            board_column=manifest.settings.get("board_column"),
            notify=lambda _: None,
        )
        return None if input_changes(manifest.inputs, inputs.fingerprints) else inputs
    except UsageError:
        return None


def compare_boards(inputs: Inputs, parts: Sequence[Part]) -> Findings:
    """The parts must be sound, and hold each row once."""
    given = (decode_boards(inputs.puzzle, table[0]).text for table in inputs.batches())
    expected, found = pa.array([], pa.string()), Findings()
    for batch in read_all(parts, pa.schema({"board": pa.string()})):
        boards = batch[0]
        while len(boards):
            if not len(expected) and (expected := next(given, None)) is None:
                found.fail(f"the inputs end after {found.rows:,} rows, but the run goes on")
                return found
            size = min(len(boards), len(expected))
            differs = pc.not_equal(boards[:size].fill_null(""), expected[:size].fill_null(""))
            found.fail_rows(np.asarray(differs), "the board is not the one in the input")
            boards, expected, found.rows = boards[size:], expected[size:], found.rows + size
    if len(expected) or next(given, None) is not None:
        found.fail(f"the run ends after {found.rows:,} rows, but the inputs go on")
    return found
