"""Reading inputs as the commands do."""

from pathlib import Path

from pipeline.inputs.decoding import decode_rows
from pipeline.inputs.inspection import inspect_inputs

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
