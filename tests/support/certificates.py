"""Shortest solutions by breadth-first search, and certificates as Python objects."""

import json

from solver.certificates import CertificateMaker, check
from tests.support.puzzles import breadth_first, successors


def first_shortest(board, goal):
    """Of the shortest solutions, the first in alphabetical order."""
    known, moves = breadth_first(goal), []
    while board != goal:
        nearer = (pair for pair in successors(board).items() if known[pair[1]] < known[board][:1])
        move, board = min(nearer)
        moves.append(move)
    return moves


def padded(board, moves):
    """The same moves after one there and back."""
    move = min(successors(board))
    rank = next(at for at in range(1, len(move)) if move[at].isalpha())
    return [move, move[rank:] + move[:rank], *moves]


def made(board, goal, claim):
    """For a list of moves, or a lower bound."""
    claim = claim if isinstance(claim, int) else " ".join(claim)
    return json.loads(CertificateMaker(board, goal, claim).advance(60))


def refusal(certificate):
    """The checker's reason, or None if it accepts."""
    try:
        check.check(json.dumps(certificate).encode())
    except check.Refused as reason:
        return str(reason)
    return None
