"""The job of `attempt`: search each board with each model, and grade the moves."""

import time
from collections import deque
from collections.abc import Generator, Iterator
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from pipeline.answers.distances import Distances
from pipeline.answers.playing import play_moves
from pipeline.answers.totals import manifest_totals, part_totals
from pipeline.answers.verdicts import judged
from pipeline.commands.attempt.models import Models
from pipeline.commands.attempt.settings import AttemptSettings
from pipeline.errors import KnightshiftError
from pipeline.execution.job import GiveUp, Output, Totals
from pipeline.inputs.decoding import decode_boards, decode_rows
from pipeline.inputs.inspection import Inputs
from pipeline.searching.runner import SearchJob
from pipeline.searching.searchers import Searchers
from pipeline.settings.search import Settings, estimate_errors
from pipeline.store.grades import GRADE_SCHEMA
from pipeline.store.locations import Location
from pipeline.store.schema import with_input_columns
from solver.board.geometry import ends_of
from solver.board.moves import successors
from solver.board.puzzle import Puzzle
from solver.guided.models import baseline
from solver.guided.nodes import bytes_needed
from solver.guided.search import Attempt, Board, Estimate, astar, greedy

MODEL = "model"
_COSTS = pa.schema({MODEL: pa.string(), "nodes_expanded": pa.int64(), "seconds": pa.float64()})
_REPORT_SECONDS = 0.2


class _Found(NamedTuple):
    """By one model for one board. Only `model` is set if the row is no board."""

    model: str
    moves: str | None = None
    nodes_expanded: int | None = None
    seconds: float | None = None


class AttemptJob(SearchJob):
    max_rows = 20_000

    def __init__(
        self, settings: AttemptSettings, shared: Settings, models: Models, inputs: Inputs
    ) -> None:
        own = pa.schema([*inputs.goals.own_columns(GRADE_SCHEMA), *_COSTS])
        schema = with_input_columns(own, inputs.extra_schema).with_metadata(inputs.goals.metadata)
        super().__init__(shared, inputs.goals, schema)
        self._settings, self._models, self._warm = settings, models, set[Puzzle]()
        self._own, self._passed = own.names, inputs.extra_schema.names
        self.task_timeout = shared.task_timeout or None  # a model's time cannot be foreseen
        most = max(bytes_needed(goal, settings.max_nodes) for goal in self.goals.puzzles)
        self.nodes_memory = most // 2**20

    def use(self, searchers: Searchers) -> None:
        super().use(searchers)
        self.memory += self.nodes_memory

    def prepare(self) -> None:
        """So that no board's `seconds` hold any compiling."""
        self.searchers.prepare(self.goals)
        for goal in {goal.has_rules: goal for goal in reversed(self.goals.puzzles)}.values():
            boards = decode_boards(goal, pa.array([goal.board_text]))
            Distances(play_moves(boards, pa.array([""])), self.searchers.tables)
            for start in successors(goal, boards.boards).boards[:1].tolist():
                deque(astar(goal, start, baseline("random", goal, 0), 1, 1, 1.0))

    def work(self, rows: pa.Table, first: int, start_until: float) -> Iterator[Output]:
        """Rows are graded several at a time, since that costs more than a short search."""
        done, found, reported = 0, list[list[_Found]](), time.monotonic()
        with estimate_errors():
            for row in self._attempts(rows):
                found += [row] if row else []
                is_last = row and (done + len(found) == len(rows) or time.monotonic() > start_until)
                if not is_last and time.monotonic() < reported + _REPORT_SECONDS:
                    continue
                if found:
                    yield from self._graded(rows[done : done + len(found)], first + done, found)
                else:
                    yield Output(0)
                if is_last:
                    return
                done, found, reported = done + len(found), [], time.monotonic()

    def give_up(self, rows: pa.Table, first: int, reason: GiveUp) -> pa.Table:
        """A grade would blame the model's judgement for what is a fault of its code."""
        models = " or ".join(self._models.names)
        raise KnightshiftError(f"the model {models} did not finish row {first}: {reason.message}")

    def totals(self, table: pa.Table) -> Totals:
        return part_totals(table)

    def summed(self, totals: Totals, results: Location) -> dict[str, Any]:
        return manifest_totals(totals)

    def _attempts(self, rows: pa.Table) -> Iterator[list[_Found] | None]:
        """For each row, what each model found; and None after each step of a search."""
        decoded, names = decode_rows(self.goals.default, rows), self._models.names
        goals = {row: goal for goal, its in decoded.groups() for row in its.tolist()}
        for row, (white, black) in enumerate(decoded.boards.tolist()):
            found = [_Found(name) for name in names]
            for at, estimate in enumerate(self._warm_models(goals[row]) if row in goals else ()):
                found[at] = yield from self._timed(names[at], goals[row], (white, black), estimate)
            yield found

    def _warm_models(self, goal: Puzzle) -> list[Estimate]:
        """A first call may be slow, and is not timed. It is in a row's work, as it may crash."""
        if goal not in self._warm:
            self._warm.add(goal)
            nearby = successors(goal, np.array([goal.goal_board])).boards
            for estimate in self._models.of(goal) if len(nearby) else ():
                estimate(nearby)
        return self._models.of(goal)

    def _timed(
        self, name: str, goal: Puzzle, board: Board, estimate: Estimate
    ) -> Generator[None, None, _Found]:
        """The time between steps is that of other work, and is left out."""
        settings, seconds = self._settings, 0.0
        steps = (
            astar(goal, board, estimate, settings.max_nodes, settings.batch, settings.weight)
            if settings.search == "astar"
            else greedy(goal, board, estimate, settings.max_nodes)
        )
        while True:
            began = time.perf_counter()
            try:
                next(steps)
            except StopIteration as end:
                attempt: Attempt = end.value
                break
            finally:
                seconds += time.perf_counter() - began
            yield
        moves = ("".join(map(goal.square_name, ends_of(move))) for move in attempt.moves)
        return _Found(name, " ".join(moves), attempt.nodes_expanded, seconds)

    def _graded(self, rows: pa.Table, first: int, found: list[list[_Found]]) -> Iterator[Output]:
        """Each row is an output of its own, since those after a slow one may be given away."""
        models = len(self._models.names)
        places = np.repeat(np.arange(len(rows)), models)
        # Arrow's `take` refuses some types of column.
        given = pa.concat_tables(rows[at : at + 1] for at in places.tolist()).combine_chunks()
        costs = pa.Table.from_pylist([each._asdict() for row in found for each in row])
        moves = costs["moves"].combine_chunks().cast(pa.string())
        answers = play_moves(decode_rows(self.goals.default, given), moves)
        distances, done = Distances(answers, self.searchers.tables), 0
        for settled in distances.search(self.searchers):
            if settled // models == done:
                yield Output(0, note=self.searchers.current)
                continue
            span = slice(done * models, settled // models * models)
            columns = judged(answers, distances, span) | {
                "row": first + places[span],
                "sample": np.zeros(span.stop - span.start, np.int32),
                **{name: costs[name][span] for name in _COSTS.names},
            }
            passed = given[span].select(self._passed).columns
            table = pa.table([*map(columns.get, self._own), *passed], schema=self.schema)
            yield from (Output(1, table[at : at + models]) for at in range(0, len(table), models))
            done = settled // models
