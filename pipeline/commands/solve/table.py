"""`solve_table`: a frame in, the rows of a run out, and no folder."""

import math
from collections.abc import Iterator
from typing import Any

import pyarrow as pa

from pipeline.commands.searchers import (
    Searchers,
    require_sound_estimate,
    tabled_goals,
    warm_searchers,
)
from pipeline.commands.solve.running import task_timeout
from pipeline.commands.solve.search_job import SolveJob
from pipeline.commands.solve.sources import Form, UnsearchedRows
from pipeline.execution.frame_source import FrameSource
from pipeline.execution.runtime import Runtime
from pipeline.inputs import Inputs, inspect_frame
from pipeline.settings.options import ConfigPath
from pipeline.settings.search import Settings, puzzle_of


def solve_table(
    data: Any,
    goal: Any = None,
    *,
    config: ConfigPath | None = None,
    progress: bool = False,
    **options: Any,
) -> pa.Table:
    """Solve a list of boards, a dict of columns, or any frame that gives an Arrow stream.

    `options` are those of `solve`. The work stays in this process, unless `workers` or `address`
    is among them.
    """
    if not isinstance(goal, str | None):
        goal = puzzle_of(goal).goal
    settings = Settings.load(config, goal=goal, **options)
    inputs = inspect_frame(
        data,
        goal=settings.goal,
        board_column=settings.board_column,
        goal_column=settings.goal_column,
    )
    form, search = Form.of(inputs), settings.search()
    tabled = tabled_goals(search, inputs.puzzle, inputs.goal_rows)
    require_sound_estimate(search, next(iter(inputs.goal_rows), inputs.puzzle))
    if settings.in_process or not (settings.workers or settings.address):
        with warm_searchers(search, tabled) as searchers:
            job = SolveJob(form.schema, searchers, form.puzzle, form.mixed)
            return pa.concat_tables(
                [pa.Table.from_batches([], form.schema), *_solved(job, form, inputs)]
            )
    with Runtime(settings, progress=progress) as runtime:
        searchers = Searchers(search, {goal: runtime.table(goal) for goal in tabled}, form.mixed)
        return runtime.collect(
            SolveJob(form.schema, searchers, form.puzzle, form.mixed),
            UnsearchedRows(form, FrameSource(inputs.table())),
            workers=settings.workers,
            task_timeout=task_timeout(settings),
        )


def _solved(job: SolveJob, form: Form, inputs: Inputs) -> Iterator[pa.Table]:
    first = 0
    for table in inputs.batches():
        batches = job.work(form.unsearched(table, first), first, math.inf)
        yield from (batch.table for batch in batches if batch.table is not None)
        first += len(table)
