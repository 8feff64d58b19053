"""`grade` and `grade_table`: a verdict on each of someone else's solutions."""

from typing import Any

import pyarrow as pa

from pipeline.commands.grade.columns import InputColumns, group_column
from pipeline.commands.grade.job import GradeJob
from pipeline.commands.grade.settings import OF_ANSWERS, GradeSettings
from pipeline.errors import UsageError
from pipeline.execution.job import FrameSource
from pipeline.execution.runtime import Runtime
from pipeline.inputs.inspection import Places
from pipeline.inputs.stored import require_same_columns
from pipeline.measures.grade_summary import GradeSummary
from pipeline.searching import runner
from pipeline.settings.options import ConfigPath
from pipeline.store.grades import GRADE_SCHEMA
from pipeline.store.layout import RESULTS
from pipeline.store.locations import Location, PathLike
from pipeline.store.manifest import find_manifest
from pipeline.store.output import OutputFolder
from pipeline.terminal import notify
from solver.settings import SEARCH_SETTINGS

_FIXED = (*SEARCH_SETTINGS, *OF_ANSWERS, "goal_column")


def grade(
    inputs: Places,
    output: PathLike,
    *,
    config: ConfigPath | None = None,
    overwrite: bool = False,
    progress: bool = False,
    **options: Any,
) -> GradeSummary:
    """Judge the moves in `moves_column`, a verdict an answer; the same call again resumes.

    `options` are those of the command, with underscores: `moves_column="answer"`.
    """
    settings = GradeSettings.load(config, **options)
    location = Location.of(output, settings.s3_endpoint)
    with Runtime(settings, progress=progress) as runtime:
        inspected = runner.open_files(inputs, settings)
        columns = InputColumns(inspected, settings)
        grouping = None if settings.group_by is None else group_column(inspected, settings.group_by)
        if overwrite:
            runtime.check_usable(settings.memory * columns.searches)
        else:
            own = inspected.goals.own_columns(GRADE_SCHEMA)
            require_same_columns(location, inspected, own, columns.schema)
        manifest = runner.new_manifest("grades", settings, inspected.goals, inspected.fingerprints)
        is_older = not overwrite and _holds_older_grades(location)
        with OutputFolder(
            location,
            manifest,
            fixed=[name for name in _FIXED if not (is_older and name == "extract")],
            entries=[RESULTS],
            overwrite=overwrite,
            reads=inspected.files,
        ) as folder:
            _regroup(folder, settings.group_by, grouping)
            job = GradeJob(settings, columns)
            runner.run_in_folder(runtime, folder, lambda staging: (job, inspected.stage(staging)))
            if is_older and folder.was_complete:  # else the runner has graded every row again
                notify(f"{location} was graded by an earlier rule; --overwrite grades it again.")
            return GradeSummary.of(
                folder, inspected.goals.name, columns.optimum_from, runtime.spared_ray
            )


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
    options["goal"] = runner.goal_text(options.get("goal"))
    settings = GradeSettings.load(config, moves_column=moves_column, **options)
    inputs = runner.open_frame(data, settings)
    job = GradeJob(settings, InputColumns(inputs, settings))
    return runner.run_on_frame(settings, job, FrameSource(inputs.table()), progress)


def _holds_older_grades(location: Location) -> bool:
    """Those were read by another rule, under which `extract` meant something else."""
    try:
        earlier = find_manifest(location)
    except OSError:  # opening the folder will say why
        return False
    return earlier is not None and "finish_column" not in earlier.settings


def _regroup(folder: OutputFolder, group_by: str | None, column: str | None) -> None:
    """The grouping shapes no row, so it may change even once the grades are finished."""
    if folder.manifest.details.get("group_column") != column:
        folder.manifest.settings["group_by"] = group_by
        folder.manifest.details["group_column"] = column
        folder.save()
