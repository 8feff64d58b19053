import json
from itertools import islice

import solver
from tests.support.puzzles import OPEN_CORRIDOR, breadth_first, reference

SWAP = ["1*1/***/0*0", "--goal", "guarini"]


def test_the_first_solutions_are_listed_and_all_are_counted(knightshift):
    _, ways = breadth_first("0*0/***/1*1")[SWAP[0]]
    heading, *lines = knightshift("show", *SWAP, "--all").stdout.splitlines()
    assert heading == f"The board has {ways:,} optimal solutions of 16 moves. The first 20:"
    assert lines == [" ".join(each) for each in islice(solver.solutions(SWAP[0], "guarini"), 20)]
    shown = json.loads(knightshift("show", *SWAP, "--all", "--limit", 2, "--json").stdout)
    assert (shown["length"], shown["optimal_solutions"]) == (16, ways)
    assert shown["solutions"] == [line.split() for line in lines[:2]]


def test_turns_leave_fewer_solutions(knightshift):
    def listed(goal):
        return knightshift("show", "*00/***/*11", "--goal", goal, "--all").stdout.splitlines()[1:]

    assert listed("0*0/***/1*1+king") == ["b1a1 b3a3", "b3a3 b1a1"]
    assert listed("0*0/***/1*1+king+white-first") == ["b3a3 b1a1"]


def test_a_count_that_is_not_known_is_not_guessed(knightshift):
    board = reference("6x6_random")[0]["board"]
    nodes = solver.solve(board, "6x6").nodes_expanded + 1
    shown = knightshift("show", board, "--goal", "6x6", "--all", "--max-nodes", nodes).stdout
    assert "have 41 moves, and were not counted within --timeout and --max-nodes" in shown
    known = breadth_first(OPEN_CORRIDOR)
    most = max(known, key=lambda board: known[board][1])
    assert "at least 2^63" in knightshift("show", most, "--goal", OPEN_CORRIDOR, "--all").stdout


def test_an_unsolvable_board_and_a_limit_without_all(knightshift):
    unsolvable = ["show", "1*0/***/0*1", "--goal", "guarini", "--all"]
    assert "unsolvable" in knightshift(*unsolvable).stdout
    assert json.loads(knightshift(*unsolvable, "--json").stdout)["optimal_solutions"] == 0
    refused = knightshift("show", *SWAP, "--limit", 3)
    assert (refused.exit_code, "--limit goes with --all" in refused.stderr) == (2, True)
