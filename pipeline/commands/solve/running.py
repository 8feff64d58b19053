"""`solve`, `retry` and `solve_table`."""

import math
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import pyarrow as pa

from pipeline.commands.solve.appending import RunFolder, in_the_runs_columns, run_to_extend
from pipeline.commands.solve.checkpoints import EarlierSearches, FrameCheckpoints
from pipeline.commands.solve.in_place import RetriedFolder
from pipeline.commands.solve.job import SolveJob
from pipeline.commands.solve.sources import RunRows, UnsearchedRows, result_schema
from pipeline.commands.solve.stages import LaterStages
from pipeline.commands.solve.summary import RunSummary, part_totals
from pipeline.commands.solve.time_limit import search_longer, shorten
from pipeline.errors import UsageError
from pipeline.execution.attempts import Work
from pipeline.execution.job import FrameSource, Source
from pipeline.execution.runtime import Runtime
from pipeline.inputs.inspection import Inputs, Places
from pipeline.inputs.stored import input_paths, require_same_columns
from pipeline.searching import runner
from pipeline.searching.searchers import goals_with_tables, require_sound_estimate
from pipeline.settings.options import ConfigPath
from pipeline.settings.search import (
    RetrySettings,
    RunSettings,
    Settings,
    SolveSettings,
    puzzle_of,
)
from pipeline.store.claims import CONFIRMED
from pipeline.store.goals import Goals
from pipeline.store.layout import RESULTS
from pipeline.store.locations import Location, PathLike
from pipeline.store.manifest import Manifest, read_manifest
from pipeline.store.schema import RESULT_SCHEMA
from solver.settings import SEARCH_SETTINGS

LARGE_INPUT_BYTES = 2**27  # 4 million boards as text: worth Ray even by a table, and slow to read

_FIXED = (*SEARCH_SETTINGS, "heuristic_hash", "goal_column")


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
    with Runtime(settings, progress=progress, deadline=settings.deadline(began)) as runtime:
        earlier = None if overwrite else run_to_extend(location, settings.append)
        opened = runner.open_files(inputs, settings, input_paths(earlier) if earlier else ())
        if opened.size > LARGE_INPUT_BYTES:
            runtime.start_early(goals_with_tables(settings.search(), opened.goals))
        if earlier:
            opened = in_the_runs_columns(location, earlier, opened, settings.append)
        if not overwrite:
            own = opened.goals.own_columns(RESULT_SCHEMA)
            require_same_columns(location, opened, own, result_schema(opened))
        return solve_on(runtime, opened, location, settings, began=began, overwrite=overwrite)


def retry(
    run: PathLike,
    output: PathLike | None = None,
    *,
    config: ConfigPath | None = None,
    overwrite: bool = False,
    progress: bool = False,
    **options: Any,
) -> RunSummary:
    """Search the open rows of `run` from their bounds: in place, or in a full copy at `output`.

    `options` are those of `solve`, with the same defaults; the goal is the old run's.
    """
    began = time.monotonic()
    settings = RetrySettings.load(config, **options)
    old = Location.of(run, settings.s3_endpoint)
    new = None if output is None else Location.of(output, settings.s3_endpoint)
    if new is None and overwrite:
        raise UsageError("--overwrite replaces the run that -o names; in place, nothing is erased")
    if new and (new.is_within(old / RESULTS) or (new.is_within(old) and old.is_within(new))):
        raise UsageError(f"-o leaves {old} as it is; choose another -o, or none to go on in place")
    with Runtime(settings, progress=progress, deadline=settings.deadline(began)) as runtime:
        earlier = read_manifest(old, "run")
        # So that `verify` and `--append` can read the inputs as the first run did.
        board, goal = (earlier.settings.get(name) for name in ("board_column", "goal_column"))
        settings, goals = replace(settings, board_column=board, goal_column=goal), Goals.of(earlier)
        if settings.goal and puzzle_of(settings.goal) != goals.only:
            its = "several goals" if goals.mixed else f"the goal {goals.name}"
            raise UsageError(f"{old} is for {its}, which a retry cannot change")
        manifest = _manifest(settings, goals, earlier.inputs, earlier.details.get("places", ()))
        rows = partial(RunRows, old, earlier, s3_endpoint=settings.s3_endpoint)
        if new is None:
            manifest.retry_of = earlier.retry_of
            in_place = RetriedFolder(old, manifest, _FIXED)
            return _make_run(runtime, settings, goals, in_place, rows, began)
        manifest.retry_of = str(old)
        reads = [old, Location.of(earlier.retry_of or old, settings.s3_endpoint)]
        folder = RunFolder(new, manifest, False, fixed=_FIXED, overwrite=overwrite, reads=reads)
        carried_on = _runs_searched_alike(old, manifest, settings) if settings.time_limit else []
        return _make_run(runtime, settings, goals, folder, rows, began, carried_on, old)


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
    began = time.monotonic()
    settings = RunSettings.load(config, goal=runner.goal_text(goal), **options)
    inputs = runner.open_frame(data, settings)
    rows = UnsearchedRows(inputs, FrameSource(inputs.table()))
    job = SolveJob(settings, rows.goals, rows.schema)
    require_sound_estimate(job.search, rows.goals.puzzles[0])
    if not settings.time_limit:
        return runner.run_on_frame(settings, job, rows, progress)
    where = replace(settings, in_process=runner.stays_here(settings))
    with Runtime(where, progress=progress, deadline=settings.deadline(began)) as runtime:
        shorten(job, settings, runtime, rows.rows)
        frame = FrameCheckpoints(runner.collect(runtime, job, rows))
        work = Work(workers=settings.workers)
        search_longer(
            runtime, work, settings, job, frame, part_totals(frame.table), runtime.deadline
        )
        return frame.table


def solve_on(
    runtime: Runtime,
    inputs: Inputs,
    output: Location,
    settings: Settings,
    *,
    began: float | None = None,
    overwrite: bool = False,
) -> RunSummary:
    """Without `began` it is one of a benchmark's runs, whose workers warm up before the clock."""

    def rows(staging: Location) -> UnsearchedRows:
        return UnsearchedRows(inputs, inputs.stage(staging))

    manifest = _manifest(settings, inputs.goals, inputs.fingerprints, inputs.places)
    append, reads = isinstance(settings, SolveSettings) and settings.append, inputs.files
    folder = RunFolder(output, manifest, append, fixed=_FIXED, overwrite=overwrite, reads=reads)
    return _make_run(runtime, settings, inputs.goals, folder, rows, began)


def _make_run(
    runtime: Runtime,
    settings: Settings,
    goals: Goals,
    folder: RunFolder,
    rows: Callable[[Location], UnsearchedRows | RunRows],
    began: float | None,
    earlier_runs: Sequence[Location] = (),
    copy_of: Location | None = None,
) -> RunSummary:
    """The unfinished searches of `earlier_runs` are carried on."""
    stages = LaterStages(runtime, settings, goals, folder, EarlierSearches(earlier_runs))

    def stage(staging: Location) -> tuple[SolveJob, Source]:
        source = rows(staging)
        to_search = stages.begin(source, copy_of)
        its_goals = replace(goals, default=source.goals.default)
        job = SolveJob(settings, its_goals, source.schema.with_metadata(goals.metadata))
        if runtime.deadline < math.inf:
            shorten(job, settings, runtime, to_search)
            job.carried_rows = stages.earlier.rows()
        return job, source

    all_workers_first, began = began is None, began or time.monotonic()
    has_table = goals_with_tables(settings.search(), goals) and not goals.mixed
    require_sound_estimate(settings.search(), goals.puzzles[0])
    if folder.overwrite or isinstance(folder, RetriedFolder):
        runtime.check_usable(0 if has_table else settings.memory)
    with folder:
        options = {"workers": settings.workers, "all_workers_first": all_workers_first}
        runner.run_in_folder(runtime, folder, stage, stages.run, **options)
    return RunSummary.of(folder, settings, time.monotonic() - began, runtime.spared_ray)


def _runs_searched_alike(run: Location, manifest: Manifest, settings: Settings) -> list[Location]:
    """Among `run` and those that it is a retry of, as far as they are still there."""
    chain: dict[Location, Manifest] = {}
    with suppress(UsageError):
        while run not in chain:
            chain[run] = read_manifest(run, "run")
            run = Location.of(chain[run].retry_of or run, settings.s3_endpoint)
    return [run for run, its in chain.items() if _searches_alike(its, manifest)]


def _searches_alike(one: Manifest, other: Manifest) -> bool:
    """Whether both have a time limit, and a share of a tree means the same to them."""
    if not (one.settings.get("time_limit") and other.settings.get("time_limit")):
        return False
    names = "heuristic", "heuristic_hash", "pruning"
    return all(one.settings.get(name) == other.settings.get(name) for name in names)


def _manifest(
    settings: Settings, goals: Goals, fingerprints: list[dict[str, Any]], places: Sequence[str]
) -> Manifest:
    """`places` are the inputs as they were named: a folder's names may be columns too."""
    manifest, search = runner.new_manifest("run", settings, goals, fingerprints), settings.search()
    manifest.settings["heuristic_hash"] = search.estimate.hash if search.estimate else None
    if goals.only:
        manifest.settings["heuristic"] = search.heuristic_for(goals.only)
    manifest.details = ({"places": places} if places else {}) | goals.details()
    if search.estimate:
        manifest.details[CONFIRMED] = True
    return manifest
