"""IDA* under the exact heuristic: each step takes the first move that the table says is closer.

Neighbouring boards differ in length by exactly one, so the digit worth 2 tells a closer board
from a farther one. The walk reads only that plane, which is small enough for the processor's
cache, and takes turns among many boards so that their remaining misses overlap.
"""

import numpy as np
from numpy.typing import NDArray

from solver.compiling import Record, Records, inline, kernel
from solver.machine import first, unsigned, without_first
from solver.notation import Moves
from solver.numbering import number_of
from solver.puzzle import BLACK, WHITE, Boards
from solver.results import UNKNOWN, Status
from solver.table import Planes, plane_bit

_LANES = 32
_TWOS = 2  # the plane of the digit worth 2

_WALKER = np.dtype(
    [
        (name, np.int64)
        for name in ("black", "empties", "targets", "sources", "left", "slot", "probes", "row")
    ]
)


@kernel
def grade_lengths(
    lengths: NDArray[np.int32], max_length: int, max_nodes: int, outcomes: Records
) -> None:
    """Fills in all that follows from the length alone."""
    for row in range(len(lengths)):
        outcome, length = outcomes[row], lengths[row]
        outcome.initial_estimate = outcome.start_bound = outcome.lower_bound = length
        outcome.length = UNKNOWN
        if length == UNKNOWN:
            outcome.status = Status.UNSOLVABLE
        elif length > max_length:
            outcome.status = Status.TOO_LONG
        elif length > max_nodes:
            outcome.status = Status.NODE_LIMIT
        else:
            outcome.status, outcome.iterations = Status.SOLVED, 1
            outcome.length = outcome.nodes_expanded = length


@inline
def _probe(
    geometry: Record, numbering: Record, planes: Planes, walker: Record, moves: Moves
) -> None:
    """Tries the walker's next move. Masks stand for the branches that would be mispredicted."""
    while not walker.sources:  # only where there are several empty squares
        walker.targets = without_first(walker.targets)
        walker.sources = geometry.neighbours[first(walker.targets)] & ~walker.empties
    source, target = first(walker.sources), first(walker.targets)
    both_ends = 1 << source | 1 << target
    black = walker.black ^ -(walker.black >> source & 1) & both_ends
    empties = walker.empties ^ both_ends
    digit = plane_bit(planes, _TWOS, number_of(numbering, black, empties))
    closer = (digit ^ walker.left - 1 >> 1) & 1 ^ 1
    if_closer = -closer
    moves[unsigned(walker.slot)] = source << 6 | target
    next_target = first(empties)
    way_back = (next_target == source) << target
    sources = geometry.neighbours[unsigned(next_target)] & ~empties & ~way_back
    walker.sources = sources & if_closer | without_first(walker.sources) & ~if_closer
    walker.targets ^= (walker.targets ^ empties) & if_closer
    walker.empties ^= both_ends & if_closer
    walker.black ^= (walker.black ^ black) & if_closer
    walker.slot += closer
    walker.left -= closer
    walker.probes += 1


@kernel
def walk(
    geometry: Record,
    numbering: Record,
    planes: Planes,
    boards: Boards,
    outcomes: Records,
    moves: Moves,
) -> None:
    """Writes the moves of each board whose outcome has a length, one board after another."""
    walkers = np.zeros(_LANES, _WALKER)
    active = row = slot = 0
    while active or row < len(boards):
        while active < _LANES and row < len(boards):
            if outcomes[row].length > 0:
                walker = walkers[active]
                walker.black = boards[row, BLACK]
                walker.empties = geometry.squares & ~(boards[row, WHITE] | walker.black)
                walker.targets = walker.empties
                walker.sources = geometry.neighbours[first(walker.empties)] & ~walker.empties
                walker.left, walker.slot = outcomes[row].length, slot
                walker.probes, walker.row = 0, row
                slot += walker.left
                active += 1
            row += 1
        arrived = 0
        for lane in range(active):
            _probe(geometry, numbering, planes, walkers[lane], moves)
            arrived |= (walkers[lane].left == 0) << lane
        while arrived:
            lane = first(arrived)
            active -= 1
            outcomes[walkers[lane].row].nodes_generated = walkers[lane].probes
            walkers[lane] = walkers[active]
            # The last walker moved into this lane, and its flag moves with it.
            arrived = (arrived ^ 1 << lane | (arrived >> active & 1) << lane) & ~(1 << active)
