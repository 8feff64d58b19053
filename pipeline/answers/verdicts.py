"""Each answer held against its distances, for a verdict and a score."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from pipeline.answers.distances import END, START, UNSOLVABLE, Bounds, Distances
from pipeline.answers.playing import Answers
from pipeline.checking.replay import FIRST_ILLEGAL, Outcome, faulty_move
from pipeline.store.grades import VERDICTS
from solver.results import UNKNOWN


def scores(answers: Answers, at_least: Bounds, at_most: Bounds) -> NDArray[np.float64]:
    """From proven bounds, so that a search which ran out never overrates an answer."""
    least, left = at_least[:, START], at_most[:, END]
    played = answers.legal_moves
    no_progress = (left == UNKNOWN) | (least == UNSOLVABLE)
    gained = np.where(no_progress, 0, np.clip(least - left, 0, played))
    earned: NDArray[np.float64] = np.select(
        [answers.is_solution, answers.is_claim],
        [0.5 + 0.5 * (least + 1) / (answers.length + 1), least == UNSOLVABLE],
        0.5 * gained / (played + np.maximum(left, 0) + 1),
    )
    return earned


def judged(answers: Answers, distances: Distances, span: slice) -> dict[str, pa.Array]:
    """The columns of grades for some of the answers, but for `row` and `sample`."""
    boards = answers.boards
    some = Answers._make([boards, *(column[span] for column in answers[1:])])
    at_least, at_most = distances.at_least[span], distances.at_most[span]
    outcome, length, valid = some.outcome, some.length, boards.valid[span]
    solves, claims, least = some.is_solution, some.is_claim, at_least[:, START]
    is_exact = at_least == at_most
    # A solution as short as the bound is the proof that the search did not finish.
    is_known = is_exact[:, START] | (solves & (length == least))
    best = at_most[:, START]
    is_beaten = (best != UNKNOWN) & (length > best)
    is_unparsable, is_illegal = outcome == Outcome.NOT_A_MOVE, outcome >= FIRST_ILLEGAL
    rules = {  # the first that holds
        "invalid": ~valid,
        "unparsable": is_unparsable,
        "illegal": is_illegal,
        "optimal": (solves & (length == least)) | (claims & (least == UNSOLVABLE)),
        "suboptimal": solves & (is_known | is_beaten),
        "unproven": solves | (claims & (best == UNKNOWN)),
        "missing": (length == 0) & ~claims,
    }
    codes = np.select(
        list(rules.values()), [VERDICTS.index(name) for name in rules], VERDICTS.index("incomplete")
    )
    was_read = valid & np.asarray(some.moves.is_valid()) & ~is_unparsable
    illegal_moves, illegal = np.full(len(valid), None, object), np.flatnonzero(is_illegal)
    for row, moves in zip(illegal.tolist(), some.moves.take(illegal).to_pylist(), strict=True):
        illegal_moves[row] = faulty_move(moves, some.fault_at[row])
    messages = np.where(claims, "it says that there is no solution", some.fault)
    return {
        "board": boards.text[span],
        "verdict": pa.array(VERDICTS).take(codes),
        "optimal_length": pa.array(least, mask=~is_known),
        "answer_length": pa.array(length, mask=~was_read),
        "excess_moves": pa.array(length - least, mask=~(solves & is_known)),
        "illegal_move": pa.array(illegal_moves, pa.string()),
        "illegal_move_number": pa.array(some.fault_at, mask=~is_illegal),
        "message": pc.coalesce(boards.message[span], pa.array(messages, pa.string())),
        "extracted_moves": pc.if_else(was_read, some.moves, None),
        "remaining": pa.array(at_most[:, END], mask=~is_exact[:, END]),
        "score": pa.array(scores(some, at_least, at_most), mask=~valid),
        "goal": boards.goal[span],
        "truncated": pa.array(some.is_truncated),
    }
