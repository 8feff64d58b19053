import pytest
from hypothesis import given, settings

import solver
from solver.certificates import CertificateMaker, NoProof, WrongSolution, check
from tests.support.certificates import first_shortest, made, padded, refusal
from tests.support.puzzles import breadth_first, play, reference, small_puzzles, successors


@settings(max_examples=40)
@given(small_puzzles())
def test_a_certificate_is_accepted_exactly_at_breadth_first_searchs_length(case):
    goal = case[0].goal
    for board in [board for board in case[1] if board in breadth_first(goal)][:3]:
        shortest = first_shortest(board, goal)
        certificate = made(board, goal, shortest)
        assert (certificate["length"], refusal(certificate)) == (len(shortest), None)
        if successors(board):
            longer = padded(board, shortest)
            assert refusal(certificate | {"moves": " ".join(longer), "length": len(longer)})
            with pytest.raises(WrongSolution, match="shorter"):
                made(board, goal, longer)


@settings(max_examples=40)
@given(small_puzzles())
def test_a_bound_is_proven_exactly_up_to_breadth_first_searchs_length(case):
    goal = case[0].goal
    for board in case[1][1], case[1][-1]:
        if board not in breadth_first(goal):
            assert refusal(made(board, goal, 25)) is None
            continue
        length = breadth_first(goal)[board][0]
        for bound in length - 1, length:
            certificate = made(board, goal, bound)
            assert (certificate["lower_bound"], refusal(certificate)) == (bound, None)
        for bound in length + 1, length + 2:
            assert "step" in refusal(certificate | {"lower_bound": bound})
            with pytest.raises(WrongSolution, match="shorter"):
                made(board, goal, bound)


@pytest.mark.parametrize(("goal", "count"), [("classic", 40), ("6x6", 20), ("7x7", 5)])
def test_large_boards_are_proven_at_their_known_lengths(goal, count):
    known = [row for row in reference(f"{goal}_random") if row["true_length"]]
    for row in known[:count]:
        board, length = row["board"], int(row["true_length"])
        moves = solver.solve(board, goal, heuristic="flow").moves
        certificate = made(board, play(board, moves), moves)
        assert (certificate["length"], refusal(certificate)) == (length, None)
        bound = {key: certificate[key] for key in ("board", "goal", "proof")}
        assert refusal(bound | {"lower_bound": length}) is None
        assert "step" in refusal(bound | {"lower_bound": length + 1})


def test_a_detour_that_repeats_no_board_is_found_with_a_shorter_solution():
    row = reference("6x6_random")[0]
    board, best = row["board"], int(row["true_length"])
    detours = (
        (move, *solver.solve(after, "6x6").moves)
        for first, middle in successors(board).items()
        for second, after in successors(middle).items()
        for move in [f"{first} {second}"]
    )
    moves = next(
        moves
        for moves in (" ".join(each).split() for each in detours)
        if len({play(board, moves[:at]) for at in range(len(moves) + 1)}) > len(moves) > best
    )
    with pytest.raises(WrongSolution, match="shorter") as caught:
        made(board, goal := play(board, moves), moves)
    shorter = str(caught.value).partition(": ")[2].split()
    assert (play(board, shorter), len(shorter) < len(moves)) == (goal, True)


def test_moves_that_do_not_solve_the_board_get_no_certificate():
    with pytest.raises(WrongSolution, match="do not reach the goal"):
        CertificateMaker("0*0/***/1*1", "1*1/***/0*0", "a1b3")


def test_work_in_many_sittings_gives_the_same_file(monkeypatch):
    board, goal = "0*0/***/1*1", "1*1/***/0*0"
    claim = board, goal, " ".join(first_shortest(board, goal))
    maker, sittings = CertificateMaker(*claim), 1
    while not (certificate := maker.advance(-1)):
        sittings += 1
    assert sittings > 1
    assert certificate == CertificateMaker(*claim).advance(60)
    monkeypatch.setattr(check, "MAX_BYTES", len(certificate) // 2)
    with pytest.raises(NoProof, match="larger than"):
        CertificateMaker(*claim).advance(60)
