"""`solve`: boards in, a run out."""

import os
import time
from dataclasses import replace
from typing import Any

from pipeline.commands.solve.running import Origin, make_run
from pipeline.commands.solve.summary import RunSummary
from pipeline.execution.runtime import Runtime
from pipeline.inputs import Inputs, inspect_inputs
from pipeline.inputs.inspection import Places
from pipeline.settings.options import ConfigPath
from pipeline.settings.search import Settings
from pipeline.store.locations import Location, PathLike
from pipeline.store.schema import RESULT_SCHEMA, with_input_columns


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
    inspected = inspect_inputs(
        places,
        goal=settings.goal,
        board_column=settings.board_column,
        s3_endpoint=settings.s3_endpoint,
    )
    with Runtime(settings, progress=progress) as runtime:
        origin = replace(_origin(inspected), places=list(map(str, places)))
        return make_run(runtime, origin, location, settings, overwrite=overwrite, began=began)


def solve_on(runtime: Runtime, inputs: Inputs, output: Location, settings: Settings) -> RunSummary:
    """One of several runs on the same Ray. Its workers warm up first, so that timings are fair."""
    return make_run(
        runtime,
        _origin(inputs),
        output,
        settings,
        overwrite=False,
        began=time.monotonic(),
        all_workers_first=True,
    )


def _origin(inputs: Inputs) -> Origin:
    schema = with_input_columns(RESULT_SCHEMA, inputs.extra_schema)
    return Origin(
        inputs.puzzle, inputs.fingerprints, inputs.files, lambda at: (inputs.stage(at), schema)
    )
