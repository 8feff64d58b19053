"""`bench`: runs each case, checks that they agree, and writes the summary."""

from dataclasses import replace
from typing import Any, NamedTuple

from pipeline.commands.bench.agreement import Agreement, Disagreement
from pipeline.commands.bench.cases import BenchCase, BenchSettings, load_settings
from pipeline.commands.bench.comparison import Comparison
from pipeline.commands.bench.folder import BenchmarkFolder
from pipeline.commands.bench.machines import record_machines
from pipeline.commands.bench.measuring import finished_run
from pipeline.commands.bench.summary import BenchSummary
from pipeline.commands.searchers import goals_with_tables, require_sound_estimate
from pipeline.commands.solve.running import solve_on
from pipeline.errors import UsageError
from pipeline.execution.runtime import Runtime
from pipeline.inputs import Inputs, inspect_inputs
from pipeline.inputs.inspection import Places
from pipeline.settings.options import ConfigPath
from pipeline.settings.search import Settings
from pipeline.store.goals import Goals
from pipeline.store.locations import Location, PathLike
from pipeline.store.manifest import Manifest, find_manifest
from pipeline.store.outages import retry_timeout
from pipeline.terminal import notify
from solver.board.puzzle import Puzzle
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
    location, workers = Location.of(output, shared.s3_endpoint), max(varied.workers, default=None)
    if shared.in_process and (workers or 1) > 1:
        raise UsageError("--in-process has one worker, so it cannot go with --workers above 1")
    runtime = Runtime(replace(shared, workers=workers), progress=progress)
    with retry_timeout(shared.storage_timeout), runtime:
        boards = inspect_inputs(
            inputs,
            goal=shared.goal,
            board_column=shared.board_column,
            goal_column=shared.goal_column,
            s3_endpoint=shared.s3_endpoint,
        )
        if not any(map(len, boards.batches())):
            raise UsageError("the input has no boards, so there is nothing to measure")
        manifest = Manifest(
            kind="benchmark",
            goal=boards.goals.text,
            settings=shared.as_dict() | varied.as_dict() | {"goal": boards.goals.setting},
            search_version=SEARCH_VERSION,
            inputs=boards.fingerprints,
            details={"places": boards.places} | boards.goals.details(),
        )
        schedule = _checked(varied.schedule(boards.goals), shared, boards.goals)
        for case, search in () if overwrite else schedule.items():
            _require_unedited(case.folder(location), search.settings)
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


class _CaseSearch(NamedTuple):
    settings: Settings
    goals_with_tables: list[Puzzle]


def _checked(
    schedule: list[BenchCase], shared: Settings, goals: Goals
) -> dict[BenchCase, _CaseSearch]:
    """Finds now whatever would otherwise stop the benchmark at some late case.

    A user's estimate is read now too, so that an edit cannot come between two cases.
    """
    searches = {}
    for case in dict.fromkeys(case._replace(repeat=1) for case in schedule):
        search = (settings := case.settings(shared)).search()
        searches[case] = _CaseSearch(settings, goals_with_tables(search, goals))
        require_sound_estimate(search, goals.puzzles[0])
    return {case: searches[case._replace(repeat=1)] for case in schedule}


def _require_unedited(case: Location, settings: Settings) -> None:
    estimate, run = settings.search().estimate, find_manifest(case)
    if estimate and run and run.settings.get("heuristic_hash") != estimate.hash:
        raise UsageError(
            f"{settings.heuristic} has been edited since the case {case} ran.\nDelete its cases "
            "to measure only those again, or give another -o, or --overwrite to start again."
        )


def _solve_all(
    runtime: Runtime,
    folder: BenchmarkFolder,
    boards: Inputs,
    schedule: dict[BenchCase, _CaseSearch],
) -> Agreement | None:
    """A disagreement stops the benchmark as soon as it shows."""
    due, agreement = {c for c in schedule if not finished_run(c.folder(folder.location))}, None
    if due:
        folder.withdraw_summary()
    for goal in {goal for case in due for goal in schedule[case].goals_with_tables}:
        runtime.table(goal)  # first, so that Ray starts with room for it
    for number, case in enumerate(schedule, 1):
        if runtime.progress:
            state = "" if case in due else " (done already)"
            notify(f"Case {number} of {len(schedule)}: {case.name}{state}")
        output = case.folder(folder.location)
        run = solve_on(runtime, boards, output, schedule[case].settings)
        folder.manifest.rows = run.rows
        if run.rows_now:
            record_machines(output, folder.manifest.details.setdefault("machines", {}))
            folder.withdraw_summary()  # which saves the manifest; a done case may have been mended
        agreement = agreement or Agreement(run.rows)
        agreement.add(output)
    return agreement
