"""Tunings that bring every rule and every search to bear on puzzles small enough to check."""

import pytest

from solver.anytime.polish import Stretches
from solver.search.searcher import Searcher
from solver.search.turns import Tuning
from solver.settings import SearchSettings

_EAGER = Tuning(head_start=0, decisions_at=0, polish_at=0, patterns_at=0, lp_at=20)


def _turns(*nodes):
    return _EAGER._replace(one_empty=nodes, several_empty=nodes)


TUNINGS = {
    "usual": Tuning(),
    # One prover, and no help that could hide a wrong proof.
    "decisions": _turns(100, 0, 0, 0),
    "moves": _turns(0, 100, 0, 0)._replace(restart_budget=10**15),
    "restless": _turns(3, 7, 7, 7)._replace(
        restart_budget=3, restart_growth=1.1, stretches=Stretches(2, 12, 20)
    ),
}


def tuned_searcher(puzzle, tuning, memory=4, **options):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("solver.search.portfolio.TUNING", TUNINGS[tuning])
        return Searcher(puzzle, SearchSettings("flow", memory, **options))
