"""The course of a run, which is the same for `solve` and `retry`."""

import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from pipeline.commands.solve.search_job import SolveJob
from pipeline.commands.solve.summary import RunSummary, run_totals
from pipeline.execution.job import Source
from pipeline.execution.planner import LONGEST_SLICE
from pipeline.execution.runtime import Runtime
from pipeline.execution.tables import require_table_fits
from pipeline.inputs import GOAL_KEY
from pipeline.settings.search import SEARCH_SETTINGS, Settings
from pipeline.store.locations import Location
from pipeline.store.manifest import Manifest
from pipeline.store.output import OutputFolder
from solver.board.puzzle import Puzzle
from solver.heuristics import EXACT
from solver.version import SEARCH_VERSION

RESULTS = "results"
TASK_MARGIN_SECONDS = 120  # for reading and writing


@dataclass(frozen=True)
class Origin:
    """Where the rows of a run come from."""

    puzzle: Puzzle
    fingerprints: list[dict[str, Any]]
    reads: Iterable[Location]
    # Given a staging folder, gives the rows and the schema of their results.
    stage: Callable[[Location], tuple[Source, pa.Schema]]
    job: type[SolveJob] = SolveJob
    retry_of: str | None = None
    places: Sequence[str] = ()  # as they were named: a folder's names may be columns too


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
    overwrite: bool,
    began: float,
    all_workers_first: bool = False,
) -> RunSummary:
    manifest = _manifest(origin, settings)
    needs_table = manifest.settings["heuristic"] == EXACT
    results = output / RESULTS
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
            source, schema = origin.stage(folder.staging / "input")
            folder.manifest.rows = source.rows
            puzzle = origin.puzzle
            table = runtime.table(puzzle) if needs_table and source.rows else None
            schema = schema.with_metadata({GOAL_KEY: puzzle.goal})
            filled = folder.fill(
                results,
                runtime,
                origin.job(puzzle, settings.search(), table, schema),
                source,
                workers=settings.workers,
                task_timeout=task_timeout(settings),
                all_workers_first=all_workers_first,
            )
            totals = run_totals(filled)
        folder.finish(totals, success_in=results)
    return _summary(folder, origin.puzzle, time.monotonic() - began)


def _manifest(origin: Origin, settings: Settings) -> Manifest:
    heuristic = settings.search().heuristic_for(origin.puzzle)
    if heuristic == EXACT:
        require_table_fits(origin.puzzle)
    return Manifest(
        kind="run",
        goal=origin.puzzle.goal,
        settings=settings.as_dict() | {"goal": origin.puzzle.name, "heuristic": heuristic},
        search_version=SEARCH_VERSION,
        inputs=origin.fingerprints,
        retry_of=origin.retry_of,
        details={"places": list(origin.places)} if origin.places else {},
    )


def _summary(folder: OutputFolder, puzzle: Puzzle, seconds: float) -> RunSummary:
    manifest, totals = folder.manifest, folder.manifest.totals
    return RunSummary(
        output=str(folder.location),
        results=str(folder.location / RESULTS),
        goal=puzzle.name,
        heuristic=manifest.settings["heuristic"],
        rows=manifest.rows or 0,
        statuses=totals["statuses"],
        lengths={int(length): count for length, count in totals["lengths"].items()},
        nodes_expanded=totals["nodes_expanded"],
        nodes_generated=totals["nodes_generated"],
        search_seconds=totals["search_seconds"],
        rows_now=folder.session.rows,
        seconds=seconds,
        boards_per_second=folder.session.rows / seconds,
    )
