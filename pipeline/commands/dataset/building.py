"""`dataset`: choose the boards, label them, and write them to data/ in files by split."""

import time
import zlib
from collections import Counter
from functools import partial
from itertools import count
from pathlib import PurePosixPath
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.commands.dataset.card import card_text, with_licence
from pipeline.commands.dataset.choosing import Choice, Chooser
from pipeline.commands.dataset.labels import LabelJob
from pipeline.commands.dataset.own_boards import OwnBoards, read_boards
from pipeline.commands.dataset.publishing import is_whole, missing_files, publish
from pipeline.commands.dataset.sources import SampledBoards, Source, TableBoards
from pipeline.commands.dataset.summary import DatasetSummary, left_out_text, summarise
from pipeline.commands.dataset.totals import totals_of
from pipeline.errors import EmptyResult, UsageError
from pipeline.execution.job import FrameSource, Job
from pipeline.execution.runtime import Runtime
from pipeline.execution.tables import require_table_fits
from pipeline.inputs.inspection import Inputs, inspect_inputs
from pipeline.measures.datasets import EXHAUSTED
from pipeline.sampling.jobs import boards_in
from pipeline.settings.dataset import DatasetSettings
from pipeline.settings.options import ConfigPath
from pipeline.settings.search import require_knights
from pipeline.store.datasets import UNSOLVABLE, dataset_schema
from pipeline.store.goals import Goals
from pipeline.store.layout import CARD, DATA
from pipeline.store.locations import Location, PathLike
from pipeline.store.manifest import Manifest, find_manifest
from pipeline.store.output import OutputFolder
from pipeline.store.parts import read_parts
from pipeline.terminal import counted, notify
from solver.analysis.counting import has_table
from solver.analysis.sampling import lowest_hashes
from solver.board.puzzle import Puzzle
from solver.version import SEARCH_VERSION

MOST_GOALS = 32  # in --boards, since each may need a table


def dataset(
    output: PathLike,
    *,
    config: ConfigPath | None = None,
    overwrite: bool = False,
    progress: bool = False,
    **options: Any,
) -> DatasetSummary:
    """Write a difficulty dataset to the folder `output`; the same call again resumes.

    `options` are those of the command, with underscores: `lengths="1..39", per_length=100`.
    """
    began, settings = time.monotonic(), DatasetSettings.load(config, **options)
    location = Location.of(output, settings.s3_endpoint)
    with Runtime(settings, progress=progress) as runtime:
        inputs = _inspect(settings) if settings.boards else None
        puzzles = inputs.goals.puzzles if inputs else settings.puzzles()
        _refuse_unsupported(puzzles, settings)
        goals = Goals(puzzles[0], len(puzzles) > 1, dict.fromkeys(puzzles, 0))
        identity, licence = settings.identity(), settings.license and settings.license.lower()
        manifest = Manifest(
            kind="dataset",
            goal=puzzles[0].goal,
            settings=identity | {"license": licence},
            search_version=SEARCH_VERSION,
            inputs=list(map(_without_folder, inputs.fingerprints)) if inputs else [],
        )
        runtime.check_usable(0)
        with OutputFolder(
            location,
            manifest,
            fixed=_fixed_settings(settings, location),
            entries=(DATA, CARD),
            overwrite=overwrite,
            reads=inputs.files if inputs else (),
            keeps_task_log=False,
        ) as folder:
            if not folder.was_complete or _is_damaged(folder):
                _build(settings, goals, inputs, folder, runtime)
            _write_card(folder, licence)
            folder.finish(folder.manifest.totals)
    return summarise(location, folder.manifest, time.monotonic() - began)


def _refuse_unsupported(puzzles: list[Puzzle], settings: DatasetSettings) -> None:
    if settings.has_effort():
        option = "--hardest-of" if settings.hardest_of else "--effort"
        require_knights(puzzles, f"{option} counts the nodes of the heuristic flow, which")
    for puzzle in (each for each in puzzles if each.has_rules):
        require_table_fits(puzzle)


def _without_folder(fingerprint: dict[str, Any]) -> dict[str, Any]:
    """A dataset gets shared, and an input is known by its content."""
    return fingerprint | {"path": PurePosixPath(fingerprint["path"]).name}


def _fixed_settings(settings: DatasetSettings, location: Location) -> set[str]:
    """A dataset from before the column `sampling` holds the default that --max-candidates had."""
    names = {"goal", *settings.identity()}
    if settings.max_candidates is None and location.is_folder():
        earlier = find_manifest(location)
        if earlier and "sampling" not in dataset_schema(earlier.settings).names:
            names.remove("max_candidates")
    return names


def _is_damaged(folder: OutputFolder) -> bool:
    """Refuses what cannot be mended, while the dataset is still marked as finished."""
    location, manifest = folder.location, folder.manifest
    if is_whole(location, splits := manifest.totals["splits"]):
        return False
    if manifest.search_version != SEARCH_VERSION:
        raise UsageError(
            f"{location / DATA} is damaged or incomplete, and only the version of Knightshift that "
            "made it gives the same rows; --overwrite makes a new dataset"
        )
    for name in sorted(missing_files(location, splits, dataset_schema(manifest.settings))):
        notify(f"{location / DATA / name} is damaged or missing, and is made again.")
    return True


def _write_card(folder: OutputFolder, licence: str | None) -> None:
    """A card that is there may have been edited, so only its licence is ever changed."""
    card, settings = folder.location / CARD, folder.manifest.settings
    if is_relicensed := licence not in (None, settings.get("license")):
        settings["license"] = licence
    if not card.exists():
        folder.write(card, card_text(folder.manifest).encode())
    elif licence and (is_relicensed or not folder.was_complete):
        if relicensed := with_licence(card.read_bytes(), licence):
            folder.write(card, relicensed)
        else:
            notify(f"{card} has no line for the licence, and is left as it is.")
    if is_relicensed:
        folder.save()


def _inspect(settings: DatasetSettings) -> Inputs:
    inputs = inspect_inputs(
        settings.boards,
        goal=settings.goal[0] if settings.goal else None,
        board_column=settings.board_column,
        goal_column=settings.goal_column,
        s3_endpoint=settings.s3_endpoint,
    )
    if (goals := len(inputs.goals.puzzles)) > MOST_GOALS:
        raise UsageError(f"--boards has {goals:,} goals, and a dataset takes at most {MOST_GOALS}")
    return inputs


def _build(
    settings: DatasetSettings,
    goals: Goals,
    inputs: Inputs | None,
    folder: OutputFolder,
    runtime: Runtime,
) -> None:
    manifest, numbers = folder.manifest, count()

    def fill(job: Job, rows: pa.Table) -> Location:
        """A resume takes up the parts of the job with the same number, if it has the same rows."""
        digest = zlib.crc32(np.asarray(rows.column(0)).tobytes())
        place = folder.staging / f"job-{next(numbers)}-{digest:08x}"
        runtime.fill(folder, place, job, FrameSource(rows))
        return place

    def run(job: Job, rows: pa.Table) -> pa.Table:
        return pa.concat_tables(read_parts(fill(job, rows)))

    def notify_of(puzzle: Puzzle, message: str) -> None:
        if runtime.progress:
            notify(f"{puzzle.name}: {message}" if goals.mixed else message)

    # All are chosen before any is labelled, so that a goal with no board is refused early.
    own, left_out = read_boards(inputs, manifest.details) if inputs else ({}, Counter[str]())
    tables, pieces, by_goal = {}, [], {}
    for number, puzzle in enumerate(goals.puzzles):
        tables[puzzle] = table = runtime.table(puzzle) if has_table(puzzle) else None
        tell = partial(notify_of, puzzle)
        source: Source
        if inputs:
            source = OwnBoards(own[puzzle], puzzle, table, settings, run, tell)
        elif table:
            source = TableBoards(puzzle, table, settings.seed, tell)
        else:
            source = SampledBoards(puzzle, settings, run, tell)
        choice = Chooser(source, puzzle, table, settings, run).choose()
        if not inputs and not np.any(choice.rows["length"].to_numpy() != UNSOLVABLE):
            raise EmptyResult(_why_none(puzzle, settings, choice))
        left_out.update(choice.left_out)
        if isinstance(source, OwnBoards):
            left_out.update(source.left_out(choice))
        pieces.append(choice.rows.append_column("goal", pa.repeat(number, len(choice.rows))))
        by_goal[puzzle.goal] = source.details() | {
            "short": [each._asdict() for each in choice.shortages],
            "moved_to_train": choice.moved_to_train,
        }
    if not len(chosen := _in_order(pa.concat_tables(pieces), settings)):
        causes = left_out_text(left_out) or "it has no rows"
        raise EmptyResult(f"no board of --boards is left for the dataset: {causes}")
    manifest.rows, manifest.details["left_out"] = len(chosen), dict(left_out)
    manifest.details |= {"by_goal": by_goal} if goals.mixed else by_goal[manifest.goal]
    labelled = fill(job := LabelJob(tables, settings), chosen)
    schema = job.schema.with_metadata(goals.metadata)
    manifest.totals = totals_of(labelled, schema, goals)
    publish(folder, labelled, manifest.totals["splits"], schema)


def _why_none(puzzle: Puzzle, settings: DatasetSettings, choice: Choice) -> str:
    asked = f"a length of {settings.asked_lengths()} for the goal {puzzle.name}"
    if settings.max_solutions:
        asked += f", with at most {counted(settings.max_solutions, 'optimal solution')}"
    if choice.left_out["unproven"]:
        return f"no board with {asked} could be labelled; raise --max-nodes"
    if reasons := [str(each) for each in choice.shortages if each.cause not in EXHAUSTED]:
        return f"no board was found with {asked}. {' '.join(reasons)}"
    return f"no board has {asked}; `knightshift census` lists the lengths"


def _in_order(chosen: pa.Table, settings: DatasetSettings) -> pa.Table:
    """As the files hold them, so that the labelled rows, which may be many, need no sorting."""
    if settings.shuffle:
        keys = np.column_stack([boards_in(chosen), chosen["goal"]])
        chosen = chosen.take(lowest_hashes(~settings.seed, keys, len(keys)))
    splits = pc.index_in(chosen["split"], pa.array(list(settings.splits().shares)))
    return chosen.take(np.argsort(splits, kind="stable"))
