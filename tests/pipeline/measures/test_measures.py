import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline.commands.report import formats
from pipeline.measures.distribution import ByLength, Distribution
from pipeline.measures.scan import TopRows, branching_factors, fetch, stream
from pipeline.measures.timing import time_shares, work_by_session
from pipeline.store.locations import Location
from pipeline.store.manifest import Session
from pipeline.store.task_log import TASK_SCHEMA


def distribution_of(*batches):
    distribution = Distribution()
    for batch in batches:
        distribution.add(batch)
    return distribution


def test_figures_of_known_values():
    assert distribution_of([1, 100], [np.nan], [], [10, 1000, 10_000]).figures() == pytest.approx(
        {"mean": 2222.2, "geomean": 100, "median": 100, "p95": 8200, "max": 10_000}
    )


def test_a_zero_does_not_wipe_out_the_geometric_mean():
    assert distribution_of([0, 16]).figures()["geomean"] == pytest.approx(4)


def test_nothing_has_no_figures():
    assert set(distribution_of([np.nan]).figures().values()) == {None}


@given(st.lists(st.lists(st.integers(0, 10**12), min_size=1), min_size=1), st.floats(0, 1))
def test_quantiles_are_numpys(batches, share):
    expected = np.quantile(np.concatenate(batches), share)
    assert distribution_of(*batches).quantile(share) == pytest.approx(expected, abs=1e-3)


def test_a_long_stream_is_rounded_a_little_and_keeps_few_values():
    values = np.random.default_rng(0).lognormal(-6, 2, 1_000_000)
    distribution = distribution_of(*np.split(values, 20))
    kept, at_most = distribution.cumulative()
    assert len(kept) < 50_000
    assert at_most[-1] == len(values)
    assert distribution.figures()["max"] == values.max()
    for share in 0.05, 0.5, 0.95:
        assert distribution.quantile(share) == pytest.approx(np.quantile(values, share), 2.5e-4)


def test_values_are_grouped_by_length():
    groups = ByLength()
    groups.add(np.array([276, 0, 276, np.nan, 3]), np.array([10, 5, 30, 7, np.nan]))
    groups.add(np.array([]), np.array([]))
    assert {length: each.quantile(0.5) for length, each in groups.items()} == {0: 5, 276: 20}


def test_the_effective_branching_factor():
    nodes, depths = np.array([52, 2**61 - 2, 1, 0, 7, 10.0]), np.array([5, 60, 1, 3, 1, 10.0])
    assert branching_factors(nodes, depths) == pytest.approx([1.917, 2, 1, 1, 7, 1], abs=1e-3)


def test_leaders_are_found_across_files_and_row_groups(tmp_path):
    rng = np.random.default_rng(1)
    rows = [
        {"row": row, "score": None if row % 7 == 0 else rng.integers(5), "tie": rng.integers(3)}
        for row in range(300)
    ]
    files = [Location.of(tmp_path / name) for name in "ab"]
    for file, own in zip(files, (rows[:100], rows[100:]), strict=True):
        pq.write_table(pa.Table.from_pylist(own), file.path, row_group_size=30)
    leaders, schema = TopRows(), pa.Table.from_pylist(rows).schema
    for chunk in stream(files, ["score", "tie"], schema):
        leaders.add(chunk, "score", "tie")
    scored = [row for row in rows if row["score"] is not None]
    expected = sorted(scored, key=lambda row: (-row["score"], -row["tie"]))[:10]
    assert fetch(leaders.addresses, schema.names, schema) == expected


def task(started, ended, read=0, search=0, write=0, outcome="done", session=0):
    phases = {"read_seconds": read, "search_seconds": search, "write_seconds": write}
    return {"session": session, "outcome": outcome, "started": started, "ended": ended, **phases}


def shares(tasks, *sessions):
    return time_shares(work_by_session(pa.Table.from_pylist(tasks, TASK_SCHEMA), sessions))


def test_shares_of_worker_time():
    tasks = [task(0, 10, 1, 8, 1), task(0, 4, 0, 3, 1), task(None, 5, outcome="node_lost")]
    assert shares(tasks, Session(started=0, ended=11, workers=2, work_seconds=10)) == pytest.approx(
        {"searching": 0.55, "reading": 0.05, "writing": 0.1, "idle": 0.3}
    )


def test_a_killed_task_was_searching_and_a_pause_between_sessions_is_not_idle_time():
    tasks = [task(0, 8, 1, outcome="killed"), task(8, 10, 0, 2), task(500, 510, 0, 10, session=1)]
    killed = Session(started=0)
    resumed = Session(started=500, ended=510, workers=1, work_seconds=10)
    assert shares(tasks, killed, resumed) == pytest.approx(
        {"searching": 0.95, "reading": 0.05, "writing": 0, "idle": 0}
    )


@pytest.mark.parametrize(
    ("show", "value", "text"),
    [
        (formats.percent, 0.99999, ">99.9%"),
        (formats.percent, 1e-6, "<0.1%"),
        (formats.percent, 1.0, "100%"),
        (formats.duration, 0.00099999, "1 ms"),
        (formats.duration, 100, "100 s"),
        (formats.duration, 9000, "2.5 h"),
        (formats.duration, 0, "0 s"),
        (formats.short, 999_999, "1M"),
        (formats.number, 99.99, "100"),
        (formats.number, 2**62, "4,611,686,018,427,387,904"),
        (formats.times, 1066.26, "1,066×"),
    ],
)
def test_numbers_as_shown(show, value, text):
    assert show(value) == text
