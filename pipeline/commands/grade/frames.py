"""`grade_table`: a frame in, its grades out, and no folder."""

import math
from collections.abc import Iterator
from typing import Any

import pyarrow as pa

from pipeline.commands.grade.job import GradeJob
from pipeline.commands.grade.plan import GradePlan
from pipeline.commands.grade.settings import GradeSettings
from pipeline.commands.searchers import Searchers, warm_searchers
from pipeline.errors import UsageError
from pipeline.execution.frame_source import FrameSource
from pipeline.execution.runtime import Runtime
from pipeline.inputs import Inputs, inspect_frame
from pipeline.settings.options import ConfigPath
from pipeline.settings.search import puzzle_of


def grade_table(
    data: Any,
    moves_column: str,
    *,
    config: ConfigPath | None = None,
    progress: bool = False,
    **options: Any,
) -> pa.Table:
    """Grade a dict of columns, or any frame that gives an Arrow stream.

    `options` are those of `grade`. The work stays in this process, unless `workers` or `address`
    is among them.
    """
    if options.get("group_by") is not None:
        raise UsageError("grade_table gives rows and no statistics; pipeline.grade takes group_by")
    if not isinstance(options.get("goal"), str | None):
        options["goal"] = puzzle_of(options["goal"]).goal
    settings = GradeSettings.load(config, moves_column=moves_column, **options)
    inputs = inspect_frame(
        data,
        goal=settings.goal,
        board_column=settings.board_column,
        goal_column=settings.goal_column,
    )
    plan = GradePlan.of(inputs, settings)
    if settings.in_process or not (settings.workers or settings.address):
        with warm_searchers(settings.search(), plan.tabled) as searchers:
            graded = _graded(GradeJob(plan, searchers), inputs)
            return pa.concat_tables([pa.Table.from_batches([], plan.schema), *graded])
    with Runtime(settings, progress=progress) as runtime:
        tables = {goal: runtime.table(goal) for goal in plan.tabled}
        return runtime.collect(
            GradeJob(plan, Searchers(settings.search(), tables, inputs.mixed)),
            FrameSource(inputs.table()),
            workers=settings.workers,
            task_timeout=plan.task_timeout,
        )


def _graded(job: GradeJob, inputs: Inputs) -> Iterator[pa.Table]:
    done = 0
    for table in inputs.batches():
        end = done + len(table)
        while done < end:  # the job may stop short
            for batch in job.work(table[done - end :], done, math.inf):
                done += batch.rows
                if batch.table is not None:
                    yield batch.table
