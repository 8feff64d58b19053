"""Where a run's rows come from: inputs, or an earlier run."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

from pipeline.commands.solve.search_job import SolveJob
from pipeline.commands.solve.sources import Form, RunRows, UnsearchedRows
from pipeline.inputs import Inputs
from pipeline.settings.search import puzzle_of
from pipeline.store.locations import Location
from pipeline.store.manifest import MIXED, Manifest
from solver.board.puzzle import Puzzle
from solver.heuristics import UserEstimate

_GOALS_RECORDED = 100


@dataclass(frozen=True)
class Origin:
    puzzle: Puzzle  # the goal, unless there are `goal_rows`
    goal_rows: Mapping[Puzzle, int]  # of mixed goals, the commonest first
    fingerprints: list[dict[str, Any]]
    reads: Sequence[Location]
    stage: Callable[[Location], UnsearchedRows | RunRows]  # given a staging folder
    retry_of: str | None = None
    places: Sequence[str] = ()  # as they were named: a folder's names may be columns too
    job: type[SolveJob] = SolveJob

    @staticmethod
    def of_inputs(inputs: Inputs) -> "Origin":
        return Origin(
            inputs.puzzle,
            inputs.goal_rows or ({inputs.puzzle: 0} if inputs.mixed else {}),
            inputs.fingerprints,
            inputs.files,
            lambda staging: UnsearchedRows(Form.of(inputs), inputs.stage(staging)),
            places=inputs.places,
        )

    @staticmethod
    def of_run(run: Location, manifest: Manifest, estimate: UserEstimate | None) -> "Origin":
        goal_rows = manifest.details.get("goal_rows", {})
        return Origin(
            puzzle_of(None if manifest.goal == MIXED else manifest.goal),
            {puzzle_of(goal): rows for goal, rows in goal_rows.items()},
            manifest.inputs,
            [run, *([Location.of(manifest.retry_of)] if manifest.retry_of else [])],
            lambda staging: RunRows(run, manifest, staging, estimate),
            retry_of=str(run),
            places=manifest.details.get("places", ()),
        )

    def details(self) -> dict[str, Any]:
        """For the manifest."""
        commonest = islice(self.goal_rows.items(), _GOALS_RECORDED)
        details = {"places": self.places, "goal_rows": {p.goal: rows for p, rows in commonest}}
        return {name: value for name, value in details.items() if value}
