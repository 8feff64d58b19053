"""The flow's repairs, against a minimum-cost flow that is worked out from nothing each time."""

import random
from collections import Counter
from math import inf

import pytest

from solver.board.geometry import geometry_of
from solver.board.puzzle import Puzzle, members, signed
from solver.flows.arcs import touching
from solver.flows.min_cost import plan_flow
from solver.jit import kernel
from solver.jit.vectors import single
from solver.routes.plan import Plan, avoid_jumps, fix_jump, refresh, start_colour
from tests.support.puzzles import random_goal, shuffled

SLACK = 40


@kernel
def start(geometry, plan, white, black):
    plan.slack = SLACK
    for colour, knights in enumerate((white, black)):
        plan_flow(geometry, plan.colours[colour].flow, knights, geometry.goal[colour])
        start_colour(plan.colours[colour])


@kernel
def change(geometry, plan, what, colour, direction, source):
    if what == 0:
        avoid_jumps(geometry, plan, colour, single(direction, source))
    elif what == 1:
        fix_jump(geometry, plan, colour, direction, source)
    else:
        for each in range(2):
            avoid_jumps(geometry, plan, each, touching(geometry, 1 << source))
    if plan.slack >= 0:
        refresh(geometry, plan.colours[colour])


def cheapest(arcs, supply):
    """Successive shortest paths by Bellman and Ford, over arcs of cost 1 and no capacity."""
    supply, sent, total = Counter(supply), Counter(), 0
    while +supply:
        ways = dict.fromkeys(+supply, (0, ()))
        steps = [(*arc, 1) for arc in arcs] + [(head, tail, -1) for tail, head in +sent]
        changed = True
        while changed:
            changed = False
            for tail, head, cost in steps:
                if tail in ways and ways[tail][0] + cost < ways.get(head, [inf])[0]:
                    ways[head] = ways[tail][0] + cost, (*ways[tail][1], (tail, head, cost))
                    changed = True
        cost, path = min((ways[square] for square in -supply if square in ways), default=(inf, ()))
        if cost == inf:
            return inf
        for tail, head, sign in path:
            sent[(tail, head) if sign > 0 else (head, tail)] += sign
        supply.update({path[0][0]: -1, path[-1][1]: 1})
        total += cost
    return total


def after(supply, tail, head):
    return supply | {tail: supply.get(tail, 0) - 1, head: supply.get(head, 0) + 1}


@pytest.mark.parametrize("seed", range(60))
def test_a_plan_costs_no_more_than_its_routes_and_mostly_as_much(seed):
    chance = random.Random(seed)
    puzzle = Puzzle.from_goal("classic" if seed % 2 else random_goal(chance, 20, 1))
    geometry, plan = geometry_of(puzzle), Plan.new()
    jumps = {
        (direction, tail): (tail, head)
        for tail in members(puzzle.squares)
        for direction in range(8)
        if (head := puzzle.landing(tail, direction)) is not None
    }
    arcs, fixed, before = [set(jumps.values()), set(jumps.values())], 0, inf
    while before == inf:
        board = puzzle.parse(shuffled(puzzle.goal, chance))
        supplies = [
            dict.fromkeys(members(knights & ~home), 1) | dict.fromkeys(members(home & ~knights), -1)
            for knights, home in zip(board, puzzle.goal_board, strict=True)
        ]
        before = sum(map(cheapest, arcs, supplies))
    start(geometry, plan, *board)
    plan.required = signed(sum(1 << square for square in {*supplies[0], *supplies[1]}))
    for _ in range(60):
        what, colour = chance.choices(range(3), [8, 2, 1])[0], chance.randrange(2)
        direction, tail = jump = chance.choice(list(jumps))
        is_fixed = plan.colours[colour]["fixed"][direction] >> tail & 1
        if is_fixed or jumps[jump] not in arcs[colour] or (what == 2 and plan.required >> tail & 1):
            continue
        if what == 0:
            arcs[colour].remove(jumps[jump])
        elif what == 1:
            supplies[colour], fixed = after(supplies[colour], *jumps[jump]), fixed + 1
        else:
            arcs = [{arc for arc in each if tail not in arc} for each in arcs]
        change(geometry, plan, what, colour, direction, tail)
        true_extra = fixed + sum(map(cheapest, arcs, supplies)) - before
        assert SLACK - plan.slack <= true_extra  # all that the proof needs
        if plan.slack < 0:
            return
        carried = fixed + plan.colours["flow"]["knights"].sum() - before
        assert true_extra <= carried  # so wherever no cost was understated, the flows are cheapest
        is_exact = carried == SLACK - plan.slack
        assert is_exact or carried >= 6  # the least at which a reduced cost can be understated
    direction, tail = jump = chance.choice(list(jumps))
    if is_exact and jumps[jump] in arcs[colour]:
        with_jump = 1 + cheapest(arcs[colour], after(supplies[colour], *jumps[jump]))
        is_free = with_jump == cheapest(arcs[colour], supplies[colour])
        assert plan.colours[colour]["cheapest"][direction] >> tail & 1 or not is_free
