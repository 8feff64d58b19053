"""The course of a run, which is the same for `solve` and `retry`."""

import time
from dataclasses import replace
from typing import Any

from pipeline.commands.searchers import Searchers, require_sound_estimate, tabled_goals
from pipeline.commands.solve.appending import require_same_columns, run_to_extend
from pipeline.commands.solve.origins import Origin
from pipeline.commands.solve.summary import RunSummary, run_totals, totals_by_goal
from pipeline.commands.stored_inputs import input_paths
from pipeline.errors import UsageError
from pipeline.execution.planner import LONGEST_SLICE
from pipeline.execution.runtime import Runtime
from pipeline.inputs import Inputs, inspect_inputs
from pipeline.inputs.inspection import Places
from pipeline.settings.options import ConfigPath
from pipeline.settings.search import SEARCH_SETTINGS, Settings, SolveSettings, puzzle_of
from pipeline.store.layout import RESULTS
from pipeline.store.locations import Location, PathLike
from pipeline.store.manifest import MIXED, Manifest, read_manifest
from pipeline.store.outages import retry_timeout
from pipeline.store.output import OutputFolder
from pipeline.store.parts import GOAL_KEY
from solver.version import SEARCH_VERSION

TASK_MARGIN_SECONDS = 120  # for reading and writing
_LOOKUPS_A_SECOND = 800_000  # rows that one core reads, solves from the table and writes


def solve(
    inputs: Places,
    output: PathLike,
    *,
    config: ConfigPath | None = None,
    overwrite: bool = False,
    progress: bool = False,
    **options: Any,
) -> RunSummary:
    """Solve every board of `inputs` into the run folder `output`; the same call again resumes.

    `options` are those of the command, with underscores: `heuristic="flow", max_length=15`.
    """
    began = time.monotonic()
    settings = SolveSettings.load(config, **options)
    location = Location.of(output, settings.s3_endpoint)
    with retry_timeout(settings.storage_timeout), Runtime(settings, progress=progress) as runtime:
        earlier = None if overwrite else run_to_extend(location, settings.append)
        inspected = inspect_inputs(
            inputs,
            goal=settings.goal,
            board_column=settings.board_column,
            goal_column=settings.goal_column,
            s3_endpoint=settings.s3_endpoint,
            first=input_paths(earlier) if earlier else (),
        )
        if earlier and settings.append:
            require_same_columns(location, earlier, inspected)
        origin = Origin.of_inputs(inspected)
        return make_run(
            runtime,
            origin,
            location,
            settings,
            began=began,
            overwrite=overwrite,
            append=settings.append,
        )


def retry(
    run: PathLike,
    output: PathLike,
    *,
    config: ConfigPath | None = None,
    overwrite: bool = False,
    progress: bool = False,
    **options: Any,
) -> RunSummary:
    """Copy the settled rows of `run` to `output`, and search the others from their bounds.

    `options` are those of `solve`, with the same defaults; the goal is the old run's.
    """
    began = time.monotonic()
    settings = Settings.load(config, **options)
    old, new = (Location.of(place, settings.s3_endpoint) for place in (run, output))
    if new.is_within(old / RESULTS) or (new.is_within(old) and old.is_within(new)):
        raise UsageError(f"a retry leaves {old} as it is; choose another -o")
    with retry_timeout(settings.storage_timeout), Runtime(settings, progress=progress) as runtime:
        manifest = read_manifest(old, "run")
        # So that `verify` and `--append` can read the inputs as the first run did.
        board, goal = (manifest.settings.get(name) for name in ("board_column", "goal_column"))
        settings = replace(settings, board_column=board, goal_column=goal)
        origin = Origin.of_run(old, manifest, settings.search().estimate)
        if settings.goal and (origin.goal_rows or puzzle_of(settings.goal) != origin.puzzle):
            its = "several goals" if origin.goal_rows else f"the goal {origin.puzzle.name}"
            raise UsageError(f"{old} is for {its}, which a retry cannot change")
        return make_run(runtime, origin, new, settings, overwrite=overwrite, began=began)


def solve_on(runtime: Runtime, inputs: Inputs, output: Location, settings: Settings) -> RunSummary:
    """One of several runs on the same Ray. Its workers warm up first, so that timings are fair."""
    origin, began = Origin.of_inputs(inputs), time.monotonic()
    return make_run(runtime, origin, output, settings, began=began, all_workers_first=True)


def task_timeout(settings: Settings) -> float | None:
    """By default there is time for a board that starts at the very end of its task's slice."""
    if settings.task_timeout is not None:
        return settings.task_timeout or None
    if not settings.timeout:
        return None
    return LONGEST_SLICE + 1.25 * settings.timeout + TASK_MARGIN_SECONDS


def make_run(
    runtime: Runtime,
    origin: Origin,
    output: Location,
    settings: Settings,
    *,
    began: float,
    overwrite: bool = False,
    append: bool = False,
    all_workers_first: bool = False,
) -> RunSummary:
    search, results = settings.search(), output / RESULTS
    tabled = tabled_goals(search, origin.puzzle, origin.goal_rows)
    require_sound_estimate(search, next(iter(origin.goal_rows), origin.puzzle))
    manifest = _manifest(origin, settings)
    if append:
        manifest.details["appended"] = True
    if overwrite:
        runtime.check_usable(0 if tabled and not origin.goal_rows else settings.memory)
    with OutputFolder(
        output,
        manifest,
        fixed=[*SEARCH_SETTINGS, "heuristic_hash", "goal_column"],
        entries=[RESULTS],
        overwrite=overwrite,
        append=append,
        reads=origin.reads,
    ) as folder:
        totals = folder.manifest.totals
        if not folder.is_intact(results):
            source = origin.stage(folder.staging / "input")
            folder.manifest.rows, form = source.rows, source.form
            tables = {goal: runtime.table(goal) for goal in tabled if source.rows}
            schema = form.schema.with_metadata({} if form.mixed else {GOAL_KEY: form.puzzle.goal})
            filled = runtime.fill(
                folder,
                results,
                origin.job(schema, Searchers(search, tables, form.mixed), form.puzzle, form.mixed),
                source,
                workers=settings.workers,
                task_timeout=task_timeout(settings),
                all_workers_first=all_workers_first,
                seconds=source.rows / _LOOKUPS_A_SECOND if tables and not form.mixed else None,
            )
            totals = run_totals(filled)
            if form.mixed:
                totals["by_goal"] = totals_by_goal(results, (p.goal for p in origin.goal_rows))
        folder.finish(totals, success_in=results)
    return RunSummary.of(folder, time.monotonic() - began, runtime.spared_ray)


def _manifest(origin: Origin, settings: Settings) -> Manifest:
    estimate = settings.search().estimate
    used = {"goal": None, "heuristic_hash": estimate.hash if estimate else None}
    if not origin.goal_rows:
        used["goal"] = origin.puzzle.name
        used["heuristic"] = settings.search().heuristic_for(origin.puzzle)
    return Manifest(
        kind="run",
        goal=MIXED if origin.goal_rows else origin.puzzle.goal,
        settings=settings.as_dict() | used,
        search_version=SEARCH_VERSION,
        inputs=origin.fingerprints,
        retry_of=origin.retry_of,
        details=origin.details(),
    )
