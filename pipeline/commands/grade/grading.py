"""`grade`: a verdict on each of someone else's solutions."""

from typing import Any

from pipeline.commands.grade.job import GradeJob
from pipeline.commands.grade.plan import GradePlan, group_column
from pipeline.commands.grade.settings import OF_ANSWERS, GradeSettings
from pipeline.commands.grade.statistics import grade_statistics
from pipeline.commands.grade.summary import GradeSummary, grade_totals
from pipeline.commands.searchers import Searchers
from pipeline.execution.runtime import Runtime
from pipeline.inputs import Inputs, inspect_inputs
from pipeline.inputs.inspection import Places
from pipeline.settings.options import ConfigPath
from pipeline.settings.search import SEARCH_SETTINGS
from pipeline.store.layout import RESULTS
from pipeline.store.locations import Location, PathLike
from pipeline.store.manifest import MIXED, Manifest
from pipeline.store.outages import retry_timeout
from pipeline.store.output import OutputFolder
from solver.version import SEARCH_VERSION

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
    with retry_timeout(settings.storage_timeout), Runtime(settings, progress=progress) as runtime:
        inspected = inspect_inputs(
            inputs,
            goal=settings.goal,
            board_column=settings.board_column,
            goal_column=settings.goal_column,
            s3_endpoint=settings.s3_endpoint,
        )
        plan = GradePlan.of(inspected, settings)
        grouping = None if settings.group_by is None else group_column(inspected, settings.group_by)
        if overwrite:
            runtime.check_usable(settings.memory * plan.searches)
        with OutputFolder(
            location,
            _manifest(inspected, settings),
            fixed=_FIXED,
            entries=[RESULTS],
            overwrite=overwrite,
            reads=inspected.files,
        ) as folder:
            _regroup(folder, settings.group_by, grouping)
            totals = folder.manifest.totals
            if not folder.is_intact(location / RESULTS):
                totals = _fill(folder, runtime, inspected, plan, settings)
            folder.finish(totals, success_in=location / RESULTS)
            statistics = grade_statistics(location, folder.manifest)
    return GradeSummary(
        output=str(location),
        results=str(location / RESULTS),
        goal=MIXED if inspected.mixed else inspected.puzzle.name,
        rows=folder.manifest.rows or 0,
        optimum_from=plan.optimum_from,
        verdicts=totals["verdicts"],
        by_length={int(length): counts for length, counts in totals["by_length"].items()},
        excess_moves=totals["excess_moves"],
        statistics=statistics,
        extract=settings.extract,
        mode=folder.session.mode,
        spared_ray=runtime.spared_ray,
    )


def _manifest(inputs: Inputs, settings: GradeSettings) -> Manifest:
    return Manifest(
        kind="grades",
        goal=MIXED if inputs.mixed else inputs.puzzle.goal,
        settings=settings.as_dict() | {"goal": None if inputs.mixed else inputs.puzzle.name},
        search_version=SEARCH_VERSION,
        inputs=inputs.fingerprints,
    )


def _regroup(folder: OutputFolder, group_by: str | None, column: str | None) -> None:
    """The grouping shapes no row, so it may change even once the grades are finished."""
    if folder.manifest.details.get("group_column") != column:
        folder.manifest.settings["group_by"] = group_by
        folder.manifest.details["group_column"] = column
        folder.save()


def _fill(
    folder: OutputFolder, runtime: Runtime, inputs: Inputs, plan: GradePlan, settings: GradeSettings
) -> dict[str, Any]:
    source = inputs.stage(folder.staging / "input")
    folder.manifest.rows = source.rows
    tables = {goal: runtime.table(goal) for goal in plan.tabled if source.rows}
    filled = runtime.fill(
        folder,
        folder.location / RESULTS,
        GradeJob(plan, Searchers(settings.search(), tables, inputs.mixed)),
        source,
        workers=settings.workers,
        task_timeout=plan.task_timeout,
    )
    return grade_totals(filled)
