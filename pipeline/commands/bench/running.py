"""`bench`: runs each cell, checks that they agree, and writes the summary."""

from dataclasses import replace
from typing import Any

from pipeline.commands.bench.agreement import Agreement, Disagreement
from pipeline.commands.bench.cells import BenchSettings, load_settings
from pipeline.commands.bench.comparison import Comparison
from pipeline.commands.bench.folder import BenchmarkFolder
from pipeline.commands.bench.machines import record_machines
from pipeline.commands.bench.measuring import finished_run
from pipeline.commands.bench.summary import BenchSummary
from pipeline.commands.solve.running import solve_on
from pipeline.errors import UsageError
from pipeline.execution.runtime import Runtime
from pipeline.execution.tables import require_table_fits
from pipeline.inputs import Inputs, inspect_inputs
from pipeline.inputs.inspection import Places
from pipeline.settings.options import ConfigPath
from pipeline.settings.search import Settings
from pipeline.store.locations import Location, PathLike
from pipeline.store.manifest import Manifest
from pipeline.terminal import notify
from solver.heuristics import EXACT
from solver.version import SEARCH_VERSION


def bench(
    inputs: Places,
    output: PathLike,
    *,
    config: ConfigPath | None = None,
    overwrite: bool = False,
    progress: bool = False,
    **options: Any,
) -> BenchSummary:
    """Solve `inputs` once for each combination of settings; the same call again resumes.

    `options` are those of the command, with underscores. `heuristic`, `workers`, `memory` and
    `pruning` take lists: `heuristic=["flow", "distance"], workers=[1, 2], repeat=3`.
    """
    varied, shared = load_settings(config, options)
    return compare(inputs, output, varied, shared, overwrite, progress).summary()


def compare(
    inputs: Places,
    output: PathLike,
    varied: BenchSettings,
    shared: Settings,
    overwrite: bool,
    progress: bool,
) -> Comparison:
    location = Location.of(output, shared.s3_endpoint)
    boards = inspect_inputs(
        inputs, goal=shared.goal, board_column=shared.board_column, s3_endpoint=shared.s3_endpoint
    )
    # Whatever would otherwise stop the benchmark at some late cell is found now.
    sides, workers = varied.sides(boards.puzzle), max(varied.workers, default=None)
    if shared.in_process and (workers or 1) > 1:
        raise UsageError("--in-process has one worker, so it cannot go with --workers above 1")
    if not any(map(len, boards.batches())):
        raise UsageError("the input has no boards, so there is nothing to measure")
    if any(side.heuristic == EXACT for side in sides):
        require_table_fits(boards.puzzle)
    manifest = Manifest(
        kind="benchmark",
        goal=boards.puzzle.goal,
        settings=shared.as_dict() | varied.as_dict() | {"goal": boards.puzzle.name},
        search_version=SEARCH_VERSION,
        inputs=boards.fingerprints,
    )
    with Runtime(replace(shared, workers=workers), progress=progress) as runtime:
        runtime.check_usable(max(side.memory for side in sides))
        with BenchmarkFolder(location, manifest, overwrite, boards.files) as folder:
            try:
                agreement = _solve_all(runtime, folder, boards, shared, varied)
            except Disagreement:
                folder.withdraw_summary()
                raise
            comparison = Comparison(location, folder.manifest, agreement)
            folder.conclude(comparison.summary())
            return comparison


def _solve_all(
    runtime: Runtime,
    folder: BenchmarkFolder,
    boards: Inputs,
    shared: Settings,
    varied: BenchSettings,
) -> Agreement | None:
    """A disagreement stops the benchmark as soon as it shows."""
    schedule, agreement = varied.schedule(boards.puzzle), None
    due = {cell for cell in schedule if not finished_run(cell.folder(folder.location))}
    if due:
        folder.withdraw_summary()
    if any(cell.side.heuristic == EXACT for cell in due):
        runtime.table(boards.puzzle)  # first, so that Ray starts with room for it
    for number, cell in enumerate(schedule, 1):
        if runtime.progress:
            state = "" if cell in due else " (done already)"
            notify(f"Cell {number} of {len(schedule)}: {cell.name}{state}")
        output = cell.folder(folder.location)
        run = solve_on(runtime, boards, output, cell.settings(shared))
        folder.manifest.rows = run.rows
        if run.rows_now:
            record_machines(output, folder.manifest.details.setdefault("machines", {}))
            folder.withdraw_summary()  # which saves the manifest; a done cell may have been mended
        agreement = agreement or Agreement(run.rows)
        agreement.add(output)
    return agreement
