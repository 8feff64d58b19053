"""The columns of grades."""

import pyarrow as pa

from pipeline.store.schema import added

VERDICTS = (
    *("optimal", "suboptimal", "incomplete", "illegal", "unparsable", "missing"),
    "unproven",  # the search for the optimum ran out
    "invalid",  # the board is
)

GRADE_SCHEMA = pa.schema(
    [
        ("row", pa.int64()),
        ("board", pa.string()),
        ("verdict", pa.string()),
        ("optimal_length", pa.int32()),
        ("answer_length", pa.int32()),
        ("excess_moves", pa.int32()),
        ("illegal_move", pa.string()),
        ("illegal_move_number", pa.int32()),
        ("message", pa.string()),
        added("sample", pa.int32()),
        added("extracted_moves", pa.string()),
        added("remaining", pa.int32()),
        added("score", pa.float64()),
        added("goal", pa.string()),
        added("truncated", pa.bool_()),
    ]
)
