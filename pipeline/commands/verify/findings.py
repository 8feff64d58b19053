"""What a check has found: everything is counted, and only the first few faults are kept."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Mask = NDArray[np.bool_]

FAULTS_KEPT = 10


class Fault(NamedTuple):
    row: int | None  # None if it concerns a file or the whole folder
    message: str

    def __str__(self) -> str:
        return self.message if self.row is None else f"row {self.row}: {self.message}"


@dataclass
class Findings:
    first: int = 0  # the row at which the check began
    faults: list[Fault] = field(default_factory=list)
    fault_count: int = 0
    rows: int = 0  # checked so far
    replayed: int = 0
    statuses: Counter[str] = field(default_factory=Counter)
    lengths: Counter[str] = field(default_factory=Counter)
    gaps: Counter[str] = field(default_factory=Counter)

    def fail(self, message: str) -> None:
        self._keep([Fault(None, message)], 1)

    @property
    def next_row(self) -> int:
        return self.first + self.rows

    def fail_rows(self, bad: Mask, describe: str | Callable[[int], str]) -> None:
        """`bad` starts at `next_row`, and `describe` is given a place in it."""
        places = np.flatnonzero(bad)
        faults = [
            Fault(self.next_row + at, describe if isinstance(describe, str) else describe(at))
            for at in places[:FAULTS_KEPT].tolist()
        ]
        self._keep(faults, len(places))

    def add_faults(self, other: "Findings") -> None:
        self._keep(other.faults, other.fault_count)

    def add(self, other: "Findings") -> None:
        self.add_faults(other)
        self.rows += other.rows
        self.replayed += other.replayed
        self.statuses += other.statuses
        self.lengths += other.lengths
        self.gaps += other.gaps

    def _keep(self, faults: list[Fault], count: int) -> None:
        in_order = sorted(self.faults + faults, key=lambda at: -1 if at.row is None else at.row)
        self.faults = in_order[:FAULTS_KEPT]
        self.fault_count += count
