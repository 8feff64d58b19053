"""A benchmark as one tidy table: a row for each case and board."""

from collections.abc import Iterator

import pyarrow as pa

from pipeline.errors import UsageError
from pipeline.measures.benchmark.agreement import NO_SOLUTION, Agreement
from pipeline.measures.benchmark.cases import planned_cases
from pipeline.measures.benchmark.measuring import finished_runs
from pipeline.store.layout import RESULTS
from pipeline.store.locations import Location
from pipeline.store.manifest import Manifest
from pipeline.store.reader import read_folder
from pipeline.store.schema import RESULT_SCHEMA, with_input_columns
from solver.results import UNKNOWN

_LIMITS = {"timeout": pa.float64(), "max_length": pa.int64(), "max_nodes": pa.int64()}
_OF_THE_CASE = pa.schema(
    {"cell": pa.string(), "side": pa.string(), "memory": pa.int64(), "pruning": pa.string()}
    | {"workers": pa.int64(), "repeat": pa.int64(), **_LIMITS}
)
_OWN = pa.schema([*_OF_THE_CASE, pa.field("optimal_length", pa.int32()), *RESULT_SCHEMA])


def benchmark_rows(folder: Location, manifest: Manifest) -> Iterator[pa.Table]:
    """Of the finished cases. `optimal_length` is known if any of them has proven it."""
    if not (runs := finished_runs(folder, manifest)):
        raise UsageError(f"{folder} has no finished case yet")
    lengths = Agreement.among(folder, runs).lengths(manifest)
    sides = [case.side for case in planned_cases(manifest)]
    for case, run in runs.items():
        settings = {
            **case.side._asdict(),
            "cell": case.name,
            "side": case.side.label(sides),
            "workers": case.workers or max(session.workers for session in run.sessions),
            "repeat": case.repeat,
            **{name: run.settings.get(name) for name in _LIMITS},
        }
        for rows in read_folder(case.folder(folder) / RESULTS, RESULT_SCHEMA):
            known = lengths[rows["row"].to_numpy()]
            columns = [
                *(pa.repeat(pa.scalar(settings[f.name], f.type), len(rows)) for f in _OF_THE_CASE),
                pa.array(known, mask=(known == UNKNOWN) | (known == NO_SOLUTION)),
                *rows.columns,
            ]
            passed = pa.schema(list(rows.schema)[len(RESULT_SCHEMA) :])
            yield pa.table(columns, schema=with_input_columns(_OWN, passed))
