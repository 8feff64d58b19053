import json
import random
from itertools import product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from solver.analysis.sampling import random_boards
from solver.board.puzzle import Puzzle
from solver.exact.table import load_table
from solver.results import Status
from solver.search.searcher import Searcher
from solver.settings import SearchSettings
from solver.sharing import DENIED, OPEN, WHOLE, Assignment, Finding, SharedBoard, halves
from tests.support.puzzles import CORRIDOR, boards_of, breadth_first, play, reference, small_puzzles
from tests.support.tunings import tuned_searcher

CLASSIC = Puzzle.from_goal("classic")


def subtrees(share):
    closed = [decision & ~OPEN for decision in share]
    opposites = [
        (*closed[:at], closed[at] ^ DENIED) for at in range(len(share)) if share[at] & OPEN
    ]
    return [tuple(closed), *opposites]


def test_halves_hold_each_subtree_of_a_share_once():
    for flags in product([0, OPEN, DENIED, OPEN | DENIED], repeat=5):
        share = tuple(jump | flag for jump, flag in enumerate(flags))
        pieces = halves(share)
        assert len(pieces) == min(len(subtrees(share)), 2)
        assert sorted(tree for piece in pieces for tree in subtrees(piece)) == sorted(
            subtrees(share)
        )


@pytest.mark.parametrize(
    ("later", "left"),
    [
        ((1 | OPEN, 2, 3 | DENIED, 4 | OPEN), [(1, 2, 3 | DENIED, 4 | OPEN)]),
        ((1 | DENIED, 5 | OPEN), []),  # it has come to what was given away
    ],
)
def test_an_idle_worker_gets_the_first_open_decision_of_a_busy_one(later, left):
    shared = SharedBoard((1, 2), 9, None)
    busy = shared.assign(2, 0)
    assert not shared.has_share
    shared.absorb(busy, Finding(9, None, ((1 | OPEN, 2, 3 | OPEN),), {}, 1, 0))
    idle = shared.assign(2, 0)
    assert idle.share == (1 | DENIED,)
    shared.absorb(busy, Finding(9, None, (later,), {}, 2, 0))
    shared.absorb(idle, Finding(9, None, (), {}, 1, 0))
    assert shared.lower_bound == (9 if left else 11)
    assert shared.save()["shares"] == (left or [WHOLE])


def workers(puzzle, tuning):
    """Only one has the linear programme, so some shares hold jumps that it has ruled out."""
    return [tuned_searcher(puzzle, tuning, pruning=name) for name in ("all", *["no-prices"] * 3)]


def search_shared(searchers, board, chance, most_nodes, bound=0):
    """Workers report in any order, go on after some reports, and are lost. So is the driver."""
    shared, running, nodes, shares = SharedBoard(board, bound, None), [], 0, set()
    while shared.status == Status.TIMEOUT:
        while len(running) < len(searchers) and shared.has_share:
            running.append((shared.assign(len(searchers), nodes), []))
        assignment, earlier = running.pop(chance.randrange(len(running)))
        searcher = chance.choice(searchers)
        searcher.limit(None, chance.randint(1, most_nodes + nodes // 5))
        going_on = assignment._replace(share=earlier[-1].rest[0]) if earlier else assignment
        *_, finding = searcher.work_on(going_on, chance.choice([0, 0, 60]))
        finding = finding._replace(nodes_generated=len(earlier) + 1)
        nodes, fate = nodes + sum(finding.nodes_by_bound.values()), chance.random()
        shares.add(assignment.share)
        if fate > 0.2:
            for each in finding, *chance.sample(earlier, len(earlier) // 2):
                shared.absorb(assignment, each)
        if finding.rest and chance.random() < 0.7:
            running.append((assignment, [*earlier, finding]))
            continue
        shared.release(assignment)
        if fate < 0.1 or fate > 0.9:
            shared.absorb(assignment, finding)
        if 0.5 < fate < 0.55 and shared.lower_bound is not None:
            saved, running = json.loads(json.dumps(shared.save())), []
            shared = SharedBoard(board, shared.lower_bound, shared.moves, None, saved)
    return shared, shares


@pytest.mark.parametrize("tuning", ["decisions", "restless"])
@settings(max_examples=15)
@given(small_puzzles(empties=[1, 1, 2, 3]), st.randoms(use_true_random=True))
def test_shared_searches_agree_with_breadth_first_search(tuning, case, chance):
    puzzle, texts = case
    searchers, known = (
        workers(puzzle, tuning),
        breadth_first(puzzle.goal),
    )
    for text in texts[:2] + texts[-1:]:
        shared, _ = search_shared(searchers, puzzle.parse(text), chance, 40)
        assert shared.lower_bound == (known[text][0] if text in known else None)
        if text in known:
            assert play(text, shared.moves.split()) == puzzle.goal


def test_shared_searches_agree_with_the_table_on_classic_boards():
    boards, chance, shares = random_boards(CLASSIC, 3, 0, 25), random.Random(1), set()
    searchers = workers(CLASSIC, "decisions")
    for board, length in zip(boards.tolist(), load_table(CLASSIC).lengths(boards), strict=True):
        shared, its_shares = search_shared(searchers, board, chance, 20)
        assert (shared.status, shared.lower_bound) == (Status.SOLVED, length)
        shares |= its_shares
    assert len(shares) > 3 * len(boards)


def test_a_share_outlasts_the_growth_of_the_stacks():
    puzzle, board = Puzzle.from_goal(CORRIDOR), list(breadth_first(CORRIDOR))[-1]
    assignment = Assignment(puzzle.parse(board), 276, None, 0, 1, WHOLE)
    first, second = (tuned_searcher(puzzle, "decisions", max_nodes=n) for n in (30, 1))
    *_, finding = first.work_on(assignment, 60)
    [share] = finding.rest
    *_, finding = second.work_on(assignment._replace(share=share), 60)
    assert finding.rest[0][:10] == share[:10] != WHOLE


def test_shares_cost_little_more_than_the_whole_tree():
    row, puzzle = reference("8x8_random")[85], Puzzle.from_goal("8x8")
    bound, totals = int(row["at_least"]) - 2, []
    for sharers in 1, 8:
        searcher = tuned_searcher(puzzle, "decisions", pruning="no-prices", max_nodes=2000)
        shared, nodes = SharedBoard(puzzle.parse(row["board"]), bound, None, bound), 0
        while shared.status == Status.TIMEOUT:
            assignment = shared.assign(sharers, nodes)
            *_, finding = searcher.work_on(assignment, 60)
            shared.absorb(assignment, finding)
            shared.release(assignment)
            nodes += sum(finding.nodes_by_bound.values())
        assert shared.status == Status.TOO_LONG
        totals.append(nodes)
    assert 10_000 < totals[0] < 2 * totals[1] < 4 * totals[0]


def test_a_solution_below_the_given_bound_sends_the_proof_back_to_its_start():
    shared = SharedBoard((1, 2), 9, None, saved={"seeds": 0, "shares": [[1 | OPEN]]})
    first, second = shared.assign(2, 0), shared.assign(2, 0)
    shared.absorb(first, Finding(9, "a b c", None, {}, 0, 0))
    shared.absorb(second, Finding(11, None, None, {}, 0, 0))
    assert (shared.status, shared.lower_bound) == (Status.TIMEOUT, 0)


def test_a_worker_that_proves_the_known_solution_reports_no_moves_of_its_own():
    puzzle, board = Puzzle.from_goal("guarini"), "1*1/***/0*0"
    searcher = Searcher(puzzle, SearchSettings("misplaced", memory=1))
    moves = searcher.solve(boards_of(puzzle, [board])).moves(0)
    shared = SharedBoard(puzzle.parse(board), 0, moves)
    *_, finding = searcher.work_on(shared.assign(1, 0), 60)
    assert (finding.lower_bound, finding.moves) == (16, None)
