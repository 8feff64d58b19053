"""`grade`: a verdict on each of someone else's solutions."""

import os
from collections import Counter, defaultdict
from dataclasses import asdict, dataclass, replace
from typing import Any

from pyarrow import types

from pipeline.commands.grade.answers import GRADE_SCHEMA, VERDICTS, holds_moves
from pipeline.commands.grade.job import GradeJob
from pipeline.commands.solve.running import task_timeout
from pipeline.errors import UsageError
from pipeline.execution.job import Totals
from pipeline.execution.runtime import Runtime
from pipeline.inputs import Inputs, inspect_inputs
from pipeline.inputs.columns import find_column, list_names
from pipeline.inputs.inspection import Places
from pipeline.settings.options import ConfigPath, flag, option
from pipeline.settings.search import SEARCH_SETTINGS, Settings
from pipeline.store.layout import RESULTS
from pipeline.store.locations import Location, PathLike
from pipeline.store.manifest import Manifest
from pipeline.store.output import OutputFolder
from pipeline.store.parts import GOAL_KEY
from pipeline.store.schema import with_input_columns
from pipeline.terminal import plain
from pipeline.terminal.tables import text_table
from solver.heuristics import EXACT
from solver.version import SEARCH_VERSION

# A limit on length or a chosen heuristic would only get in the way of finding the optimum.
NOT_FOR_GRADING = ("heuristic", "max_length", "pruning")

_FEW_ROWS = 2_000_000  # with the table, these are graded in less time than Ray takes to start


@dataclass(frozen=True, kw_only=True)
class GradeSettings(Settings):
    """The options of `grade`."""

    moves_column: str | None = option(
        None, "Where the moves to be graded are.  [required]", metavar="NAME"
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.moves_column is None:
            raise UsageError(
                "--moves-column is required, so that an answer key is never graded by accident"
            )
        for name in NOT_FOR_GRADING:
            if getattr(self, name) != self.declared()[name].default:
                raise UsageError(f"grade has no setting {flag(name)}")


@dataclass(frozen=True)
class GradeSummary:
    """What `grade` returns. `--json` prints the same names."""

    output: str
    results: str  # the folder of Parquet parts
    goal: str
    rows: int
    optimum_from: str  # table, length column or search
    verdicts: dict[str, int]
    by_length: dict[int, dict[str, int]]  # verdicts by optimal length, where that is known
    excess_moves: int  # summed over all answers that reach the goal

    def as_dict(self) -> dict[str, Any]:
        return asdict(self)

    def __str__(self) -> str:
        shown = [name for name, count in self.verdicts.items() if count or name == "optimal"]
        groups = {str(length): Counter(counts) for length, counts in self.by_length.items()}
        if unknown := Counter(self.verdicts) - sum(groups.values(), Counter()):
            groups["unknown"] = unknown
        rows = []
        for label, counts in (groups | {"all": Counter(self.verdicts)}).items():
            share = f"{100 * counts['optimal'] / counts.total():.1f}" if counts.total() else "-"
            rows.append([label, f"{counts.total():,}", *(f"{counts[v]:,}" for v in shown), share])
        return (
            f"{text_table(['length', 'answers', *shown, '% optimal'], rows)}\n\n"
            f"Optimum   from the {self.optimum_from} ({self.goal})\nResults   {plain(self.results)}"
        )


def grade(
    inputs: Places,
    output: PathLike,
    *,
    config: ConfigPath | None = None,
    overwrite: bool = False,
    progress: bool = False,
    **options: Any,
) -> GradeSummary:
    """Judge the moves in `moves_column`, a verdict a row; the same call again resumes.

    `options` are those of the command, with underscores: `moves_column="answer"`.
    """
    settings = GradeSettings.load(config, **options)
    location = Location.of(output, settings.s3_endpoint)
    source = inspect_inputs(
        inputs,
        goal=settings.goal,
        board_column=settings.board_column,
        s3_endpoint=settings.s3_endpoint,
    )
    job = _job(source, settings)
    manifest = Manifest(
        kind="grades",
        goal=source.puzzle.goal,
        settings=settings.as_dict() | {"goal": source.puzzle.name},
        search_version=SEARCH_VERSION,
        inputs=source.fingerprints,
    )
    fixed = [*SEARCH_SETTINGS, "moves_column"]
    with OutputFolder(
        location, manifest, fixed=fixed, entries=[RESULTS], overwrite=overwrite, reads=source.files
    ) as folder:
        totals = folder.manifest.totals
        if not folder.is_intact(location / RESULTS):
            totals = _fill(folder, source, job, settings, progress)
        folder.finish(totals, success_in=location / RESULTS)
    return GradeSummary(
        output=str(location),
        results=str(location / RESULTS),
        goal=source.puzzle.name,
        rows=folder.manifest.rows or 0,
        optimum_from=_optimum_from(job),
        verdicts=totals["verdicts"],
        by_length={int(length): counts for length, counts in totals["by_length"].items()},
        excess_moves=totals["excess_moves"],
    )


def _job(source: Inputs, settings: GradeSettings) -> GradeJob:
    extra, place = source.extra_schema, source.files[0]
    moves = find_column(extra.names, str(settings.moves_column), place)
    if moves is None:
        raise UsageError(
            f"{place} has no column {settings.moves_column!r} for --moves-column; "
            f"besides the boards it has {list_names(extra.names)}"
        )
    if not holds_moves(extra.types[moves]):
        raise UsageError(
            f"{place}: the column {extra.names[moves]!r} is {extra.types[moves]}, "
            "but moves are text or a list of texts"
        )
    length = find_column(extra.names, "length", place)
    if length is not None and types.is_nested(extra.types[length]):
        length = None
    return GradeJob(
        with_input_columns(GRADE_SCHEMA, extra).with_metadata({GOAL_KEY: source.puzzle.goal}),
        source.puzzle,
        settings.search(),
        table=None,
        moves_column=1 + moves,
        length_column=None if length is None else 1 + length,
    )


def _optimum_from(job: GradeJob) -> str:
    if job.search.heuristic_for(job.puzzle) == EXACT:
        return "table"
    return "search" if job.length_column is None else "length column"


def _fill(
    folder: OutputFolder, inputs: Inputs, job: GradeJob, settings: GradeSettings, progress: bool
) -> dict[str, Any]:
    source = inputs.stage(folder.staging / "input")
    folder.manifest.rows = source.rows
    has_table = _optimum_from(job) == "table"
    has_chosen = settings.workers or settings.address or os.environ.get("RAY_ADDRESS")
    if has_table and source.rows <= _FEW_ROWS and not has_chosen:
        settings = replace(settings, in_process=True)
    with Runtime(settings, progress=progress) as runtime:
        filled = runtime.fill(
            folder,
            folder.location / RESULTS,
            replace(job, table=runtime.table(job.puzzle)) if has_table else job,
            source,
            workers=settings.workers,
            task_timeout=task_timeout(settings),
        )
    return _totals(filled)


def _totals(filled: Totals) -> dict[str, Any]:
    """The sum of the parts' totals, as the manifest holds it."""
    verdicts = dict.fromkeys(VERDICTS, 0)
    by_length: dict[int, dict[str, int]] = defaultdict(lambda: dict.fromkeys(VERDICTS, 0))
    for key, count in filled.items():
        length, _, verdict = key.partition(":")
        if verdict:
            verdicts[verdict] += int(count)
            if length:
                by_length[int(length)][verdict] = int(count)
    return {
        "verdicts": verdicts,
        "by_length": {str(length): by_length[length] for length in sorted(by_length)},
        "excess_moves": int(filled.get("excess_moves", 0)),
    }
