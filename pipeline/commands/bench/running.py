"""`bench`: runs each cell, checks that they agree, and writes the summary."""

from dataclasses import replace
from typing import Any

from pipeline.commands.bench.agreement import Agreement, Disagreement
from pipeline.commands.bench.comparison import compare
from pipeline.commands.bench.folder import BenchmarkFolder
from pipeline.commands.bench.grid import Cell, Grid, load_settings
from pipeline.commands.bench.machines import cluster_machines, this_machine
from pipeline.commands.bench.measuring import finished_run
from pipeline.commands.bench.summary import BenchSummary, write_summary
from pipeline.commands.measures.worker_time import load_tasks
from pipeline.commands.solve.fresh import solve_on
from pipeline.errors import UsageError
from pipeline.execution.runtime import Runtime
from pipeline.execution.tables import require_table_fits
from pipeline.inputs import Inputs, inspect_inputs
from pipeline.inputs.inspection import Places
from pipeline.settings.options import ConfigPath
from pipeline.settings.search import Settings
from pipeline.store.locations import Location, PathLike
from pipeline.store.manifest import Manifest, read_manifest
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
    grid, shared = load_settings(config, options)
    location = Location.of(output, shared.s3_endpoint)
    boards = inspect_inputs(
        inputs, goal=shared.goal, board_column=shared.board_column, s3_endpoint=shared.s3_endpoint
    )
    _check_can_run(grid, shared, boards)
    manifest = Manifest(
        kind="benchmark",
        goal=boards.puzzle.goal,
        settings=shared.as_dict() | grid.as_dict() | {"goal": boards.puzzle.name},
        search_version=SEARCH_VERSION,
        inputs=boards.fingerprints,
    )
    largest = replace(shared, workers=max(grid.workers, default=None))
    with Runtime(largest, progress=progress) as runtime:
        runtime.check_usable(max(side.memory for side in grid.sides(boards.puzzle)))
        with BenchmarkFolder(location, manifest, overwrite, boards.files) as folder:
            return _Bench(runtime, folder, boards, shared).run(grid.schedule(boards.puzzle))


def _check_can_run(grid: Grid, shared: Settings, boards: Inputs) -> None:
    """Whatever would otherwise stop the benchmark at some late cell."""
    if shared.in_process and max(grid.workers, default=1) > 1:
        raise UsageError("--in-process has one worker, so it cannot go with --workers above 1")
    if not any(map(len, boards.batches())):
        raise UsageError("the input has no boards, so there is nothing to measure")
    if any(side.heuristic == EXACT for side in grid.sides(boards.puzzle)):
        require_table_fits(boards.puzzle)


class _Bench:
    def __init__(
        self, runtime: Runtime, folder: BenchmarkFolder, boards: Inputs, shared: Settings
    ) -> None:
        self._runtime, self._folder, self._boards, self._shared = runtime, folder, boards, shared

    def run(self, schedule: list[Cell]) -> BenchSummary:
        folder = self._folder
        try:
            agreement = self._solve_all(schedule)
        except Disagreement:
            folder.withdraw_summary()
            raise
        summary = compare(folder.location, folder.manifest, agreement).summary(complete=True)
        write_summary(folder.location, folder.manifest.goal, summary.cells)
        folder.finish({"cells": len(summary.cells), "common_boards": summary.common_boards})
        return summary

    def _solve_all(self, schedule: list[Cell]) -> Agreement:
        """A disagreement stops the benchmark as soon as it shows."""
        location = self._folder.location
        due = {cell for cell in schedule if not finished_run(cell.folder(location))}
        if due:
            self._folder.withdraw_summary()
        if any(cell.side.heuristic == EXACT for cell in due):
            self._runtime.table(self._boards.puzzle)  # first, so that Ray starts with room for it
        agreement = None
        for number, cell in enumerate(schedule, 1):
            if self._runtime.progress:
                state = "" if cell in due else " (done already)"
                notify(f"Cell {number} of {len(schedule)}: {cell.name}{state}")
            rows = self._solve(cell)
            agreement = agreement or Agreement(rows)
            agreement.add(cell.folder(location))
        assert agreement is not None  # a grid is never empty
        return agreement

    def _solve(self, cell: Cell) -> int:
        output, settings = cell.folder(self._folder.location), cell.settings(self._shared)
        run = solve_on(self._runtime, self._boards, output, settings)
        if run.rows_now or self._folder.manifest.rows is None:
            self._folder.manifest.rows = run.rows
            if run.rows_now:
                self._record_machines(output)
            self._folder.save()
        return run.rows

    def _record_machines(self, run: Location) -> None:
        known = self._folder.manifest.details.setdefault("machines", {})
        last = read_manifest(run).sessions[-1]
        tasks = load_tasks(run).select(["node", "submitted"]).drop_null().to_pydict()
        pairs = zip(tasks["node"], tasks["submitted"], strict=True)
        nodes = {node for node, submitted in pairs if submitted >= last.started} - set(known)
        if last.mode != "cluster":
            known.update(dict.fromkeys(nodes, this_machine()))
        elif nodes:
            known.update(cluster_machines(nodes))
