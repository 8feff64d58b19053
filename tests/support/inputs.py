"""Reading inputs as the commands do."""

import pickle
from pathlib import Path

from pipeline.inputs.decoding import decode_rows
from pipeline.inputs.inspection import inspect_inputs
from pipeline.store.locations import Location

SAMPLES = Path(__file__).parents[1] / "pipeline" / "inputs" / "samples"

# The empty square is inside, first and last: as a space, it is easily trimmed away.
BOARDS = [
    "10110/01*11/10111/01001/00000",
    "*1111/01111/00111/00001/00000",
    "11111/01111/00011/00001/0000*",
]


def read_rows(places, **options):
    """Every row, with its board decoded."""
    inputs = inspect_inputs(places, **options)
    return [
        row
        for table in inputs.batches()
        for row in table.set_column(
            0, table.column_names[0], decode_rows(inputs.goals.default, table).text
        ).to_pylist()
    ]


def read_boards(places, **options):
    return [row["board"] for row in read_rows(places, **options)]


def staged_rows(places, scratch, **options):
    """Every row as workers get it: from slices that were pickled, and that cut across groups."""
    source = inspect_inputs(places, **options).stage(Location.of(scratch / "_staging"))
    slices = (source.slice(first, first + 2) for first in range(0, source.rows, 2))
    return [row for each in slices for row in pickle.loads(pickle.dumps(each)).read().to_pylist()]


def upload(folder, bucket):
    for file in filter(Path.is_file, folder.rglob("*")):
        (bucket / str(file.relative_to(folder))).write_bytes(file.read_bytes())
