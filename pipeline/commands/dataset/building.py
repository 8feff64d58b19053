"""`dataset`: boards at every optimal length, labelled and split."""

import time
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from pipeline.commands.dataset.card import shares, shortfalls, write_card
from pipeline.commands.dataset.choosing import (
    Choice,
    choose_from_table,
    choose_near_the_goal,
    fill_by_search,
)
from pipeline.commands.dataset.labels import Chosen, LabelJob
from pipeline.commands.dataset.publishing import is_whole, publish
from pipeline.commands.dataset.settings import DatasetSettings, spans
from pipeline.errors import UsageError
from pipeline.execution.runtime import Runtime
from pipeline.settings.options import ConfigPath
from pipeline.store.layout import CARD, DATA
from pipeline.store.locations import Location, PathLike
from pipeline.store.manifest import Manifest
from pipeline.store.outages import retry_timeout
from pipeline.store.output import OutputFolder
from pipeline.terminal import counted, facts_table, notify
from solver.board.puzzle import Puzzle
from solver.heuristics import EXACT
from solver.settings import SearchSettings
from solver.version import SEARCH_VERSION


@dataclass(frozen=True)
class DatasetSummary:
    """What `dataset` returns. `--json` prints the same names."""

    output: str
    goal: str
    rows: int
    lengths: dict[int, int]
    splits: dict[str, int]
    exhausted_lengths: list[int]  # fewer boards exist than were asked, and all are there
    unfilled_lengths: list[int]  # the budget of candidates ran out
    null_labels: dict[str, int]
    seconds: float
    by_goal: dict[str, dict[str, Any]]  # rows, lengths and shortfalls; empty for one goal

    def as_dict(self) -> dict[str, Any]:
        return asdict(self)

    def __str__(self) -> str:
        facts = {
            "Boards": f"{self.rows:,} ({self.goal}) in {self.seconds:.1f} s",
            "Lengths": spans(list(self.lengths)),
            "Splits": ", ".join(f"{count:,} {name}" for name, count in self.splits.items()),
        }
        lines = [*facts.items()]
        for name, goal in (self.by_goal or {"": self.as_dict()}).items():
            lines += [("Goal", f"{name}: {counted(goal['rows'], 'board')}")] if name else []
            if lengths := spans(goal["exhausted_lengths"]):
                lines.append(("Fewer", f"exist at length {lengths}; all were taken"))
            if lengths := spans(goal["unfilled_lengths"]):
                lines.append(("Short", f"at length {lengths}; raise --max-candidates"))
        if self.null_labels:
            nulls = ", ".join(f"{n:,} of {name}" for name, n in self.null_labels.items())
            lines.append(("Null", nulls))
        lines.append(("Dataset", self.output))
        return facts_table(lines)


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
    began = time.monotonic()
    if isinstance(options.get("lengths"), list | tuple | range):
        options["lengths"] = ",".join(map(str, options["lengths"]))
    settings = DatasetSettings.load(config, **options)
    puzzles, identity = settings.puzzles(), settings.identity()
    location = Location.of(output, settings.s3_endpoint)
    manifest = Manifest(
        kind="dataset", goal=puzzles[0].goal, settings=identity, search_version=SEARCH_VERSION
    )
    folder = OutputFolder(
        location,
        manifest,
        fixed={"goal": None} | identity,
        entries=(DATA, CARD),
        overwrite=overwrite,
    )
    with retry_timeout(settings.storage_timeout), Runtime(settings, progress=progress) as runtime:
        runtime.check_usable(0)
        with folder:
            if not (folder.was_complete and is_whole(location / DATA, folder.manifest.rows)):
                _build(settings, folder, runtime)
            if not (folder.was_complete and (location / CARD).exists()):
                (location / CARD).write_bytes(write_card(folder.manifest).encode())
            folder.finish(folder.manifest.totals)
    return _summary(location, folder.manifest, time.monotonic() - began)


def _summary(location: Location, manifest: Manifest, seconds: float) -> DatasetSummary:
    by_goal = {
        share.puzzle.name: {
            "rows": sum(share.totals["lengths"].values()),
            "lengths": {int(length): count for length, count in share.totals["lengths"].items()},
            "exhausted_lengths": share.exhausted,
            "unfilled_lengths": share.unfilled,
        }
        for share in shares(manifest)
    }
    totals = manifest.totals
    return DatasetSummary(
        str(location),
        ", ".join(by_goal),
        sum(totals["lengths"].values()),
        {int(length): count for length, count in totals["lengths"].items()},
        totals["splits"],
        *shortfalls(manifest),
        totals["null_labels"],
        seconds,
        by_goal if len(by_goal) > 1 else {},
    )


def _build(settings: DatasetSettings, folder: OutputFolder, runtime: Runtime) -> None:
    if folder.was_complete:
        notify(f"{folder.location / DATA} is damaged or incomplete, and is made again.")
    # All are chosen before any is labelled, so that a goal with no board is refused early.
    plans, details = [], {}
    for number, puzzle in enumerate(settings.puzzles()):
        staging = folder.staging / f"goal-{number}"
        table = runtime.table(puzzle) if SearchSettings().heuristic_for(puzzle) == EXACT else None
        if table:
            choice = choose_from_table(table, settings)
        else:
            choice = choose_near_the_goal(puzzle, settings)
            fill_by_search(choice, puzzle, settings, folder, staging, runtime)
        plans.append((puzzle, table, _in_order(choice, puzzle, settings), staging / "labelled"))
        details[puzzle.goal] = {
            "existing": {str(length): count for length, count in choice.existing.items()},
            "candidates": choice.candidates,
            "over_budget": choice.over_budget,
        }
    folder.manifest.rows = sum(chosen.rows for _, _, chosen, _ in plans)
    folder.manifest.details |= {"by_goal": details} if len(plans) > 1 else details[puzzle.goal]
    for puzzle, table, chosen, place in plans:
        runtime.fill(folder, place, LabelJob(puzzle, settings, table), chosen)
    labelled = {puzzle: place for puzzle, _, _, place in plans}
    folder.manifest.totals = publish(labelled, folder.location / DATA)


def _in_order(choice: Choice, puzzle: Puzzle, settings: DatasetSettings) -> Chosen:
    lengths = [length for length in settings.asked_lengths() if choice.count(length)]
    if not lengths:
        is_proven = len(choice.existing) == len(settings.asked_lengths())
        asked = f"a length of {settings.lengths} for the goal {puzzle.name}"
        raise UsageError(
            f"no board has {asked}; `knightshift census` lists the lengths"
            if is_proven
            else f"none of {choice.candidates:,} candidates was proven to have {asked}; "
            "raise --max-candidates or --max-nodes, or ask for other lengths"
        )
    boards = np.vstack([choice.boards[length] for length in lengths])
    return Chosen(boards, np.repeat(lengths, [choice.count(length) for length in lengths]))
