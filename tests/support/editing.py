"""Rewriting what a run recorded, to give its statistics values that are known."""

import json
from collections import Counter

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


def set_rows(run, changes):
    """Gives rows new values by their number, and the manifest the totals that go with them."""
    rows = runs.results(run).to_pylist()
    for row, values in changes.items():
        rows[row] |= values
    names = {name for values in changes.values() for name in values}
    set_columns(run, **{name: [row[name] for row in rows] for name in names})
    unproven = [row for row in rows if row["best_moves"] is not None]
    counts = {
        "statuses": Counter(row["status"] for row in rows),
        "lengths": Counter(row["length"] for row in rows if row["length"] is not None),
        "gaps": Counter(row["upper_bound"] - row["lower_bound"] for row in unproven),
    }
    set_manifest(run, totals=runs.manifest(run)["totals"] | counts)


def set_manifest(folder, **values):
    (folder / "manifest.json").write_text(json.dumps(runs.manifest(folder) | values))


def set_session(run, **values):
    set_manifest(run, sessions=[runs.manifest(run)["sessions"][-1] | values])
