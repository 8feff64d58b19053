"""Rewriting what a run recorded, to give its statistics values that are known."""

import json

import pyarrow as pa
import pyarrow.parquet as pq

from pipeline.commands.solve.summary import part_totals
from pipeline.store.layout import part_name
from pipeline.store.parts import encode_part
from tests.support import runs


def set_columns(run, cut_at=(), **columns):
    """The results become sound parts again, divided at the rows `cut_at`."""
    table = pa.concat_tables(map(pq.read_table, runs.part_files(run)))
    for name, values in columns.items():
        field = table.schema.field(name)
        table = table.set_column(
            table.schema.names.index(name), field, pa.array(values, field.type)
        )
    for file in runs.part_files(run):
        file.unlink()
    for first, end in zip([0, *cut_at], [*cut_at, len(table)], strict=True):
        part = table.slice(first, end - first)
        data = encode_part(part, first, end, part_totals(part))
        (run / "results" / part_name(first, end)).write_bytes(data)


def set_manifest(folder, **values):
    (folder / "manifest.json").write_text(json.dumps(runs.manifest(folder) | values))


def set_session(run, **values):
    set_manifest(run, sessions=[runs.manifest(run)["sessions"][-1] | values])
