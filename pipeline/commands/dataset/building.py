"""`dataset`: choose the boards, label them, and write them to data/ in files by split."""

import time
from collections import Counter
from functools import partial
from itertools import count
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.commands.dataset.card import DatasetSummary, card_text, left_out_text, summarise
from pipeline.commands.dataset.choosing import Chooser, read_boards
from pipeline.commands.dataset.labels import LabelJob, boards_in
from pipeline.commands.dataset.publishing import is_whole, publish
from pipeline.errors import EmptyResult, UsageError
from pipeline.execution.job import FrameSource, Job
from pipeline.execution.runtime import Runtime
from pipeline.execution.tables import require_table_fits
from pipeline.inputs.inspection import Inputs, inspect_inputs
from pipeline.settings.dataset import DatasetSettings, in_usual_order
from pipeline.settings.options import ConfigPath
from pipeline.store.goals import Goals
from pipeline.store.layout import CARD, DATA
from pipeline.store.locations import Location, PathLike
from pipeline.store.manifest import Manifest
from pipeline.store.output import OutputFolder
from pipeline.store.parts import read_parts
from pipeline.terminal import notify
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
            inputs=inputs.fingerprints if inputs else [],
        )
        runtime.check_usable(0)
        with OutputFolder(
            location,
            manifest,
            fixed={"goal": None} | identity,
            entries=(DATA, CARD),
            overwrite=overwrite,
            reads=inputs.files if inputs else (),
        ) as folder:
            if not (folder.was_complete and is_whole(location, folder.manifest.rows)):
                _build(settings, goals, inputs, folder, runtime)
            _write_card(folder, licence)
            folder.finish(folder.manifest.totals)
    return summarise(location, folder.manifest, time.monotonic() - began)


def _refuse_unsupported(puzzles: list[Puzzle], settings: DatasetSettings) -> None:
    for puzzle in (each for each in puzzles if each.has_rules):
        if settings.effort:
            raise UsageError(
                "--effort counts the nodes of the heuristic flow, which is only for knights with "
                f"no other rules, and the goal {puzzle.name} has {puzzle.rules}"
            )
        require_table_fits(puzzle)


def _write_card(folder: OutputFolder, licence: str | None) -> None:
    """A finished dataset keeps its card, which may have been edited, unless the licence is new."""
    card, settings = folder.location / CARD, folder.manifest.settings
    if is_relicensed := licence not in (None, settings.get("license")):
        settings["license"] = licence
    if is_relicensed or not (folder.was_complete and card.exists()):
        card.write_bytes(card_text(folder.manifest).encode())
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
    if folder.was_complete:
        notify(f"{folder.location / DATA} is damaged or incomplete, and is made again.")
    manifest, places = folder.manifest, (folder.staging / f"job-{n}" for n in count())

    def run(job: Job, rows: pa.Table) -> pa.Table:
        runtime.fill(folder, place := next(places), job, FrameSource(rows))
        return pa.concat_tables(read_parts(place))

    def notify_of(puzzle: Puzzle, message: str) -> None:
        if runtime.progress:
            notify(f"{puzzle.name}: {message}" if goals.mixed else message)

    # All are chosen before any is labelled, so that a goal with no board is refused early.
    own, left_out = read_boards(inputs, manifest.details) if inputs else ({}, Counter[str]())
    tables, pieces, by_goal = {}, [], {}
    for number, puzzle in enumerate(goals.puzzles):
        table = runtime.table(puzzle) if has_table(puzzle) else None
        chooser = Chooser(puzzle, table, settings, run, partial(notify_of, puzzle))
        rows, details = chooser.select(own[puzzle]) if inputs else chooser.sample()
        left_out.update(details.pop("left_out"))
        pieces.append(rows.append_column("goal", pa.repeat(number, len(rows))))
        tables[puzzle], by_goal[puzzle.goal] = table, details
    if not len(chosen := _in_order(pa.concat_tables(pieces), settings)):
        causes = left_out_text(left_out) or "it has no rows"
        raise EmptyResult(f"no board of --boards is left for the dataset: {causes}")
    manifest.rows, manifest.details["left_out"] = len(chosen), dict(left_out)
    manifest.details |= {"by_goal": by_goal} if goals.mixed else by_goal[manifest.goal]
    job, labelled = LabelJob(tables, settings), folder.staging / "labelled"
    runtime.fill(folder, labelled, job, FrameSource(chosen))
    schema = job.schema.with_metadata(goals.metadata)
    manifest.totals = publish(goals, chosen, schema, labelled, folder.location / DATA)


def _in_order(chosen: pa.Table, settings: DatasetSettings) -> pa.Table:
    """As the files hold them, so that the labelled rows, which may be many, need no sorting."""
    if settings.shuffle:
        keys = np.column_stack([boards_in(chosen), chosen["goal"]])
        chosen = chosen.take(lowest_hashes(~settings.seed, keys, len(keys)))
    splits = pc.index_in(chosen["split"], pa.array(in_usual_order(settings.splits().shares)))
    return chosen.take(np.argsort(splits, kind="stable"))
