"""Someone else's moves: read in their usual spellings, replayed, and given a verdict."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from pipeline.commands.replay import FIRST_ILLEGAL, Outcome, Replay, explain, faulty_move, replay
from pipeline.inputs import Decoded
from pipeline.inputs.buffers import one_array
from pipeline.inputs.cells import as_text, is_list, is_text
from solver.results import UNKNOWN

VERDICTS = (
    *("optimal", "suboptimal", "incomplete", "illegal", "unparsable", "missing"),
    "unproven",  # reaches the goal, but the search for the optimum ran out
    "invalid",  # the board is
)

GRADE_SCHEMA = pa.schema(
    {
        "row": pa.int64(),
        "board": pa.string(),
        "verdict": pa.string(),
        "optimal_length": pa.int32(),
        "answer_length": pa.int32(),
        "excess_moves": pa.int32(),
        "illegal_move": pa.string(),
        "illegal_move_number": pa.int32(),
        "message": pa.string(),
    }
)

_RESPELLINGS = (
    (r"\bN([a-z]\d)", r"\1"),  # the piece's letter
    (r"""[\s\p{Z},;\[\]"'`]+""", " "),
    (r"(^| )\d+[.)]", " "),  # move numbers
    (r"(\d) ?(?:->|[-–→]) ?([a-zA-Z]\d)", r"\1\2"),
    (r" +", " "),
    (r"^ | $", ""),
    (r"(\d)\.$", r"\1"),
)


class Answers(NamedTuple):
    boards: Decoded
    moves: pa.Array  # in the strict notation, as far as they could be read
    played: Replay


class Optima(NamedTuple):
    length: NDArray[np.int32]  # UNKNOWN if there is none, or it was not found
    lower_bound: NDArray[np.int32]


def holds_moves(kind: pa.DataType) -> bool:
    return is_text(kind.value_type if is_list(kind) else kind)


def read_answers(goal: str, boards: Decoded, column: pa.ChunkedArray) -> Answers:
    moves = _moves_text(one_array(column))
    played = replay(goal, boards.text, moves)
    loose = played.outcome == Outcome.NOT_A_MOVE
    if loose.any():
        respelt = pc.utf8_normalize(moves.filter(loose), "NFKC")
        for pattern, replacement in _RESPELLINGS:
            respelt = pc.replace_substring_regex(respelt, pattern, replacement)
        moves = pc.replace_with_mask(moves, loose, pc.ascii_lower(respelt))
        played = replay(goal, boards.text, moves)
    return Answers(boards, moves, played)


def _moves_text(column: pa.Array) -> pa.Array:
    if not is_list(column.type):
        return as_text(column)
    lists = column.cast(pa.list_(pa.string()))
    items = pa.ListArray.from_arrays(lists.offsets, lists.values.fill_null("null"))
    return pc.if_else(lists.is_valid(), pc.binary_join(items, " "), None)


def graded(answers: Answers, optima: Optima, rows: slice, first: int) -> list[pa.Array]:
    """The columns of GRADE_SCHEMA for some of the answers, of which number 0 is row `first`."""
    outcome, length, fault_at = (column[rows] for column in answers.played)
    moves, valid = answers.moves[rows], answers.boards.valid[rows]
    is_given = np.asarray(moves.is_valid())
    at_goal, illegal = (outcome == Outcome.AT_GOAL) & is_given, outcome >= FIRST_ILLEGAL
    # An answer as short as the proven bound is the proof that the search did not finish.
    optimum = np.where(at_goal & (length == optima.lower_bound[rows]), length, optima.length[rows])
    known = optimum != UNKNOWN
    rules = {  # the first that holds
        "invalid": ~valid,
        "unparsable": outcome == Outcome.NOT_A_MOVE,
        "illegal": illegal,
        "optimal": at_goal & (length == optimum),
        "suboptimal": at_goal & known,
        "unproven": at_goal,
        "missing": length == 0,
    }
    codes = np.select(
        list(rules.values()), [VERDICTS.index(name) for name in rules], VERDICTS.index("incomplete")
    )
    faulty = np.flatnonzero(fault_at)
    faults = list(zip(moves.take(faulty).to_pylist(), fault_at[faulty].tolist(), strict=True))
    causes = [explain(kind, *fault) for kind, fault in zip(outcome[faulty], faults, strict=True)]
    culprits = _scattered(faulty, [faulty_move(*fault) for fault in faults], len(moves))
    return [
        pa.array(np.arange(first + rows.start, first + rows.stop)),
        answers.boards.text[rows],
        pa.array(VERDICTS).take(codes),
        pa.array(optimum, mask=~known),
        pa.array(length, mask=~(valid & is_given) | rules["unparsable"]),
        pa.array(length - optimum, mask=~(at_goal & known)),
        pc.if_else(illegal, culprits, None),
        pa.array(fault_at, mask=~illegal),
        pc.coalesce(answers.boards.message[rows], _scattered(faulty, causes, len(moves))),
    ]


def _scattered(places: NDArray[np.intp], texts: list[str], size: int) -> pa.Array:
    column = np.full(size, None, object)
    column[places] = np.array(texts, object)
    return pa.array(column, pa.string())
