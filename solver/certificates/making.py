"""Makes a certificate: a tree of cases, by branch and cut, written out for check.py."""

import io
import json
import math
import time
from collections.abc import Iterator
from dataclasses import dataclass, field

from solver.certificates import check
from solver.certificates.branching import Branch, Brancher
from solver.certificates.relaxation import Relaxation
from solver.certificates.sums import best_sum


class NoProof(Exception):
    """None was found within the limits. That says nothing about the claim."""


class WrongSolution(Exception):
    """The moves do not solve the board, or fewer moves do than is claimed."""


@dataclass
class _ProofNode:
    step: str = ""  # as JSON
    children: list["_ProofNode"] = field(default_factory=list)


def opening(board: str, goal: str, claim: str | int) -> bytes:
    """How the certificate of these moves, or of this lower bound, begins."""
    stated: dict[str, str | int] = {"board": board, "goal": goal}
    if isinstance(claim, str):
        stated |= {"length": len(claim.split()), "moves": claim}
    else:
        stated |= {"lower_bound": claim}
    return f'{json.dumps(stated)[:-1]}, "proof": ['.encode()


def proves(certificate: bytes, board: str, goal: str, claim: str | int) -> bool:
    try:
        return check.check(certificate) == (board, goal, _as_checked(claim))
    except check.Refused:
        return False


class CertificateMaker:
    """For a solution's moves or a lower bound. Raises WrongSolution or NoProof, here or later."""

    def __init__(self, board: str, goal: str, claim: str | int) -> None:
        try:
            self._first = check.first_case(board, goal, _as_checked(claim))
        except check.Refused as refusal:
            raise WrongSolution(str(refusal)) from None
        self._opening = opening(board, goal, claim)
        self._tree, self._size = _ProofNode(), len(self._opening)
        self._growing = _grow(self._tree, self._first)

    def advance(self, seconds: float) -> bytes | None:
        """Works for about so long. Returns the file once it is whole; it is yet to be checked."""
        deadline = time.monotonic() + seconds
        for step in self._growing:
            self._size += len(step)
            if self._size > check.MAX_BYTES:
                raise NoProof(f"the proof would be larger than {check.MAX_BYTES // 2**20} MiB")
            if time.monotonic() > deadline:
                return None
        file = io.BytesIO(self._opening)  # joining texts would hold several copies of it
        file.seek(0, io.SEEK_END)
        for number, step in enumerate(_depth_first(self._tree)):
            file.write(f"{',' * bool(number)}\n{step}".encode())
        file.write(b"\n]}\n")
        return file.getvalue()


def warm_up() -> None:
    """Compiles or loads the kernels, so that no board's clock pays for that."""
    CertificateMaker("0#1#/###*/#*##", "1#0#/###*/#*##", 6).advance(math.inf)


def _as_checked(claim: str | int) -> check.Claim:
    return claim.split() if isinstance(claim, str) else claim


def _grow(tree: _ProofNode, first: check.Case) -> Iterator[str]:
    """Gives each case its step, and yields that."""
    root, brancher = Relaxation(first), None
    waiting = [(tree, root, 1.0)]
    while waiting:
        node, relaxation, share = waiting.pop()
        case = relaxation.case
        if case.board == case.goal and case.moves_left >= 0:
            moves = case.first_moves + case.last_moves
            raise WrongSolution(f"there is a shorter solution, of {len(moves)}: {' '.join(moves)}")
        if relaxation.is_impossible:
            branch = _refutation(relaxation)
        else:
            brancher = brancher or Brancher(root)  # most boards need none
            branch = brancher.branch(relaxation, share)
        node.step, unsettled = _json(branch.step), []
        share /= max(branch.open_cases, 1)
        for child in branch.cases:
            if isinstance(child, Relaxation):
                node.children.append(_ProofNode())
                unsettled.append((node.children[-1], child, share))
            else:
                node.children.append(_ProofNode(_json(child)))
                yield node.children[-1].step
        # The lowest bound is taken next, since a shorter solution is likeliest to be there.
        waiting += sorted(unsettled, key=lambda each: -round(each[1].slack, 2))[::-1]
        yield node.step


def _refutation(relaxation: Relaxation) -> Branch:
    if not (weights := best_sum(relaxation)):
        raise NoProof("the linear programme was solved too inexactly")
    return Branch(["refute", weights], relaxation, [])


def _json(step: object) -> str:
    return json.dumps(step, separators=(",", ":"))


def _depth_first(tree: _ProofNode) -> Iterator[str]:
    waiting = [tree]
    while waiting:
        node = waiting.pop()
        waiting += reversed(node.children)
        yield node.step
