"""Finds facts that fractional counts of jumps break: the cuts of branch and cut.

check.py states each fact and says why it holds. Here squares and jumps are numbers, a content is 0
or 1 for a colour and 2 for none, and a set of squares or of contents is an integer's bits.
"""

import numpy as np
from numpy.typing import NDArray

from solver.certificates.simplex import CUT, Floats, Variables
from solver.flows.min_cut import Integers, broken_islands, ways_off
from solver.jit import kernel, routine
from solver.jit.instructions import count

ISLAND, GOAL_ISLAND, SPUR, ONWARD = range(CUT, CUT + 4)
_EMPTY, _BOTH_COLOURS = 2, 0b11
_NEARLY_ONE = 0.99


@kernel
def broken_facts(
    jumps: Integers, ends: Integers, held: Integers, counts: Floats, known: int
) -> Variables:
    """Their surplus variables.

    A row of `jumps` is a colour, a source, a target, and the number of white's jump back. `ends` is
    the board and the goal, and `held` the contents that each square must have at some time.
    """
    facts = np.empty((2 * len(held) + 2 * len(jumps), 3), np.int64)
    size = changing = 0
    for square in range(len(held)):
        changing |= (count(held[square]) > 1) << square
    for end in range(2):
        for island in broken_islands(jumps, counts, ends, end, changing, _NEARLY_ONE, True):
            facts[size, 0], facts[size, 1], size = ISLAND + end, island, size + 1
    size = _spurs_and_onwards(jumps, ends, held, counts, np.zeros((2, 2, len(held))), facts, size)
    for row in range(size):
        facts[row, 2] = known
    return facts[:size]


@kernel
def rows_of(
    jumps: Integers, ends: Integers, made: Integers, facts: Variables
) -> tuple[NDArray[np.int8], Floats]:
    """The facts' coefficients, and their right sides for the moves that are not yet known.

    `made` has the jumps of the known moves, and `ends` the two ends before each and after the last.
    """
    matrix, least = np.zeros((len(facts), len(jumps)), np.int8), np.ones(len(facts))
    for row in range(len(facts)):
        kind, number, known = facts[row, 0], facts[row, 1], facts[row, 2]
        if kind < SPUR:
            for jump, is_way_off in enumerate(ways_off(jumps, ends[known], kind - ISLAND, number)):
                matrix[row, jump] = is_way_off
        else:
            least[row] = _write_row(jumps, ends[known], kind, number, matrix[row])
        for move in range(known, len(made)):
            least[row] -= matrix[row, made[move]]
    return matrix, least


@routine
def _spurs_and_onwards(
    jumps: Integers,
    ends: Integers,
    held: Integers,
    counts: Floats,
    totals: Floats,
    facts: Variables,
    size: int,
) -> int:
    empties = 0
    for square in range(len(held)):
        empties += ends[0, square] == _EMPTY
    if empties != 1:
        return size
    departures, arrivals, half = totals[0], totals[1], len(jumps) // 2
    for jump in range(len(jumps)):
        departures[jumps[jump, 0], jumps[jump, 1]] += counts[jump]
        arrivals[jumps[jump, 0], jumps[jump, 2]] += counts[jump]
    for jump in range(len(jumps)):
        colour, square, back = jumps[jump, 0], jumps[jump, 1], jumps[jump, 3]
        changes = held[square] & _BOTH_COLOURS == _BOTH_COLOURS and (
            ends[0, square] == colour or ends[1, square] == 1 - colour
        )
        elsewhere = departures[colour, square] + arrivals[1 - colour, square]
        elsewhere -= counts[jump] + counts[back + (1 - colour) * half]
        if changes and elsewhere < _NEARLY_ONE:
            facts[size, 0], facts[size, 1], size = SPUR, jump, size + 1
        if colour == 0:
            edge = counts[jump] + counts[jump + half] + counts[back] + counts[back + half]
            onward = arrivals[0, square] + arrivals[1, square] + (ends[1, square] == _EMPTY)
            if onward - edge < _NEARLY_ONE - 1:
                facts[size, 0], facts[size, 1], size = ONWARD, jump, size + 1
    return size


@routine
def _write_row(
    jumps: Integers, ends: Integers, kind: int, number: int, row: NDArray[np.int8]
) -> int:
    """Writes the coefficients of a spur or an onward fact, and returns its right side."""
    colour, square, neighbour = jumps[number, 0], jumps[number, 1], jumps[number, 2]
    for jump in range(len(jumps)):
        is_same, source, target = jumps[jump, 0] == colour, jumps[jump, 1], jumps[jump, 2]
        if target == square and source != neighbour:
            row[jump] = kind == ONWARD or not is_same
        elif source == square and kind == SPUR:
            row[jump] = is_same and target != neighbour
        elif source == square and target == neighbour:
            row[jump] = -1
    return 1 if kind == SPUR else -int(ends[1, square] == _EMPTY)
