"""Turns the dual values of a case's linear programme into a weighted sum of facts.

They are rounded to integers, and the checker adds the sum up again from its own inequalities, so
inexact arithmetic can only lose a proof.
"""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from solver.certificates.relaxation import JumpNumbering, Relaxation
from solver.certificates.separation import GOAL_ISLAND, ISLAND, SPUR, rows_of
from solver.certificates.simplex import ASSUMPTION, EQUATION, Floats, Variables, is_jump
from solver.flows.min_cut import Integers
from solver.jit import kernel

Weights = dict[str, int]

# Small weights make a short file, and one that can be followed by hand.
_SCALES = (1, 2, 4, 12, 120, 10**4, 10**6, 10**8)


def best_sum(relaxation: Relaxation) -> Weights | None:
    """The sum with the smallest weights that refutes the case or, if that is possible, closes as
    many jumps as any. None if rounding leaves no such sum."""
    facts, matrix, least, duals = _duals(relaxation)
    jumps, moves_left = relaxation.numbering.table, relaxation.case.moves_left
    most_gained, best = 0, None
    for scale in _SCALES:
        weights = np.rint(scale * duals).astype(np.int64)
        sums = _coefficients(jumps, matrix, weights)[~relaxation.is_closed]
        length = int(sums.max(initial=int(moves_left < 0)))  # leaves none positive
        right = int(weights @ least) - length * moves_left
        if relaxation.is_impossible and right > 0:
            return _named(relaxation, facts, weights, length)
        if not relaxation.is_impossible and (closed := (sums < right + length).sum()) > most_gained:
            most_gained, best = closed, (weights, length)
    return _named(relaxation, facts, *best) if best else None


def _duals(relaxation: Relaxation) -> tuple[Variables, NDArray[np.int8], Integers, Floats]:
    """The assumptions and cuts that count, and their coefficients.

    The right sides and the dual values are theirs and then the flows'.
    """
    (cells, basic, nonbasic), numbering = relaxation.tableau, relaxation.numbering
    row, of_basic = max(relaxation.outcome, 0), np.zeros(len(basic))
    # A row that cannot be met shows its own variable, and those that would have to be below 0.
    sign = np.sign(cells[row, 0]) if row else 1.0
    of_basic[row] = -sign
    variables = np.concatenate((nonbasic, basic[row : row + 1]))
    duals = np.append(sign * cells[row], -sign)
    used = np.flatnonzero((variables[:, 0] >= ASSUMPTION) & (duals > 1e-9))
    used = used[np.argsort(variables[used, 0] != ASSUMPTION, kind="stable")]
    facts, duals = variables[used], duals[used]
    numbers = facts[facts[:, 0] == ASSUMPTION, 1].tolist()
    assumed = [relaxation.case.assumptions[number].inequality for number in numbers]
    cuts, sides = rows_of(numbering.table, relaxation.ends, relaxation.made, facts[len(assumed) :])
    matrix = np.concatenate((numbering.matrix(assumed), cuts))
    least = np.concatenate(([each.least for each in assumed], sides, relaxation.losses()))
    costs, squares = numbering.costs * (row == 0), len(numbering.squares)
    flows = _potentials(numbering.table, squares, costs, matrix, duals, basic, of_basic)
    flows -= flows.min(axis=1, keepdims=True)  # a colour's flows add up to nothing
    return facts, matrix, least.astype(np.int64), np.append(duals, flows)


@kernel
def _potentials(
    jumps: Integers,
    squares: int,
    costs: Floats,
    matrix: NDArray[np.int8],
    duals: Floats,
    basic: Variables,
    of_basic: Floats,
) -> Floats:
    """The flows' dual values, by colour and square, for which the tableau has no columns.

    Those of basic flows are known, and a basic jump's cost gives one square's from the other's.
    """
    potentials, drops = np.zeros((2, squares)), np.zeros(len(basic))
    is_known = np.zeros((2, squares), np.int8)
    for row in range(len(basic)):
        kind, number = basic[row, 0], basic[row, 1]
        if kind == EQUATION:
            colour, square = divmod(number, squares)
            potentials[colour, square], is_known[colour, square] = of_basic[row], True
        elif is_jump(kind):
            drops[row] = costs[number] - of_basic[row]
            for fact in range(len(duals)):
                drops[row] -= duals[fact] * matrix[fact, number]
    is_spreading = True
    while is_spreading:
        is_spreading = False
        for row in range(len(basic)):
            if is_jump(basic[row, 0]):
                jump = jumps[basic[row, 1]]
                own, known, source, target = (
                    potentials[jump[0]],
                    is_known[jump[0]],
                    jump[1],
                    jump[2],
                )
                if known[source] > known[target]:
                    own[target] = own[source] - drops[row]
                elif known[source] < known[target]:
                    own[source] = own[target] + drops[row]
                else:
                    continue
                known[source] = known[target] = is_spreading = True
    return potentials


@kernel
def _coefficients(jumps: Integers, matrix: NDArray[np.int8], weights: Integers) -> Integers:
    """Of each jump, in the weighted sum of the matrix's rows and then the flows."""
    sums, flows = np.empty(len(jumps), np.int64), weights[len(matrix) :]
    for jump in range(len(jumps)):
        first = jumps[jump, 0] * (len(flows) // 2)
        sums[jump] = flows[first + jumps[jump, 1]] - flows[first + jumps[jump, 2]]
    for row in range(len(matrix)):
        for jump in range(len(jumps)):
            sums[jump] += weights[row] * matrix[row, jump]
    return sums


def _named(relaxation: Relaxation, facts: Variables, weights: Integers, length: int) -> Weights:
    numbering, now, numbers = relaxation.numbering, len(relaxation.made), weights.tolist()
    named = {"length": length} if length else {}
    for colour, flows in enumerate(weights[len(facts) :].reshape(2, -1).tolist()):
        if any(flows):
            named[f"flows {colour} {' '.join(map(str, flows))}"] = 1
    for (kind, number, known), weight in zip(facts.tolist(), numbers, strict=False):
        if weight:
            name = _name(numbering, kind, number) + f" @{known}" * (
                kind > ASSUMPTION and known < now
            )
            named[name] = named.get(name, 0) + weight  # a cut may be in the tableau twice
    return named


@lru_cache(4096)
def _name(numbering: JumpNumbering, kind: int, number: int) -> str:
    if kind == ASSUMPTION:
        return f"assumption {number}"
    if kind in (ISLAND, GOAL_ISLAND):
        inside = [square for at, square in enumerate(numbering.squares) if number >> at & 1]
        return " ".join(["island" if kind == ISLAND else "goal-island", *inside])
    jump = numbering.names[number]
    return f"spur {jump}" if kind == SPUR else f"onward {jump[1:]}"
