"""What `verify` returns and prints."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Any

from pipeline.checking.certifying import describe_uncertified
from pipeline.errors import Fault
from pipeline.terminal import counted, plain


@dataclass(frozen=True)
class Verification:
    """What `verify` found. It is true if all is well."""

    folder: str
    kind: str  # run, dataset or boards
    rows: int
    replayed: int  # solutions
    statuses: dict[str, int]  # of a run
    checked_optimal: bool
    compared_with_inputs: bool
    fault_count: int
    faults: tuple[Fault, ...]  # the first few
    certified: int = 0  # solutions whose certificate, stored or new, was checked
    uncertified: tuple[Fault, ...] = ()  # every row with a claim that was not checked, and why
    by_table: int = 0  # rows that were compared with an exact table

    @property
    def ok(self) -> bool:
        return not self.fault_count and not self.uncertified

    def __bool__(self) -> bool:
        return self.ok

    def as_dict(self) -> dict[str, Any]:
        lists = {"faults": self.faults, "uncertified": self.uncertified}
        named = {key: [each._asdict() for each in rows] for key, rows in lists.items()}
        return {"ok": self.ok, **asdict(self), **named}

    def __str__(self) -> str:
        lines = self._failed() if self.fault_count else self._passed()
        return "\n".join(map(plain, [*lines, *describe_uncertified(self.uncertified)]))

    def _passed(self) -> Iterator[str]:
        verdict = "OK" if self.ok else "INCOMPLETE"
        yield f"{verdict}: {self.folder} has {counted(self.rows, 'row')}, each once."
        if self.kind == "boards":
            yield "Every row is the board that generate gives it."
            return
        yield f"{counted(self.replayed, 'solution')} replayed to the goal."
        if self.certified:
            yield f"{counted(self.certified, 'length')} proven shortest by a checked certificate."
        if self.by_table:
            some = "" if self.by_table == self.rows else "Where a goal has one, "
            yield f"{some}every length and bound agrees with the exact table.".capitalize()
        proven = self.by_table + self.certified + self.statuses.get("invalid", 0)
        if self.checked_optimal and proven < self.rows:
            yield "Every lower bound, and every board that is called unsolvable, was proven again."
        if self.kind == "dataset":
            if self.checked_optimal:
                yield "The optimal moves and the numbers of solutions were worked out again."
            yield "No board is there twice, and no board has a mirror image in another split."
            return
        if others := {name: rows for name, rows in self.statuses.items() if name != "solved"}:
            yield f"Not solved: {', '.join(f'{rows:,} {name}' for name, rows in others.items())}."
        if self.compared_with_inputs:
            yield "The boards are those of the inputs, in order."
        else:
            yield (
                "The boards were not compared with the inputs, which are elsewhere or have changed."
            )

    def _failed(self) -> Iterator[str]:
        yield f"FAILED: {self.folder}"
        yield from (f"  {fault}" for fault in self.faults)
        if more := self.fault_count - len(self.faults):
            yield f"  and {more:,} more"
