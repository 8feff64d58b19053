"""A column of board texts as boards. Only rare spellings and faults cost a Python call a row."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from pipeline.inputs.buffers import one_array, row_strings, string_buffers
from solver.board.notation import format_boards, parse_boards
from solver.board.puzzle import BoardError, Boards, Puzzle
from solver.board.spellings import PLAIN_FEN, expand_fen, read_board, respell


class Decoded(NamedTuple):
    boards: Boards  # junk where invalid
    valid: NDArray[np.bool_]
    text: pa.Array  # in the strict notation; as it came, if invalid
    message: pa.Array  # the cause, if invalid


def decode_boards(puzzle: Puzzle, column: pa.Array | pa.ChunkedArray) -> Decoded:
    given = one_array(column.cast(pa.string()))
    texts = given.fill_null("") if given.null_count else given
    boards, valid = parse_boards(puzzle, *string_buffers(texts))
    if valid.all():
        return Decoded(boards, valid, given, pa.nulls(len(given), pa.string()))
    _read_plain_spellings(puzzle, texts, boards, valid)
    if not valid.all():
        _read_plain_spellings(puzzle, pc.ascii_trim(texts, " \r\n\t"), boards, valid)
    if not valid.all():
        _read_plain_fen(puzzle, texts, boards, valid)
    message = _read_one_by_one(puzzle, given, boards, valid)
    text = pc.if_else(valid, row_strings(format_boards(puzzle, boards)), given)
    return Decoded(boards, valid, text, message)


def _read_plain_spellings(
    puzzle: Puzzle, texts: pa.Array, boards: Boards, valid: NDArray[np.bool_]
) -> None:
    sizes = pc.binary_length(texts).to_numpy()
    for size in {len(puzzle.goal), puzzle.rows * puzzle.columns}:
        rows = np.flatnonzero(~valid & (sizes == size))
        _, data = string_buffers(texts.take(rows))
        strict = respell(puzzle, data.reshape(-1, size))
        offsets = np.arange(len(rows) + 1, dtype=np.int64) * len(puzzle.goal)
        boards[rows], valid[rows] = parse_boards(puzzle, offsets, strict.reshape(-1))


def _read_plain_fen(
    puzzle: Puzzle, texts: pa.Array, boards: Boards, valid: NDArray[np.bool_]
) -> None:
    rows = np.flatnonzero(~valid)
    placements = pc.struct_field(pc.extract_regex(texts.take(rows), PLAIN_FEN), "placement")
    rows = rows[np.asarray(placements.is_valid())]
    strict = expand_fen(*string_buffers(placements.drop_null()))
    boards[rows], valid[rows] = parse_boards(puzzle, *strict)


def _read_one_by_one(
    puzzle: Puzzle, texts: pa.Array, boards: Boards, valid: NDArray[np.bool_]
) -> pa.Array:
    """Fill in the boards that are left, and return the messages for those that are none."""
    rows = np.flatnonzero(~valid)
    messages = np.full(len(texts), None, object)
    for row, text in zip(rows.tolist(), texts.take(rows).to_pylist(), strict=True):
        try:
            boards[row] = read_board(puzzle, text or "")
            valid[row] = True
        except BoardError as error:
            messages[row] = str(error)
    return pa.array(messages, pa.string())
