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


@pytest.mark.parametrize(
    ("goal", "rows"),
    [
        ("classic", reference("classic_random")[:40]),
        ("6x6", reference("6x6_random")[:20]),
        ("7x7", reference("7x7_random")[:5]),
    ],
)
def test_large_boards_need_no_table(goal, rows):
    for row in rows:
        moves = solver.solve(row["board"], goal, heuristic="flow").moves
        certificate = made(row["board"], play(row["board"], moves), moves)
        assert refusal(certificate) is None
        assert certificate["length"] == int(row["true_length"] or len(moves))


def test_a_detour_that_repeats_no_board_is_found_with_a_shorter_solution():
    board = reference("6x6_random")[0]["board"]
    best = solver.solve(board, "6x6").length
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
