"""`retry`: a new run from an old one, in which only the unfinished boards are searched."""

import time
from typing import Any

from pipeline.commands.solve.earlier_rows import earlier_rows
from pipeline.commands.solve.running import RESULTS, Origin, make_run
from pipeline.commands.solve.search_job import RetryJob
from pipeline.commands.solve.summary import RunSummary
from pipeline.errors import UsageError
from pipeline.execution.runtime import Runtime
from pipeline.settings.options import ConfigPath
from pipeline.settings.search import Settings, puzzle_of
from pipeline.store.locations import Location, PathLike
from pipeline.store.manifest import read_manifest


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
    manifest = read_manifest(old, "run")
    puzzle = puzzle_of(manifest.goal)
    if settings.goal is not None and puzzle_of(settings.goal) != puzzle:
        raise UsageError(f"{old} is for the goal {puzzle.name}, which a retry cannot change")
    if new.is_within(old / RESULTS) or (new.is_within(old) and old.is_within(new)):
        raise UsageError(f"a retry leaves {old} as it is; choose another -o")
    origin = Origin(
        puzzle,
        manifest.inputs,
        reads=[old, *([Location.of(manifest.retry_of)] if manifest.retry_of else [])],
        stage=lambda staging: earlier_rows(old, manifest, staging),
        job=RetryJob,
        retry_of=str(old),
    )
    with Runtime(settings, progress=progress) as runtime:
        return make_run(runtime, origin, new, settings, overwrite=overwrite, began=began)
