"""`attempt`: from its settings to a folder of grades."""

from typing import Any

from pipeline.commands.attempt.job import MODEL, AttemptJob
from pipeline.commands.attempt.models import Fingerprint, Models, is_same_model
from pipeline.commands.attempt.settings import AttemptSettings, load_settings
from pipeline.errors import UsageError
from pipeline.execution.runtime import Runtime
from pipeline.inputs.inspection import Places
from pipeline.measures.grade_summary import GradeSummary
from pipeline.searching import runner
from pipeline.settings.options import ConfigPath
from pipeline.settings.search import estimate_errors
from pipeline.store.layout import RESULTS
from pipeline.store.locations import Location, PathLike
from pipeline.store.manifest import find_manifest
from pipeline.store.output import OutputFolder
from solver.board.puzzle import KnightsOnly
from solver.guided.models import require_baseline_fits
from solver.host import machine_memory

_FIXED = (*AttemptSettings.declared(), "timeout", "memory", "goal_column")


def attempt(
    inputs: Places,
    output: PathLike,
    *,
    config: ConfigPath | None = None,
    overwrite: bool = False,
    progress: bool = False,
    **options: Any,
) -> GradeSummary:
    """Search each board with each model, and grade the moves; the same call again resumes.

    `options` are those of the command, with underscores: `model=["net:distance", "misplaced"]`.
    """
    settings, shared = load_settings(config, options)
    location = Location.of(output, shared.s3_endpoint)
    with Runtime(shared, progress=progress) as runtime, estimate_errors():
        boards = runner.open_files(inputs, shared)
        try:
            for goal in boards.goals.puzzles:
                require_baseline_fits(settings.model, goal)
        except KnightsOnly as error:
            raise UsageError(str(error)) from None
        models = Models(settings)
        job = AttemptJob(settings, shared, models, boards)
        if not shared.address and job.nodes_memory > (memory := machine_memory() // 2**20):
            raise UsageError(
                f"--max-nodes {settings.max_nodes} needs up to {job.nodes_memory:,} MiB for a "
                f"worker, and this machine has {memory:,}"
            )
        manifest = runner.new_manifest("grades", shared, boards.goals, boards.fingerprints)
        manifest.settings |= settings.as_dict() | {"group_by": MODEL}
        manifest.details = {"group_column": MODEL, "models": models.fingerprints(boards)}
        if overwrite:
            runtime.check_usable(0)
        else:
            _require_same_models(location, manifest.details["models"])
        with OutputFolder(
            location,
            manifest,
            fixed=_FIXED,
            entries=[RESULTS],
            overwrite=overwrite,
            reads=boards.files,
        ) as folder:
            runner.run_in_folder(runtime, folder, lambda staging: (job, boards.stage(staging)))
            searches = any(not (g.has_rules or g in job.table_goals) for g in boards.goals.puzzles)
            optimum_from = "search" if searches else "table"
            return GradeSummary.of(folder, boards.goals.name, optimum_from, runtime.spared_ray)


def _require_same_models(folder: Location, models: dict[str, Fingerprint]) -> None:
    """Otherwise the grades of an earlier model would pass for this one's."""
    if not (earlier := find_manifest(folder)) or not (folder / RESULTS).children():
        return
    for name, before in earlier.details.get("models", {}).items():
        if name in models and not is_same_model(before, models[name]):
            raise UsageError(
                f"{folder} cannot be resumed: the code or the weights of the model {name} have "
                "changed.\nUse another -o, or --overwrite to start again."
            )
