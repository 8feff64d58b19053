"""Sizes are scaled down here; `python -m benchmarks wide-rows` measures whole processes."""

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from pipeline.inputs import source
from pipeline.inputs.inspection import inspect_inputs
from pipeline.store import parquet
from pipeline.store.locations import Location
from tests.support.inputs import BOARDS

WIDTH, BATCH = 10_000, 200_000
TEXTS = ["1"] * 3000 + ['"' + "x" * WIDTH + '"'] * 300
PLAIN = {"use_dictionary": False}


@pytest.mark.parametrize(
    ("column", "options"),
    [
        (TEXTS, {}),
        (TEXTS, {"row_group_size": 50}),
        (TEXTS, PLAIN),
        (TEXTS, {**PLAIN, "column_encoding": {"prompt": "DELTA_BYTE_ARRAY"}}),
        (pa.array(TEXTS, pa.json_()), {}),
        ([[{"content": text}] * (len(text) > 1) for text in TEXTS], {}),
    ],
    ids=["dictionary", "small groups", "plain", "shared prefixes", "extension", "chat"],
)
def test_wide_rows_after_narrow_ones_come_a_few_at_a_time(tmp_path, monkeypatch, column, options):
    monkeypatch.setattr(parquet, "BATCH_BYTES", BATCH)
    for module in parquet, source:
        monkeypatch.setattr(module, "SAFE_BYTES", 3 * BATCH)
    monkeypatch.setattr(source, "SLICE_BYTES", 2 * BATCH)
    table = pa.table({"board": BOARDS[:1] * len(TEXTS), "prompt": column})
    pq.write_table(table, tmp_path / "a.parquet", **options)
    inputs = inspect_inputs(tmp_path / "a.parquet")
    assert max(batch.nbytes for batch in inputs.batches()) < 2 * BATCH
    rows, read = inputs.stage(Location.of(tmp_path / "staging")), []
    while (done := sum(map(len, read))) < rows.rows:
        read.append(rows.slice(done, rows.rows).read())
    assert max(part.nbytes for part in read) < 4 * BATCH
    assert pa.concat_tables(read).to_pylist() == table.to_pylist()
