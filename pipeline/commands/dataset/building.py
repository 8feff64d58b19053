"""`dataset`: boards at every optimal length, labelled and split."""

import time
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from pipeline.commands.dataset.candidates import fill_by_search
from pipeline.commands.dataset.card import shortfalls, spans, write_card
from pipeline.commands.dataset.choosing import Choice, choose_from_table, choose_near_the_goal
from pipeline.commands.dataset.labels import Chosen, LabelJob
from pipeline.commands.dataset.publishing import is_whole, publish
from pipeline.commands.dataset.settings import DatasetSettings
from pipeline.errors import UsageError
from pipeline.execution.runtime import Runtime
from pipeline.settings.options import ConfigPath
from pipeline.settings.search import puzzle_of
from pipeline.store.layout import CARD, DATA
from pipeline.store.locations import Location, PathLike
from pipeline.store.manifest import Manifest
from pipeline.store.output import OutputFolder
from pipeline.terminal import notify, plain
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

    def as_dict(self) -> dict[str, Any]:
        return asdict(self)

    def __str__(self) -> str:
        lines = {
            "Boards": f"{self.rows:,} ({self.goal}) in {self.seconds:.1f} s",
            "Lengths": spans(list(self.lengths)),
            "Splits": ", ".join(f"{count:,} {name}" for name, count in self.splits.items()),
        }
        if self.exhausted_lengths:
            lines["Fewer"] = f"exist at length {spans(self.exhausted_lengths)}; all were taken"
        if self.unfilled_lengths:
            lines["Short"] = f"at length {spans(self.unfilled_lengths)}; raise --max-candidates"
        if self.null_labels:
            lines["Null"] = ", ".join(f"{n:,} of {name}" for name, n in self.null_labels.items())
        lines["Dataset"] = plain(self.output)
        return "\n".join(f"{name:<10}{text}" for name, text in lines.items())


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
    settings = DatasetSettings.load(config, **options)
    puzzle, identity = puzzle_of(settings.goal), settings.identity()
    location = Location.of(output, settings.s3_endpoint)
    manifest = Manifest(
        kind="dataset", goal=puzzle.goal, settings=identity, search_version=SEARCH_VERSION
    )
    folder = OutputFolder(
        location, manifest, fixed=identity, entries=(DATA, CARD), overwrite=overwrite
    )
    with Runtime(settings, progress=progress) as runtime:
        runtime.check_usable(0)
        with folder:
            if not (folder.was_complete and is_whole(location / DATA, folder.manifest.rows)):
                _build(puzzle, settings, folder, runtime)
            if not (folder.was_complete and (location / CARD).exists()):
                (location / CARD).write_bytes(write_card(folder.manifest).encode())
            folder.finish(folder.manifest.totals)
    totals = folder.manifest.totals
    return DatasetSummary(
        str(location),
        puzzle.name,
        sum(totals["lengths"].values()),
        {int(length): count for length, count in totals["lengths"].items()},
        totals["splits"],
        *shortfalls(folder.manifest),
        totals["null_labels"],
        time.monotonic() - began,
    )


def _build(
    puzzle: Puzzle, settings: DatasetSettings, folder: OutputFolder, runtime: Runtime
) -> None:
    if folder.was_complete:
        notify(f"{folder.location / DATA} is damaged or incomplete, and is made again.")
    table = runtime.table(puzzle) if SearchSettings().heuristic_for(puzzle) == EXACT else None
    if table:
        choice = choose_from_table(table, settings)
    else:
        choice = choose_near_the_goal(puzzle, settings)
        fill_by_search(choice, puzzle, settings, folder, runtime)
    chosen = _in_order(choice, settings)
    folder.manifest.rows = chosen.rows
    folder.manifest.details |= {
        "existing": {str(length): count for length, count in choice.existing.items()},
        "candidates": choice.candidates,
        "over_budget": choice.over_budget,
    }
    labelled = folder.staging / "labelled"
    runtime.fill(folder, labelled, LabelJob(puzzle, settings, table), chosen)
    folder.manifest.totals = publish(puzzle, labelled, folder.location / DATA)


def _in_order(choice: Choice, settings: DatasetSettings) -> Chosen:
    lengths = [length for length in settings.length_range() if choice.count(length)]
    if not lengths:
        is_proven = len(choice.existing) == len(settings.length_range())
        raise UsageError(
            f"no board has a length of {settings.lengths}; `knightshift census` lists the lengths"
            if is_proven
            else f"none of {choice.candidates:,} candidates was proven to have a length of "
            f"{settings.lengths}; raise --max-candidates or --max-nodes, or ask for other lengths"
        )
    boards = np.vstack([choice.boards[length] for length in lengths])
    return Chosen(boards, np.repeat(lengths, [choice.count(length) for length in lengths]))
