"""The exact table: every board's optimal length, built once and cached."""

import hashlib
import struct
import time
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from solver.board.puzzle import BLACK, WHITE, Boards, Puzzle
from solver.exact.numbering import Numbering, number_of, numbering_of
from solver.exact.sweep import Bitset, Planes, sweep
from solver.host import atomic_write, cache_folder, machine_memory
from solver.jit import inline, kernel, read_only
from solver.jit.instructions import unsigned

Notify = Callable[[str], None]

_MAGIC, _FORMAT = b"KNIGHTSHIFTTABLE", 1
_HEADER = struct.Struct("<16sII128s")  # magic, format, CRC-32 of the planes, goal
_BYTES_A_BOARD = 2.5  # at the peak of a build, with lengths of up to 8 binary digits
_SECONDS_BETWEEN_NOTICES = 2


class TableTooLarge(ValueError):
    """The puzzle has too many boards for an exact table on this machine."""


@dataclass(frozen=True, eq=False)
class Table:
    """Bitsets over board numbers: plane 0 marks the solvable, plane k + 1 is digit k of lengths."""

    puzzle: Puzzle
    planes: Planes

    def lengths(self, boards: Boards) -> NDArray[np.int32]:
        """Each board's optimal length; -1 if it is unsolvable."""
        return self._weigh(boards, self.planes) - 1  # an unsolvable board is in no plane

    @property
    def twos(self) -> Bitset:
        """The digit worth 2. It tells a board's closer neighbours from its farther ones."""
        return read_only(self.planes[2], np.int64)

    def have_length(self, boards: Boards, lengths: NDArray[np.int64]) -> NDArray[np.bool_]:
        """For boards that have either these lengths or two more."""
        matches: NDArray[np.bool_] = self._weigh(boards, self.twos[np.newaxis]) == lengths >> 1 & 1
        return matches

    def _weigh(self, boards: Boards, planes: Planes) -> NDArray[np.int32]:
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

    def census(self) -> list[int]:
        """How many boards there are at each length."""
        sizes: list[int] = []
        while size := int(np.bitwise_count(self.layer(len(sizes)).view(np.uint64)).sum()):
            sizes.append(size)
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


def check_table_fits(puzzle: Puzzle) -> None:
    knights = sum(puzzle.counts[:2])
    patterns = puzzle.state_count // (knights + 1)  # an upper bound
    needed, memory = puzzle.state_count * _BYTES_A_BOARD + patterns * 8, machine_memory()
    if needed > memory * 0.8:
        raise TableTooLarge(
            f"the goal {puzzle.name} has {puzzle.state_count:,} boards: its exact table needs "
            f"about {needed / 2**30:,.1f} GiB, and this machine has {memory / 2**30:,.1f} GiB. "
            "The flow heuristic needs no table"
        )


def build_table(puzzle: Puzzle, notify: Notify | None = None) -> Table:
    check_table_fits(puzzle)
    reached, last_notice = 0, time.monotonic()

    def on_layer(length: int, size: int) -> None:
        nonlocal reached, last_notice
        reached += size
        if notify and time.monotonic() - last_notice > _SECONDS_BETWEEN_NOTICES:
            notify(f"Exact table: length {length}, {reached / puzzle.state_count:.0%} of boards")
            last_notice = time.monotonic()

    return Table(puzzle, sweep(puzzle, on_layer))


def table_path(puzzle: Puzzle) -> Path:
    name = hashlib.sha256(puzzle.goal.encode()).hexdigest()[:16]
    return cache_folder() / "tables" / f"{name}.table"


def load_table(puzzle: Puzzle, notify: Notify | None = None) -> Table:
    """The cached table, or else a new one, which is cached if that is possible."""
    check_table_fits(puzzle)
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
        puzzle.goal.encode(),
        zlib.crc32(words.data),
    ):
        raise ValueError("it is damaged")
    return Table(puzzle, words.reshape(-1, -(-puzzle.state_count // 64)))


def _write(table: Table, path: Path) -> None:
    """Processes that build at once each rename a whole, identical file into place."""
    path.parent.mkdir(parents=True, exist_ok=True)
    header = _HEADER.pack(
        _MAGIC, _FORMAT, zlib.crc32(table.planes.data), table.puzzle.goal.encode()
    )
    with atomic_write(path) as file:
        file.write(header)
        file.write(table.planes.data)
