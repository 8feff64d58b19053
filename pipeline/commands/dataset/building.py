"""`dataset`: boards at every optimal length, labelled and split."""

import itertools
import re
import time
from collections import Counter
from dataclasses import asdict, dataclass, field
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.commands.dataset.card import goal_parts, left_out_text, write_card
from pipeline.commands.dataset.choosing import Chooser
from pipeline.commands.dataset.labels import LabelJob, boards_in
from pipeline.commands.dataset.publishing import is_whole, publish
from pipeline.commands.dataset.settings import DatasetSettings, in_usual_order, spans
from pipeline.errors import UsageError
from pipeline.execution.job import FrameSource, Job
from pipeline.execution.runtime import Runtime
from pipeline.execution.tables import require_table_fits
from pipeline.inputs import Inputs, decode_rows, inspect_inputs
from pipeline.settings.options import ConfigPath
from pipeline.store.goals import Goals
from pipeline.store.layout import CARD, DATA
from pipeline.store.locations import Location, PathLike
from pipeline.store.manifest import Manifest
from pipeline.store.outages import retry_timeout
from pipeline.store.output import OutputFolder
from pipeline.store.parts import read_parts
from pipeline.terminal import counted, facts_table, notify
from solver.board.moves import as_keys
from solver.board.puzzle import Boards, Puzzle
from solver.counting import has_table
from solver.sampling import lowest_hashes
from solver.version import SEARCH_VERSION

MOST_GOALS = 32  # in --boards, since each may need a table
_MOST_CAUSES = 10  # of invalid rows; the rest are counted together
# What differs between messages of one cause: quoted text, squares and numbers.
_PARTICULARS = re.compile(r"""(?<!\w)(['"]).*?\1|\b[a-z]?[0-9]+\b""")


@dataclass(frozen=True)
class DatasetSummary:
    """What `dataset` returns. `--json` prints the same names."""

    output: str
    goal: str
    rows: int
    lengths: dict[int, int]
    splits: dict[str, int]
    exhausted_lengths: list[int]  # fewer boards exist than were asked, and all are there
    unfilled_lengths: list[int]  # the candidates held too few
    null_labels: dict[str, int]
    seconds: float
    by_goal: dict[str, dict[str, Any]]  # rows, lengths and shortfalls; empty for one goal
    out_of_reach_lengths: list[int] = field(default_factory=list)  # of the unfilled: hopeless
    unsolvable: int = 0
    missing_unsolvable: int = 0  # that were asked for, and not found
    left_out: dict[str, int] = field(default_factory=dict)  # boards, by cause
    invalid: dict[str, int] = field(default_factory=dict)  # rows of --boards, by cause

    def as_dict(self) -> dict[str, Any]:
        return asdict(self)

    def __str__(self) -> str:
        lines = [
            ("Boards", f"{self.rows:,} ({self.goal}) in {self.seconds:.1f} s"),
            ("Lengths", self._lengths_text()),
            ("Splits", ", ".join(f"{count:,} {name}" for name, count in self.splits.items())),
        ]
        for name, goal in (self.by_goal or {"": self.as_dict()}).items():
            lines += [("Goal", f"{name}: {counted(goal['rows'], 'board')}")] if name else []
            if lengths := spans(goal["exhausted_lengths"]):
                lines.append(("Fewer", f"exist at length {lengths}; all were taken"))
            beyond = goal["out_of_reach_lengths"]
            if lengths := spans([n for n in goal["unfilled_lengths"] if n not in beyond]):
                lines.append(("Short", f"at length {lengths}; raise --max-candidates"))
            if lengths := spans(beyond):
                lines.append(("Short", f"at length {lengths}, over twice as long as any candidate"))
            if missing := goal["missing_unsolvable"]:
                boards = counted(missing, "unsolvable board")
                lines.append(("Short", f"of {boards}; no more were found"))
        lines += [
            ("Left out", left_out_text(self.left_out)),
            *(("Invalid", f"{count:,} {cause}") for cause, count in self.invalid.items()),
            ("Null", ", ".join(f"{n:,} of {name}" for name, n in self.null_labels.items())),
            ("Dataset", self.output),
        ]
        return facts_table(lines)

    def _lengths_text(self) -> str:
        unsolvable = f"{self.unsolvable:,} unsolvable" if self.unsolvable else ""
        return "; ".join(filter(None, [spans(list(self.lengths)), unsolvable]))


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
    with retry_timeout(settings.storage_timeout), Runtime(settings, progress=progress) as runtime:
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
    return _summary(location, folder.manifest, time.monotonic() - began)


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
        card.write_bytes(write_card(folder.manifest).encode())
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


def _read_boards(
    inputs: Inputs, details: dict[str, Any]
) -> tuple[dict[Puzzle, Boards], Counter[str]]:
    """Each goal's distinct boards, and the rows left out. `details` gets why rows are invalid."""
    found = {puzzle: [as_keys(np.empty((0, 2), np.int64))] for puzzle in inputs.goals.puzzles}
    causes, examples = Counter[str](), dict[str, str]()
    first = 0
    for table in inputs.batches():
        decoded = decode_rows(inputs.goals.default, table)
        for puzzle, at in decoded.groups():
            found[puzzle].append(np.unique(as_keys(decoded.boards[at])))
        messages = decoded.message.drop_null().to_pylist()
        for row, message in zip(np.flatnonzero(~decoded.valid) + first, messages, strict=True):
            kind = _PARTICULARS.sub("", message)
            if kind not in examples and len(examples) < _MOST_CAUSES:
                examples[kind] = f"as in row {row}: {message}"
            causes[examples.get(kind, "for other causes")] += 1
        first += len(table)
    boards = {
        puzzle: np.unique(np.concatenate(keys)).view(np.int64).reshape(-1, 2)
        for puzzle, keys in found.items()
    }
    details["invalid"] = dict(causes.most_common())
    repeated = first - causes.total() - sum(map(len, boards.values()))
    return boards, +Counter(invalid=causes.total(), repeated=repeated)


def _build(
    settings: DatasetSettings,
    goals: Goals,
    inputs: Inputs | None,
    folder: OutputFolder,
    runtime: Runtime,
) -> None:
    if folder.was_complete:
        notify(f"{folder.location / DATA} is damaged or incomplete, and is made again.")
    manifest, places = folder.manifest, (folder.staging / f"job-{n}" for n in itertools.count())

    def run(job: Job, source: FrameSource) -> pa.Table:
        runtime.fill(folder, place := next(places), job, source)
        return pa.concat_tables(read_parts(place))

    def tell(puzzle: Puzzle, message: str) -> None:
        if runtime.progress:
            notify(f"{puzzle.name}: {message}" if goals.mixed else message)

    # All are chosen before any is labelled, so that a goal with no board is refused early.
    own, left_out = _read_boards(inputs, manifest.details) if inputs else ({}, Counter[str]())
    tables, pieces, by_goal = {}, [], {}
    for number, puzzle in enumerate(goals.puzzles):
        table = runtime.table(puzzle) if has_table(puzzle) else None
        chooser = Chooser(puzzle, table, settings, run, partial(tell, puzzle))
        rows, details = chooser.select(own[puzzle]) if inputs else chooser.sample()
        left_out.update(details.pop("left_out"))
        pieces.append(rows.append_column("goal", pa.repeat(number, len(rows))))
        tables[puzzle], by_goal[puzzle.goal] = table, details
    if not len(chosen := _in_order(pa.concat_tables(pieces), settings)):
        causes = left_out_text(left_out) or "it has no rows"
        raise UsageError(f"no board of --boards is left for the dataset: {causes}")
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


def _unsolvable(totals: dict[str, Any]) -> int:
    return sum(totals.get("unsolvable", {}).values())


def _summary(location: Location, manifest: Manifest, seconds: float) -> DatasetSummary:
    parts, totals = goal_parts(manifest), manifest.totals
    asked_unsolvable = manifest.settings.get("unsolvable") or 0
    by_goal = {
        part.puzzle.name: {
            "rows": sum(part.totals["splits"].values()),
            "lengths": {int(length): count for length, count in part.totals["lengths"].items()},
            "exhausted_lengths": part.exhausted,
            "unfilled_lengths": part.unfilled,
            "out_of_reach_lengths": part.details.get("out_of_reach", []),
            "missing_unsolvable": asked_unsolvable - _unsolvable(part.totals),
        }
        for part in parts
    }
    return DatasetSummary(
        output=str(location),
        goal=", ".join(by_goal),
        rows=sum(totals["splits"].values()),
        lengths={int(length): count for length, count in totals["lengths"].items()},
        splits=totals["splits"],
        exhausted_lengths=sorted({length for part in parts for length in part.exhausted}),
        unfilled_lengths=sorted({length for part in parts for length in part.unfilled}),
        null_labels=totals["null_labels"],
        seconds=seconds,
        by_goal=by_goal if len(by_goal) > 1 else {},
        out_of_reach_lengths=sorted(
            {length for goal in by_goal.values() for length in goal["out_of_reach_lengths"]}
        ),
        unsolvable=_unsolvable(totals),
        missing_unsolvable=sum(goal["missing_unsolvable"] for goal in by_goal.values()),
        left_out=manifest.details.get("left_out", {}),
        invalid=manifest.details.get("invalid", {}),
    )
