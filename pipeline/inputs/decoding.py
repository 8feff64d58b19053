"""A column of board texts as boards. Only rare spellings and faults cost a Python call a row."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from pipeline.inputs.arrays import one_array, repeated, row_strings, string_buffers
from pipeline.inputs.columns import ROW_GOAL
from pipeline.store.goals import grouped
from solver.board.notation import format_boards, parse_boards
from solver.board.puzzle import BoardError, Boards, Puzzle
from solver.board.spellings import PLAIN_FEN, expand_fen, read_board, read_goal, respell


class Decoded(NamedTuple):
    boards: Boards  # junk where invalid
    valid: NDArray[np.bool_]
    text: pa.Array  # in the strict notation; as it came, if invalid
    message: pa.Array  # the cause, if invalid
    puzzles: Sequence[Puzzle]
    puzzle_numbers: NDArray[np.integer] | None = None  # each row's place in `puzzles`, if mixed
    goal_texts: pa.Array | None = None

    @property
    def goal(self) -> pa.Array:
        """Each row's goal as board text, or as it came if it is invalid."""
        if self.goal_texts is None:
            return repeated(self.puzzles[0].goal, len(self.valid))
        return self.goal_texts

    def groups(self) -> list[tuple[Puzzle, NDArray[np.intp]]]:
        """The positions of each puzzle's valid rows."""
        positions = np.flatnonzero(self.valid)
        if self.puzzle_numbers is None:
            return [(self.puzzles[0], positions)] if len(positions) else []
        groups = grouped(self.puzzle_numbers[positions])
        return [(self.puzzles[number], positions[rows]) for number, rows in groups]


def row_goal(default: Puzzle, text: str | None) -> Puzzle | BoardError:
    if not text or not text.strip() or text == default.goal:
        return default
    try:
        puzzle = read_goal(text)
    except BoardError as error:
        return error
    if puzzle.rows == 1:  # such as 1.0, or a board of unknown width
        return BoardError(f"the goal {text[:100]!r} has one row; put / between its rows")
    return puzzle


def decode_rows(puzzle: Puzzle, table: pa.Table) -> Decoded:
    """The boards of an input's table."""
    is_mixed = table.column_names[-1] == ROW_GOAL
    return decode_boards(puzzle, table[0], table[ROW_GOAL] if is_mixed else None)


def decode_boards(
    puzzle: Puzzle,
    column: pa.Array | pa.ChunkedArray,
    goals: pa.Array | pa.ChunkedArray | None = None,
) -> Decoded:
    """Reads each board against its own goal, or against `puzzle` if it has none."""
    given = one_array(column.cast(pa.string()))
    if goals is None or not len(given):
        return _decode(puzzle, given)
    coded = one_array(goals.cast(pa.string())).fill_null("").dictionary_encode()
    texts = coded.dictionary.to_pylist()
    read = [row_goal(puzzle, text) for text in texts]
    if isinstance(read[0], Puzzle) and len(set(read)) == 1:
        return _decode(read[0], given)
    return _decode_mixed(given, texts, read, coded.indices.to_numpy())


def _decode_mixed(
    given: pa.Array, texts: list[str], read: list[Puzzle | BoardError], codes: NDArray[np.int32]
) -> Decoded:
    """Each row's code is its goal's place in `texts`, and in what was `read` from them."""
    puzzles = list(dict.fromkeys(goal for goal in read if isinstance(goal, Puzzle)))
    number_of: dict[object, int] = {goal: number for number, goal in enumerate(puzzles)}
    numbers = np.array([number_of.get(goal, -1) for goal in read])[codes]
    # Goals with the same squares, pieces and rules have the same boards, which one call reads.
    firsts: dict[object, int] = {}
    alike = [
        firsts.setdefault((goal.rows, goal.columns, goal.squares, goal.counts, goal.rules), number)
        for number, goal in enumerate(puzzles)
    ]
    faults = pa.array([None if goal in number_of else str(goal) for goal in read], pa.string())
    boards, valid = np.zeros((len(given), 2), np.int64), np.zeros(len(given), np.bool_)
    written, order = [], []
    for number, rows in grouped(np.array([*alike, -1])[numbers]):
        text, message = given.take(rows), faults.take(codes[rows])
        if number >= 0:
            boards[rows], valid[rows], text, message = _decode(puzzles[number], text)[:4]
        written.append(pa.table([text, message], ["text", "message"]))
        order.append(rows)
    text, message = map(
        one_array,
        pa.concat_tables(written).take(np.argsort(np.concatenate(order), kind="stable")).columns,
    )
    strict = [
        goal.goal if isinstance(goal, Puzzle) else raw
        for goal, raw in zip(read, texts, strict=True)
    ]
    return Decoded(boards, valid, text, message, puzzles, numbers, pa.array(strict).take(codes))


def _decode(puzzle: Puzzle, given: pa.Array) -> Decoded:
    texts = given.fill_null("") if given.null_count else given
    boards, valid = parse_boards(puzzle, *string_buffers(texts))
    if valid.all():
        return Decoded(boards, valid, given, pa.nulls(len(given), pa.string()), [puzzle])
    _read_plain_spellings(puzzle, texts, boards, valid)
    if not valid.all():
        _read_plain_spellings(puzzle, pc.ascii_trim(texts, " \r\n\t"), boards, valid)
    if not valid.all() and not puzzle.has_rules:  # FEN names a piece and a colour to move
        _read_plain_fen(puzzle, texts, boards, valid)
    message = _read_one_by_one(puzzle, given, boards, valid)
    text = pc.if_else(valid, row_strings(format_boards(puzzle, boards)), given)
    return Decoded(boards, valid, text, message, [puzzle])


def _read_plain_spellings(
    puzzle: Puzzle, texts: pa.Array, boards: Boards, valid: NDArray[np.bool_]
) -> None:
    sizes = pc.binary_length(texts).to_numpy()
    for size in {len(puzzle.board_text), puzzle.rows * puzzle.columns}:
        rows = np.flatnonzero(~valid & (sizes == size))
        _, data = string_buffers(texts.take(rows))
        strict = respell(puzzle, data.reshape(-1, size))
        offsets = np.arange(len(rows) + 1, dtype=np.int64) * len(puzzle.board_text)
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
