import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline import KnightshiftError
from pipeline.errors import ShortOfMemory
from pipeline.execution.attempts import Crash, History, Setback, Suspicion
from pipeline.execution.job import Job, Numbers
from pipeline.execution.planner import RangePlanner, Span, after_setback
from pipeline.execution.tasks import Failure
from pipeline.searching.runner import task_timeout
from pipeline.settings.search import Settings


def always(_):
    return True


def never(_):
    return False


def after_crash(span, crash, cause, is_alive, was_for_memory):
    history = span.history.after_crash(crash, is_alive, was_for_memory)
    return after_setback(span, Setback(history, Suspicion.CRASH, cause), False, None)


@given(
    rows=st.integers(1, 2_000_000),
    workers=st.integers(1, 64),
    boundaries=st.lists(st.integers(0, 2_000_000), max_size=20).map(sorted),
    row_seconds=st.sampled_from([1e-7, 1e-5, 1e-3]),
)
def test_every_row_is_handed_out_once(rows, workers, boundaries, row_seconds):
    planner, covered = RangePlanner([(0, rows)], Job(), Numbers(rows, 0, boundaries)), 0
    while planner:
        span = planner.take(workers, planner.time_slice(workers, None))
        for first, end in planner.slices(span):
            assert covered == first < end <= first + Job.max_rows
            covered = end
        assert covered == span.end
        planner.observe(span.rows, span.rows * row_seconds)
    assert (covered, planner.waiting_rows) == (rows, 0)


@pytest.mark.parametrize(("workers", "slices"), [(2, 1), (1000, 40)])
def test_a_task_has_as_many_slices_as_keep_the_driver_unhurried(workers, slices):
    planner = RangePlanner([(0, 10**11)], Job(), Numbers(10**11))
    planner.observe(10**6, 1.0)
    span = planner.take(workers, planner.time_slice(workers, None))
    assert len(list(planner.slices(span))) == slices


def test_ranges_end_where_row_groups_do():
    planner = RangePlanner([(0, 10**7)], Job(), Numbers(10**7, 0, range(0, 10**7, 60_000)))
    assert planner.take(2, planner.time_slice(2, None)) == Span(0, 240_000)


def test_the_last_slow_rows_go_out_one_by_one():
    planner = RangePlanner([(0, 8)], Job(), Numbers(8))
    planner.observe(1, 30.0)
    assert [planner.take(8, planner.time_slice(8, None)).rows for _ in range(8)] == [1] * 8


@pytest.mark.parametrize("timeout", [0.01, 60, 86_400])
def test_a_board_within_its_timeout_is_never_killed_or_held_long(timeout):
    limit = task_timeout(Settings(timeout=timeout))
    time_slice = RangePlanner([(0, 10**9)], Job(), Numbers(10**9)).time_slice(100_000, limit)
    assert time_slice.start_for + timeout + 60 < limit
    assert time_slice.start_for < time_slice.hold_for < 30


def test_no_timeout_means_no_task_timeout():
    assert task_timeout(Settings(timeout=0)) is None
    assert task_timeout(Settings(task_timeout=0)) is None
    assert task_timeout(Settings(timeout=0, task_timeout=5)) == 5


def test_one_deadly_row_among_many_is_found_in_a_few_crashes():
    waiting, crashes = [Span(0, 250_000)], 0
    while not (span := next(s for s in waiting if s.first <= 123_456 < s.end)).give_up:
        waiting, crashes = (
            after_crash(span, Crash("node"), "boom", always, never),
            crashes + 1,
        )
    assert (span.first, span.rows, span.give_up.status) == (123_456, 1, "error")
    assert crashes <= 10


def test_crashes_on_nodes_that_were_lost_never_make_an_error_row():
    span = Span(0, 1)
    for node in map(str, range(10)):  # each is noticed as lost only after its crash
        [span] = after_crash(span, Crash(node), "boom", node.__eq__, never)
    assert span.give_up is None


def test_kills_for_a_nodes_want_of_memory_stop_the_run_and_blame_no_row():
    def crash_for_ever():
        span = Span(0, 1)
        for kills in range(100):  # each is known for what it was once the next task has begun
            crash = Crash("node", kills)
            [span] = after_crash(span, crash, "died", always, crash.__gt__)
            assert span.give_up is None

    with pytest.raises(ShortOfMemory, match="node runs out of memory"):
        crash_for_ever()


def test_a_write_is_tried_three_times():
    failure, history = Failure("write", "disk full", is_transient=True), History()
    for _ in range(2):
        history = history.after_failure(failure, on_cluster=False)
    with pytest.raises(KnightshiftError, match="disk full"):
        history.after_failure(failure, on_cluster=False)
