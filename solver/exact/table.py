"""The exact table: every board's optimal length, built once and cached."""

import hashlib
import struct
import time
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from solver.board.puzzle import BLACK, WHITE, Boards, Puzzle
from solver.exact.breadth_first import (
    Bitset,
    Planes,
    all_numbers,
    expansion_by_knights,
    goal_layer,
    search_layers,
    size_of,
    word_count,
)
from solver.exact.numbering import Numbering, number_of, numbering_of
from solver.exact.other_rules import expansion_by_rules
from solver.host import atomic_write, cache_folder, machine_memory
from solver.jit import inline, kernel, read_only
from solver.jit.instructions import unsigned

Notify = Callable[[str], None]

_MAGIC, _FORMAT = b"KNIGHTSHIFTTABLE", 1
_GOAL_BYTES = 128
_HEADER = struct.Struct(f"<16sII{_GOAL_BYTES}s")  # magic, format, CRC-32 of the planes, goal
_BYTES_A_BOARD = 2.5  # at the peak of a build, with lengths of up to 8 binary digits
_SECONDS_BETWEEN_NOTICES = 2
MOST_STATES_UNDER_RULES = 100_000_000
_MOST_STATES_REBUILT = 1_000_000  # a smaller table takes milliseconds, and would litter the cache


class TableTooLarge(ValueError):
    """The puzzle has too many boards for an exact table on this machine."""


@dataclass(frozen=True, eq=False)
class Table:
    """Bitsets over board numbers: plane 0 marks the solvable, plane k + 1 is digit k of lengths."""

    puzzle: Puzzle
    planes: Planes
    opponent_planes: Planes | None = None  # with turns: for the other colour to move

    @property
    def nbytes(self) -> int:
        return self.planes.nbytes * _sides(self.puzzle)

    def after(self, moves: int) -> "Table":
        """The table of `puzzle.after(moves)`."""
        if self.opponent_planes is None or moves % 2 == 0:
            return self
        return Table(self.puzzle.after(moves), self.opponent_planes, self.planes)

    def lengths(self, boards: Boards) -> NDArray[np.int32]:
        """Each board's optimal length; -1 if it is unsolvable."""
        return self._sum_planes(boards, self.planes) - 1  # an unsolvable board is in no plane

    @property
    def twos(self) -> Bitset:
        """The digit worth 2. For knights, it tells closer neighbours from farther ones."""
        return read_only(self.planes[2], np.int64)

    def have_length(self, boards: Boards, lengths: NDArray[np.int64]) -> NDArray[np.bool_]:
        """For boards that are one move on from a board whose length is one more than these."""
        if self.puzzle.has_rules:
            return np.asarray(self.lengths(boards) == lengths)
        return np.asarray(self._sum_planes(boards, self.twos[np.newaxis]) == lengths >> 1 & 1)

    def _sum_planes(self, boards: Boards, planes: Planes) -> NDArray[np.int32]:
        sums = np.zeros(len(boards), np.int32)
        arrays = read_only(planes, np.int64), read_only(boards, np.int64)
        _add_planes(numbering_of(self.puzzle), *arrays, sums)
        return sums

    def layer(self, length: int) -> Bitset:
        """The numbers of the boards at this length."""
        solvable, *digits = self.planes
        layer: Bitset = solvable.copy() if length < 1 << len(digits) else np.zeros_like(solvable)
        for place, digit in enumerate(digits):
            layer &= digit if length >> place & 1 else ~digit
        return layer

    def unsolvable(self) -> Bitset:
        """The numbers of the boards that have no solution."""
        return np.asarray(all_numbers(self.puzzle) & ~self.planes[0])

    def census(self) -> list[int]:
        """How many boards there are at each length. With turns, a length may have none."""
        sizes: list[int] = []
        left = size_of(self.planes[0])
        while left:
            sizes.append(size_of(self.layer(len(sizes))))
            left -= sizes[-1]
        return sizes


@inline
def has(bitset: Bitset, number: int) -> int:
    word: int = bitset[unsigned(number >> 6)]
    return word >> (number & 63) & 1


@kernel
def _add_planes(
    numbering: Numbering, planes: Planes, boards: Boards, sums: NDArray[np.int32]
) -> None:
    """The planes are worth 1, 1, 2, 4, ..."""
    numbers = np.empty(len(boards), np.int64)
    for row in range(len(boards)):
        empties = numbering.squares & ~(boards[row, WHITE] | boards[row, BLACK])
        numbers[row] = number_of(numbering, boards[row, BLACK], empties)
    # A plane at a time, so that many cache misses are in flight at once.
    for place in range(len(planes)):
        plane, worth = planes[place], 1 << max(place - 1, 0)
        for row in range(len(boards)):
            sums[row] += has(plane, numbers[row]) * worth


def _sides(puzzle: Puzzle) -> int:
    """With turns, a state is a board and the colour to move."""
    return 2 if puzzle.rules.has_turns else 1


def is_quick_to_build(puzzle: Puzzle) -> bool:
    """Whether `load_table` builds it without a word, and keeps it only in memory."""
    return puzzle.has_rules and puzzle.state_count * _sides(puzzle) <= _MOST_STATES_REBUILT


def check_table_fits(puzzle: Puzzle) -> None:
    if is_quick_to_build(puzzle):  # reading the memory limits would take longer than building it
        return
    states = puzzle.state_count * _sides(puzzle)
    if puzzle.has_rules and states > MOST_STATES_UNDER_RULES:
        turns = f" ({puzzle.state_count:,} boards, with either colour to move)"
        raise TableTooLarge(
            f"the goal {puzzle.name} has {states:,} states{turns * puzzle.rules.has_turns}, and "
            f"goals with rules are solved for at most {MOST_STATES_UNDER_RULES:,}"
        )
    patterns = puzzle.state_count // (sum(puzzle.counts[:2]) + 1)  # an upper bound
    needed, memory = states * _BYTES_A_BOARD + patterns * 8, machine_memory()
    if needed > memory * 0.8:
        raise TableTooLarge(
            f"the goal {puzzle.name} has {puzzle.state_count:,} boards: its exact table needs "
            f"about {needed / 2**30:,.1f} GiB, and this machine has {memory / 2**30:,.1f} GiB"
            + ("" if puzzle.has_rules else ". The flow heuristic needs no table")
        )


def build_table(puzzle: Puzzle, notify: Notify | None = None) -> Table:
    check_table_fits(puzzle)
    reached, states, last_notice = 0, puzzle.state_count * _sides(puzzle), time.monotonic()

    def on_layer(length: int, size: int) -> None:
        nonlocal reached, last_notice
        reached += size
        if notify and time.monotonic() - last_notice > _SECONDS_BETWEEN_NOTICES:
            notify(f"Exact table: length {length}, {reached / states:.0%} of boards")
            last_notice = time.monotonic()

    expansion = expansion_by_rules if puzzle.has_rules else expansion_by_knights
    goals = np.tile(goal_layer(puzzle), _sides(puzzle))  # the goal counts with either to move
    planes = search_layers(goals, expansion(puzzle), on_layer)
    sides = map(np.ascontiguousarray, np.hsplit(planes, _sides(puzzle)))
    return Table(puzzle, *sides)


_build_small_table = lru_cache(maxsize=128)(build_table)


def table_path(puzzle: Puzzle) -> Path:
    name = hashlib.sha256(puzzle.goal.encode()).hexdigest()[:16]
    return cache_folder() / "tables" / f"{name}.table"


def load_table(puzzle: Puzzle, notify: Notify | None = None) -> Table:
    """The cached table, or else a new one, which is cached if that is possible."""
    check_table_fits(puzzle)
    if puzzle.rules.to_move == BLACK:  # one table serves both colours to move
        return load_table(puzzle.after(1), notify).after(1)
    if is_quick_to_build(puzzle):
        return _build_small_table(puzzle)
    notify = notify or (lambda _: None)
    path = table_path(puzzle)
    try:
        return _read(puzzle, path)
    except (FileNotFoundError, NotADirectoryError):
        pass
    except (OSError, ValueError) as fault:
        notify(f"Rebuilding the cached table {path}: {fault}")
    notify(f"Building the exact table for {puzzle.name} ({puzzle.state_count:,} boards)")
    table = build_table(puzzle, notify)
    try:
        _write(table, path)
    except OSError as fault:
        notify(f"The table is not cached ({fault}); set KNIGHTSHIFT_CACHE to a writable folder")
    return table


def _read(puzzle: Puzzle, path: Path) -> Table:
    with path.open("rb") as file:
        header = file.read(_HEADER.size).ljust(_HEADER.size)
        magic, file_format, checksum, goal = _HEADER.unpack(header)
        if magic == _MAGIC and file_format != _FORMAT:
            raise ValueError("it is outdated, or from another version")
        words = np.fromfile(file, np.int64)
    if (magic, goal.rstrip(b"\0"), checksum) != (
        _MAGIC,
        puzzle.goal.encode()[:_GOAL_BYTES],
        zlib.crc32(words.data),
    ):
        raise ValueError("it is damaged")
    return Table(puzzle, *words.reshape(_sides(puzzle), -1, word_count(puzzle)))


def _write(table: Table, path: Path) -> None:
    """Processes that build at once each rename a whole, identical file into place."""
    path.parent.mkdir(parents=True, exist_ok=True)
    planes = table.planes
    if table.opponent_planes is not None:
        planes = np.vstack([planes, table.opponent_planes])
    header = _HEADER.pack(_MAGIC, _FORMAT, zlib.crc32(planes.data), table.puzzle.goal.encode())
    with atomic_write(path) as file:
        file.write(header)
        file.write(planes.data)
