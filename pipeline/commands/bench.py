"""`bench`: runs each case, checks that they agree, and writes the summary."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from pipeline.commands.report import Report, benchmark_report, page_location
from pipeline.commands.solve import solve_on
from pipeline.errors import UsageError
from pipeline.execution.runtime import Runtime
from pipeline.inputs.inspection import Inputs, Places
from pipeline.measures.benchmark.agreement import GIVEN_LENGTHS, Agreement, Disagreement
from pipeline.measures.benchmark.cases import BenchCase, BenchSettings, load_settings, planned_cases
from pipeline.measures.benchmark.comparison import BenchSummary, Comparison
from pipeline.measures.benchmark.measuring import SUMMARY_SCHEMA, finished_run, record_machines
from pipeline.searching import runner
from pipeline.searching.searchers import goals_with_tables, require_sound_estimate
from pipeline.settings.options import ConfigPath
from pipeline.settings.search import Settings
from pipeline.store import layout
from pipeline.store.goals import Goals
from pipeline.store.locations import Location, PathLike
from pipeline.store.manifest import Manifest, find_manifest
from pipeline.store.outages import retry_timeout
from pipeline.store.output import OutputFolder
from pipeline.store.schema import RESULT_SCHEMA, with_input_columns
from pipeline.terminal import notify

_FIXED = ("timeout", "max_length", "max_nodes", "goal_column")


class BenchmarkFolder(OutputFolder):
    """It may gain cases, but never lose one."""

    def __init__(
        self, location: Location, manifest: Manifest, overwrite: bool, reads: Iterable[Location]
    ) -> None:
        entries = (layout.CELLS, layout.SUMMARY)
        super().__init__(
            location, manifest, fixed=_FIXED, entries=entries, overwrite=overwrite, reads=reads
        )
        self._settings = manifest.settings

    def withdraw_summary(self) -> None:
        """The benchmark is unfinished again, and an old summary must not pass for its result."""
        self.manifest.settings = self._settings
        self._reopen()
        self.remove(self.location / layout.SUMMARY)

    def conclude(self, summary: BenchSummary) -> None:
        if not (self.location / layout.SUMMARY).exists() or not self.was_complete:
            schema = SUMMARY_SCHEMA.with_metadata(Goals.of(self.manifest).metadata)
            sink = pa.BufferOutputStream()
            pq.write_table(pa.Table.from_pylist(summary.cells, schema), sink)
            self.write(self.location / layout.SUMMARY, sink.getvalue())
        self.finish({"cells": len(summary.cells), "common_boards": summary.common_boards})

    def _go_on_from(self, earlier: Manifest) -> None:
        kept = {case.name for case in planned_cases(self.manifest)}
        dropped = [
            case.name
            for case in planned_cases(earlier)
            if case.name not in kept and case.folder(self.location).exists()
        ]
        if dropped:
            raise UsageError(
                f"{self.location} cannot be resumed: these options leave out its case "
                f"{dropped[0]}.\nA benchmark may only gain cases. Give the earlier values too, "
                "another -o, or --overwrite to start again."
            )
        super()._go_on_from(earlier)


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
    return _compare(inputs, output, varied, shared, overwrite, progress).summary()


def bench_and_report(
    inputs: Places,
    output: PathLike,
    config: ConfigPath | None,
    overwrite: bool,
    html: PathLike | None,
    **options: Any,
) -> Report:
    """What the command does: `bench`, with its progress shown, and then its report."""
    varied, shared = load_settings(config, options)
    with retry_timeout(shared.storage_timeout):
        page = page_location(html, shared.s3_endpoint)  # a bad name must not show an hour later
        comparison = _compare(inputs, output, varied, shared, overwrite, progress=True)
        return benchmark_report(comparison, page)


def _compare(
    inputs: Places,
    output: PathLike,
    varied: BenchSettings,
    shared: Settings,
    overwrite: bool,
    progress: bool,
) -> Comparison:
    location, workers = Location.of(output, shared.s3_endpoint), max(varied.workers, default=None)
    if shared.in_process and (workers or 1) > 1:
        raise UsageError("--in-process has one worker, so it cannot go with --workers above 1")
    with Runtime(replace(shared, workers=workers), progress=progress) as runtime:
        boards = runner.open_files(inputs, shared)
        if not any(map(len, boards.batches())):
            raise UsageError("the input has no boards, so there is nothing to measure")
        manifest = runner.new_manifest("benchmark", shared, boards.goals, boards.fingerprints)
        manifest.settings |= varied.as_dict()
        manifest.details = {"places": boards.places} | boards.goals.details()
        manifest.details[GIVEN_LENGTHS] = _given_lengths(boards)
        schedule = _checked_settings(varied.schedule(boards.goals), shared, boards.goals)
        if not overwrite:
            for case, settings in schedule.items():
                _require_unedited(case.folder(location), settings)
        runtime.check_usable(max(case.side.memory for case in schedule))
        with BenchmarkFolder(location, manifest, overwrite, boards.files) as folder:
            try:
                agreement = _solve_all(runtime, folder, boards, schedule)
            except Disagreement:
                folder.withdraw_summary()
                raise
            comparison = Comparison(location, folder.manifest, agreement)
            folder.conclude(comparison.summary())
            return comparison


def _given_lengths(boards: Inputs) -> str | None:
    """The name that the `length` of a dataset or a run has in the cases' results."""
    extra = boards.extra_schema
    if not (boards.own_lengths and pa.types.is_integer(extra.field("length").type)):
        return None
    passed: list[str] = with_input_columns(RESULT_SCHEMA, extra).names[len(RESULT_SCHEMA) :]
    return passed[int(extra.names.index("length"))]


def _checked_settings(
    schedule: list[BenchCase], shared: Settings, goals: Goals
) -> dict[BenchCase, Settings]:
    """Finds now whatever would otherwise stop the benchmark at some late case.

    A user's estimate is read now too, so that an edit cannot come between two cases.
    """
    first_round = {case: case.settings(shared) for case in schedule if case.repeat == 1}
    for settings in first_round.values():
        goals_with_tables(settings.search(), goals)  # which refuses a goal that it cannot search
        require_sound_estimate(settings.search(), goals.puzzles[0])
    return {case: first_round[case._replace(repeat=1)] for case in schedule}


def _require_unedited(case: Location, settings: Settings) -> None:
    estimate, run = settings.search().estimate, find_manifest(case)
    if estimate and run and run.settings.get("heuristic_hash") != estimate.hash:
        raise UsageError(
            f"{settings.heuristic} has been edited since the case {case} ran.\nDelete its cases "
            "to measure only those again, or give another -o, or --overwrite to start again."
        )


def _solve_all(
    runtime: Runtime, folder: BenchmarkFolder, boards: Inputs, schedule: dict[BenchCase, Settings]
) -> Agreement | None:
    """A disagreement stops the benchmark as soon as it shows."""
    due, agreement = {c for c in schedule if not finished_run(c.folder(folder.location))}, None
    if due:
        folder.withdraw_summary()
    searches = {schedule[case].search() for case in due}
    for goal in {goal for search in searches for goal in goals_with_tables(search, boards.goals)}:
        runtime.table(goal)  # first, so that Ray starts with room for it
    for number, case in enumerate(schedule, 1):
        if runtime.progress:
            state = "" if case in due else " (done already)"
            notify(f"Case {number} of {len(schedule)}: {case.name}{state}")
        output = case.folder(folder.location)
        run = solve_on(runtime, boards, output, schedule[case])
        folder.manifest.rows = run.rows
        if run.rows_now:
            record_machines(output, folder.manifest.details.setdefault("machines", {}))
            folder.withdraw_summary()  # which saves the manifest; a done case may have been mended
        agreement = agreement or Agreement(run.rows)
        agreement.add(output)
    return agreement
