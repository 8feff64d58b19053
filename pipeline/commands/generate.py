"""`generate`: uniform random boards, or every board, as Parquet parts."""

import json
import time
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from pipeline.errors import UsageError
from pipeline.execution.job import Job, Numbers, Output
from pipeline.execution.runtime import SPARED_RAY, Runtime
from pipeline.execution.tables import require_table_fits
from pipeline.inputs.arrays import row_strings
from pipeline.settings.execution import ExecutionSettings
from pipeline.settings.options import ConfigPath, option
from pipeline.settings.search import puzzle_of
from pipeline.store import layout, parts
from pipeline.store.locations import Location, PathLike
from pipeline.store.manifest import Manifest, find_manifest, parse_manifest
from pipeline.store.output import OutputFolder
from pipeline.store.parts import GOAL_KEY, MANIFEST_KEY
from pipeline.terminal import counted, plain
from solver.analysis.sampling import all_boards, board_count, random_boards
from solver.board.notation import format_boards
from solver.board.puzzle import Puzzle

_IDENTITY = ("tool", "format_version", "kind", "goal", "settings")
MOST_BOARDS = 10**12 - 1  # a part's name has twelve digits
MOST_FOR_ALL = 10**10
_BOARDS_A_SECOND = 3_000_000  # on one core


@dataclass(frozen=True, kw_only=True)
class GenerateSettings(ExecutionSettings):
    count: int | None = option(None, "How many boards.", short="-n", maximum=MOST_BOARDS)
    seed: int = option(0, "The same seed gives the same boards.")
    all: bool = option(False, "Every board of the puzzle, solvable or not, once each.")
    goal: str = option("classic", "The puzzle: a goal's name, or any board.", metavar="GOAL")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.all == (self.count is not None):
            raise UsageError("give either -n, for that many random boards, or --all")
        puzzle = puzzle_of(self.goal)
        if puzzle.has_rules:  # boards that could not be solved are of no use
            require_table_fits(puzzle)
        if self.all and puzzle.state_count > MOST_FOR_ALL:
            raise UsageError(
                f"the goal {puzzle.name} has {puzzle.state_count:,} boards, and --all writes at "
                f"most {MOST_FOR_ALL:,}; take a sample with -n"
            )


@dataclass(frozen=True)
class GenerateSummary:
    output: str
    goal: str
    rows: int
    seed: int | None  # None for all boards
    seconds: float
    spared_ray: bool = False  # since the work was too small for it

    def as_dict(self) -> dict[str, Any]:
        return asdict(self)

    def __str__(self) -> str:
        which = "all there are" if self.seed is None else f"seed {self.seed}"
        text = f"{counted(self.rows, 'board')} ({self.goal}, {which}) in {plain(self.output)}"
        return f"{text}\nDone {SPARED_RAY}." if self.spared_ray else text


class FlatFolder(OutputFolder):
    """An output folder that ends up holding nothing but parts, so that any tool opens it as it is.

    Its manifest lies in staging while there is work to do; every part holds its main keys.
    """

    staging_name = layout.FLAT_STAGING

    def part_metadata(self) -> dict[bytes, str]:
        """For the schema of the parts."""
        return {MANIFEST_KEY: json.dumps({key: getattr(self.manifest, key) for key in _IDENTITY})}

    def save(self) -> None:
        if not self.manifest.complete:
            self._save_in(self.staging)

    def _find_manifest(self) -> Manifest | None:
        if manifest := find_manifest(self.staging):
            return manifest
        for part in parts.list_parts(self.location):
            try:
                with part.location.open() as file:
                    stored = (pq.read_schema(file).metadata or {}).get(MANIFEST_KEY, b"")
            except (pa.ArrowException, OSError):
                continue
            return parse_manifest(stored, part.location)
        return None

    def _is_content(self, name: str) -> bool:
        if name == self.staging_name:  # a kill may have come before the manifest was in it
            return any(map(self._is_content, (c.base_name for c in self.staging.children())))
        return super()._is_content(name)

    def _is_own(self, path: str) -> bool:
        return path == f"{self.staging_name}/{layout.MANIFEST}" or super()._is_own(path)

    def set_aside(self, file: Location, fault: str) -> None:
        """Polars fails on any side file, so only one that can be read is set aside."""
        if fault.startswith(parts.DAMAGED):
            self.remove(file)
        else:
            super().set_aside(file, fault)

    def _remove_manifest(self) -> None:
        self.clear_staging()

    def _holds_products(self) -> bool:
        return bool(parts.list_parts(self.location))

    def _clear(self) -> None:
        self.remove(self.location / layout.SUCCESS)
        for part in parts.list_parts(self.location):
            self.remove(part.location)


class GenerateJob(Job):
    fixed_parts = True

    def __init__(self, puzzle: Puzzle, seed: int | None, metadata: dict[bytes, str]) -> None:
        self._puzzle, self._seed = puzzle, seed
        self.schema = pa.schema({"board": pa.string()}, {GOAL_KEY: puzzle.goal, **metadata})

    def prepare(self) -> None:
        next(self.work(range(1), 0, 0.0))

    def work(self, rows: range, first: int, start_until: float) -> Iterator[Output]:
        if self._seed is None:
            boards = all_boards(self._puzzle, rows.start, rows.stop)
        else:
            boards = random_boards(self._puzzle, self._seed, rows.start, rows.stop)
        texts = row_strings(format_boards(self._puzzle, boards))
        yield Output(len(rows), pa.table([texts], schema=self.schema))


def generate(
    count: int | None = None,
    output: PathLike | None = None,
    *,
    config: ConfigPath | None = None,
    overwrite: bool = False,
    progress: bool = False,
    **options: Any,
) -> GenerateSummary:
    """Write `count` uniform boards, or with `all=True` every board, to the folder `output`.

    Board i depends only on the goal, the seed and i. The same call again resumes.
    """
    began = time.monotonic()
    if output is None:
        raise UsageError("generate needs an output folder")
    settings = GenerateSettings.load(config, count=count, **options)
    puzzle = puzzle_of(settings.goal)
    rows = board_count(puzzle) if settings.count is None else settings.count
    seed = None if settings.all else settings.seed
    identity = {"count": settings.count, "seed": seed, "all": settings.all}
    manifest = Manifest(kind="boards", goal=puzzle.goal, settings=identity, rows=rows)
    location = Location.of(output, settings.s3_endpoint)
    with (
        Runtime(settings, progress=progress) as runtime,
        FlatFolder(
            location,
            manifest,
            fixed=identity,
            entries=(),
            overwrite=overwrite,
            keeps_task_log=False,
        ) as folder,
    ):
        job = GenerateJob(puzzle, seed, folder.part_metadata())
        totals = runtime.fill(folder, location, job, Numbers(rows), seconds=rows / _BOARDS_A_SECOND)
        folder.finish(totals, success_in=location)
    seconds = time.monotonic() - began
    return GenerateSummary(str(location), puzzle.name, rows, seed, seconds, runtime.spared_ray)
