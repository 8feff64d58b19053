"""The transposition table: boards already searched in this iteration, and how deep they lay.

Only a small part is used at first, and more as it fills, so an easy board stays within the
processor's cache whatever `--memory` is. Entries are stamped, so nothing is ever cleared.
"""

from typing import NamedTuple

from solver.board.puzzle import signed
from solver.jit import Array, Record, inline
from solver.jit.instructions import shift_right, unsigned

_FIRST_SIZE = 1 << 12
_DEPTH_BITS = 24  # of a mark; the rest is the iteration's stamp
_MIXERS = signed(0x9E3779B97F4A7C15), signed(0xD6E8FEB86659FD93)


class _Entry(Record):
    white: int
    black: int
    mark: int


class _Use(Record):
    size: int
    stored: int
    stamp: int
    touched: int


class Transpositions(NamedTuple):
    entries: Array[_Entry]
    use: _Use


def make_transpositions(mebibytes: int) -> Transpositions:
    room = mebibytes * 2**20 // _Entry.dtype.itemsize
    entries = _Entry.many(1 << room.bit_length() >> 1)  # a power of two, or none
    return Transpositions(entries, _Use.new())


@inline
def begin_board(table: Transpositions) -> None:
    table.use.size = min(_FIRST_SIZE, len(table.entries))


@inline
def begin_iteration(table: Transpositions) -> None:
    table.use.stored = 0
    table.use.stamp += 1 << _DEPTH_BITS


@inline
def hash_of(white: int, black: int) -> int:
    """34 bits. Multiplying mixes low bits into high ones, and shifting brings those down."""
    mixed = white * _MIXERS[0] ^ black * _MIXERS[1]
    return shift_right((mixed ^ shift_right(mixed, 32)) * _MIXERS[0], 30)


@inline
def _entry_for(table: Transpositions, white: int, black: int) -> _Entry:
    return table.entries[unsigned(hash_of(white, black) & table.use.size - 1)]


@inline
def forget(table: Transpositions, white: int, black: int) -> None:
    """For a board whose search was left unfinished."""
    if len(table.entries):
        _entry_for(table, white, black).mark = 0


@inline
def _touch_ahead(table: Transpositions) -> None:
    """Has the system map the next half bit by bit. All at once could outlast a timeout's 0.1 s."""
    ahead = max(table.use.touched, table.use.size)
    if ahead < min(2 * table.use.size, len(table.entries)):
        table.entries[unsigned(ahead)].mark = 0
        table.use.touched = ahead + 8  # the table doubles after an eighth of its size in stores


@inline
def seen_no_deeper(table: Transpositions, white: int, black: int, depth: int) -> bool:
    """Whether this iteration has met the board at most this deep. If not, now it has."""
    use, entry = table.use, _entry_for(table, white, black)
    if entry.white == white and entry.black == black and 0 <= entry.mark - use.stamp <= depth:
        return True
    entry.white, entry.black, entry.mark = white, black, use.stamp + depth
    use.stored += 1
    _touch_ahead(table)
    if use.stored * 4 > use.size and use.size < len(table.entries):
        use.size *= 2  # half of the entries are now in the wrong place, and merely forgotten
    return False
