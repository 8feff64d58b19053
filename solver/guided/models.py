"""What guides a search: a baseline, by its name, or a user's Python function."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from solver.analysis.sampling import scramble
from solver.board.geometry import Geometry, components_match, geometry_of
from solver.board.puzzle import BLACK, WHITE, Boards, KnightsOnly, Puzzle
from solver.board.rules import KNIGHT
from solver.guided.encoding import as_grids
from solver.guided.search import Estimate
from solver.heuristics import EstimateError, UserEstimate, make_heuristic
from solver.heuristics.protocol import Heuristic
from solver.jit import kernel, read_only
from solver.jit.instructions import shift_right


def require_baseline_fits(names: Iterable[str], puzzle: Puzzle) -> None:
    for name in names:
        if name in ("distance", "flow") and puzzle.rules.piece != KNIGHT:
            raise KnightsOnly(
                f"the baseline {name} counts a knight's jumps, and the goal {puzzle.name} has "
                f"{puzzle.rules.piece}s; use misplaced or random"
            )


def baseline(name: str, puzzle: Puzzle, seed: int) -> Estimate:
    if name == "random":
        return lambda boards: _random(seed, read_only(boards, np.int64))
    require_baseline_fits([name], puzzle)
    knights = Puzzle.from_goal(puzzle.board_text)  # other rules only make solutions longer
    heuristic, geometry = make_heuristic(name, knights, 1), geometry_of(knights)
    needs_paths = name == "flow"
    return lambda boards: _values(heuristic, geometry, needs_paths, read_only(boards, np.int64))


@kernel
def _values(
    heuristic: Heuristic, geometry: Geometry, needs_paths: bool, boards: Boards
) -> NDArray[np.float64]:
    values = np.full(len(boards), np.inf)
    for row in range(len(boards)):
        if not needs_paths or components_match(geometry, boards[row, WHITE], boards[row, BLACK]):
            values[row] = heuristic.start(boards[row, WHITE], boards[row, BLACK])
    return values


@kernel
def _random(seed: int, boards: Boards) -> NDArray[np.float64]:
    """From 0 to 1, by a hash, so that a board's value is the same on any worker."""
    values = np.empty(len(boards))
    for row in range(len(boards)):
        bits = scramble(scramble(scramble(seed) ^ boards[row, WHITE]) ^ boards[row, BLACK])
        values[row] = shift_right(bits, 11) / 2**53
    return values


def users_model(model: UserEstimate, puzzle: Puzzle) -> Estimate:
    """Loads it for this goal. Whatever it does wrong, then or later, is an EstimateError."""
    function = model.function_for(puzzle.goal)
    if not callable(function):
        raise EstimateError(
            f"the model {model.name} is called with the goal, and must return a function of an "
            f"array of boards, not {type(function).__name__}"
        )

    def estimate(boards: Boards) -> NDArray[np.float64]:
        try:
            returned = function(as_grids(puzzle, boards))
        except (Exception, SystemExit) as error:
            raise EstimateError(f"the model {model.name} raised {model.cause_of(error)}") from None
        try:
            values = np.array(returned, np.float64)
        except Exception as error:
            raise EstimateError(
                f"the model {model.name} returned {type(returned).__name__}, which NumPy cannot "
                f"read as numbers: {error}"
            ) from None
        if values.shape not in ((len(boards),), (len(boards), 1)):
            found = "None" if returned is None else f"the shape {values.shape}"
            raise EstimateError(
                f"the model {model.name} returned {found} for {len(boards):,} boards, and must "
                "return one number for each"
            )
        if np.count_nonzero(np.isnan(values)):
            board = puzzle.format(*boards[np.isnan(values).argmax()].tolist())
            raise EstimateError(f"the model {model.name} returned NaN for the board {board}")
        return values.reshape(-1)

    return estimate
