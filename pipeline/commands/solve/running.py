"""The course of a run, which is the same for `solve` and `retry`."""

import os
import time
from typing import Any

from pipeline.commands.solve.origins import Origin
from pipeline.commands.solve.summary import RunSummary, run_totals
from pipeline.errors import UsageError
from pipeline.execution.planner import LONGEST_SLICE
from pipeline.execution.runtime import Runtime
from pipeline.execution.tables import require_table_fits
from pipeline.inputs import Inputs, inspect_inputs
from pipeline.inputs.inspection import Places
from pipeline.settings.options import ConfigPath
from pipeline.settings.search import SEARCH_SETTINGS, Settings, puzzle_of
from pipeline.store.layout import RESULTS
from pipeline.store.locations import Location, PathLike
from pipeline.store.manifest import Manifest
from pipeline.store.output import OutputFolder
from pipeline.store.parts import GOAL_KEY
from solver.heuristics import EXACT
from solver.version import SEARCH_VERSION

TASK_MARGIN_SECONDS = 120  # for reading and writing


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
    settings = Settings.load(config, **options)
    location = Location.of(output, settings.s3_endpoint)
    named = [inputs] if isinstance(inputs, str | os.PathLike | Location) else inputs
    places = [Location.of(place, settings.s3_endpoint) for place in named]
    inspected = inspect_inputs(places, goal=settings.goal, board_column=settings.board_column)
    origin = Origin.of_inputs(inspected, list(map(str, places)))
    with Runtime(settings, progress=progress) as runtime:
        return make_run(runtime, origin, location, settings, overwrite=overwrite, began=began)


def retry(
    run: PathLike,
    output: PathLike,
    *,
    config: ConfigPath | None = None,
    overwrite: bool = False,
    progress: bool = False,
    **options: Any,
) -> RunSummary:
    """Copy the settled rows of `run` to `output`, and search the others from their lower bounds.

    `options` are those of `solve`, with the same defaults; the goal is the old run's.
    """
    began = time.monotonic()
    settings = Settings.load(config, **options)
    old, new = (Location.of(place, settings.s3_endpoint) for place in (run, output))
    origin = Origin.of_run(old)
    if settings.goal is not None and puzzle_of(settings.goal) != origin.puzzle:
        raise UsageError(f"{old} is for the goal {origin.puzzle.name}, which a retry cannot change")
    if new.is_within(old / RESULTS) or (new.is_within(old) and old.is_within(new)):
        raise UsageError(f"a retry leaves {old} as it is; choose another -o")
    with Runtime(settings, progress=progress) as runtime:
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
    all_workers_first: bool = False,
) -> RunSummary:
    puzzle, results = origin.puzzle, output / RESULTS
    heuristic = settings.search().heuristic_for(puzzle)
    if needs_table := heuristic == EXACT:
        require_table_fits(puzzle)
    manifest = Manifest(
        kind="run",
        goal=puzzle.goal,
        settings=settings.as_dict() | {"goal": puzzle.name, "heuristic": heuristic},
        search_version=SEARCH_VERSION,
        inputs=origin.fingerprints,
        retry_of=origin.retry_of,
        details={"places": list(origin.places)} if origin.places else {},
    )
    if overwrite:
        runtime.check_usable(0 if needs_table else settings.memory)
    with OutputFolder(
        output,
        manifest,
        fixed=SEARCH_SETTINGS,
        entries=[RESULTS],
        overwrite=overwrite,
        reads=origin.reads,
    ) as folder:
        totals = folder.manifest.totals
        if not folder.is_intact(results):
            source = origin.stage(folder.staging / "input")
            folder.manifest.rows = source.rows
            table = runtime.table(puzzle) if needs_table and source.rows else None
            schema = source.schema.with_metadata({GOAL_KEY: puzzle.goal})
            filled = runtime.fill(
                folder,
                results,
                origin.job(puzzle, settings.search(), table, schema),
                source,
                workers=settings.workers,
                task_timeout=task_timeout(settings),
                all_workers_first=all_workers_first,
            )
            totals = run_totals(filled)
        folder.finish(totals, success_in=results)
    return RunSummary.of(output, folder.manifest, folder.session.rows, time.monotonic() - began)
