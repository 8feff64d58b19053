"""What a check has found: everything is counted, and only the first few faults are kept."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

FAULTS_KEPT = 10


class Fault(NamedTuple):
    row: int | None  # None if it concerns a file or the whole folder
    message: str

    def __str__(self) -> str:
        return self.message if self.row is None else f"row {self.row}: {self.message}"


@dataclass
class Findings:
    faults: list[Fault] = field(default_factory=list)
    fault_count: int = 0
    rows: int = 0
    replayed: int = 0
    statuses: Counter[str] = field(default_factory=Counter)
    lengths: Counter[str] = field(default_factory=Counter)

    def fail(self, message: str) -> None:
        self._keep([Fault(None, message)], 1)

    def fail_rows(
        self, first: int, bad: NDArray[np.bool_], describe: str | Callable[[int], str]
    ) -> None:
        """`describe` is given the place in `bad`, whose row number is that plus `first`."""
        places = np.flatnonzero(bad)
        faults = [
            Fault(first + at, describe if isinstance(describe, str) else describe(at))
            for at in places[:FAULTS_KEPT].tolist()
        ]
        self._keep(faults, len(places))

    def add(self, other: "Findings") -> None:
        self._keep(other.faults, other.fault_count)
        self.rows += other.rows
        self.replayed += other.replayed
        self.statuses += other.statuses
        self.lengths += other.lengths

    def _keep(self, faults: list[Fault], count: int) -> None:
        in_order = sorted(self.faults + faults, key=lambda at: -1 if at.row is None else at.row)
        self.faults = in_order[:FAULTS_KEPT]
        self.fault_count += count
