"""Runs a job that searches, into a folder or on a frame: the course of solve, retry and grade."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

import pyarrow as pa

from pipeline.execution.job import Job, Source, Totals
from pipeline.execution.planner import LONGEST_SLICE
from pipeline.execution.runtime import Runtime
from pipeline.inputs.inspection import Inputs, Places, inspect_frame, inspect_inputs
from pipeline.searching.searchers import Searchers, goals_with_tables, warm_searchers
from pipeline.settings.search import Settings, is_users, puzzle_of
from pipeline.store.goals import Goals
from pipeline.store.layout import RESULTS
from pipeline.store.locations import Location
from pipeline.store.manifest import Manifest
from pipeline.store.output import OutputFolder
from solver.version import SEARCH_VERSION

TASK_MARGIN_SECONDS = 120  # for reading and writing


class SearchJob(Job):
    """A job that searches boards. The runner gives it its searchers."""

    searchers: Searchers

    def __init__(self, settings: Settings, goals: Goals, schema: pa.Schema) -> None:
        self.goals, self.schema, self.search = goals, schema, settings.search()
        self.table_goals = goals_with_tables(self.search, goals)
        self.task_timeout = task_timeout(settings)

    def use(self, searchers: Searchers) -> None:
        self.searchers, self.memory = searchers, searchers.memory

    def confirm_seconds(self) -> float:
        return self.searchers.confirm_seconds

    def seconds_for(self, rows: int) -> float | None:
        """How long one core would take, if that is known."""
        return None

    def summed(self, totals: Totals, results: Location) -> dict[str, Any]:
        """The sum of the parts' totals, as the manifest holds it."""
        raise NotImplementedError


Its = TypeVar("Its", bound=SearchJob)


def task_timeout(settings: Settings, searches_a_row: int = 1) -> float | None:
    """By default there is time for a row that starts at the very end of its task's slice."""
    if settings.task_timeout is not None:
        return settings.task_timeout or None
    if not settings.timeout:
        return None
    if is_users(settings.heuristic):
        searches_a_row *= 2  # each is confirmed by another
    return LONGEST_SLICE + 1.25 * settings.timeout * searches_a_row + TASK_MARGIN_SECONDS


def open_files(places: Places, settings: Settings, first: Sequence[str] = ()) -> Inputs:
    return inspect_inputs(
        places, **_columns(settings), s3_endpoint=settings.s3_endpoint, first=first
    )


def open_frame(data: Any, settings: Settings) -> Inputs:
    return inspect_frame(data, **_columns(settings))


def _columns(settings: Settings) -> dict[str, Any]:
    return {name: getattr(settings, name) for name in ("goal", "board_column", "goal_column")}


def goal_text(goal: Any) -> str | None:
    """The API takes a goal in any of a board's forms, such as a list of rows."""
    return goal if isinstance(goal, str | None) else puzzle_of(goal).goal


def new_manifest(
    kind: str, settings: Settings, goals: Goals, fingerprints: list[dict[str, Any]]
) -> Manifest:
    return Manifest(
        kind=kind,
        goal=goals.text,
        settings=settings.as_dict() | {"goal": goals.setting},
        search_version=SEARCH_VERSION,
        inputs=fingerprints,
    )


def run_in_folder(
    runtime: Runtime,
    folder: OutputFolder,
    stage: Callable[[Location], tuple[Its, Source]],
    improve: Callable[[Its, Totals], Totals] = lambda _, totals: totals,
    **options: Any,
) -> None:
    """Fills and finishes it. `stage` is given a staging folder, and only if there is work to do.

    `improve` may go on with the rows once all are written. `options` are for `Runtime.fill`.
    """
    results, totals = folder.location / RESULTS, folder.manifest.totals
    if not folder.is_intact(results):
        job, source = stage(folder.new_staging())
        folder.manifest.rows = source.rows
        folder.match_columns(results, job.schema)
        _give_searchers(runtime, job, source)
        options |= {"task_timeout": job.task_timeout, "seconds": job.seconds_for(source.rows)}
        filled = runtime.fill(folder, results, job, source, **options)
        totals = job.summed(improve(job, filled), results)
    folder.finish(totals, success_in=results)


def run_on_frame(settings: Settings, job: SearchJob, source: Source, progress: bool) -> pa.Table:
    if stays_here(settings):
        with warm_searchers(job.search, job.table_goals) as searchers:
            job.use(searchers)
            return pa.concat_tables([pa.Table.from_batches([], job.schema), *_work(job, source)])
    with Runtime(settings, progress=progress) as runtime:
        return collect(runtime, job, source)


def stays_here(settings: Settings) -> bool:
    """A frame goes to Ray only if the settings name workers or an address."""
    return settings.in_process or not (settings.workers or settings.address)


def collect(runtime: Runtime, job: SearchJob, source: Source) -> pa.Table:
    _give_searchers(runtime, job, source)
    return runtime.collect(job, source, task_timeout=job.task_timeout)


def _give_searchers(runtime: Runtime, job: SearchJob, source: Source) -> None:
    tables = {goal: runtime.table(goal) for goal in job.table_goals if source.rows}
    job.use(Searchers(job.search, tables, job.goals.mixed))


def _work(job: Job, source: Source) -> Iterator[pa.Table]:
    done = 0
    while done < source.rows:  # a slice or the job may stop short
        rows = source.slice(done, min(done + job.max_rows, source.rows)).read()
        for output in job.work(rows, done, math.inf):
            done += output.rows
            if output.table is not None:
                yield output.table
