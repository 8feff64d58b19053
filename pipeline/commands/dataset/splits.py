"""Which split a board is in. The rule is part of the dataset format, and never changes."""

import hashlib
import re
from bisect import bisect_right
from collections.abc import Iterable
from dataclasses import dataclass
from fractions import Fraction
from itertools import accumulate
from math import ceil

from pipeline.errors import UsageError

_ENTRY = re.compile(r"\s*([a-z][a-z0-9_]{0,39})\s*=\s*([0-9./]{1,40})\s*")
_USUAL_ORDER = ("train", "validation", "test")


def in_usual_order(names: Iterable[str]) -> list[str]:
    return sorted(names, key=lambda name: ((*_USUAL_ORDER, name).index(name), name))


@dataclass(frozen=True)
class Splits:
    shares: dict[str, Fraction]
    seed: int

    @staticmethod
    def parse(text: str, seed: int) -> "Splits":
        shares: dict[str, Fraction] = {}
        for entry in text.split(","):
            name, share = _parse_entry(entry)
            if name in shares:
                raise UsageError(f"--split names {name} twice")
            shares[name] = share
        if (total := sum(shares.values())) != 1:
            raise UsageError(f"the shares of --split add up to {float(total):.10g}, not to 1")
        return Splits({name: shares[name] for name in in_usual_order(shares)}, seed)

    def __str__(self) -> str:
        return ",".join(f"{name}={_spelt(share)}" for name, share in self.shares.items())

    def assign(self, canonical_boards: Iterable[str]) -> list[str]:
        names = sorted(self.shares)  # so that the order in which they were given has no effect
        ends = [ceil(share * 2**64) for share in accumulate(self.shares[name] for name in names)]
        digests = (hashlib.sha256(f"{self.seed}:{b}".encode()).digest() for b in canonical_boards)
        return [names[bisect_right(ends, int.from_bytes(digest[:8], "big"))] for digest in digests]


def _parse_entry(entry: str) -> tuple[str, Fraction]:
    try:
        if (parts := _ENTRY.fullmatch(entry)) and parts[1] != "all":
            return parts[1], Fraction(parts[2])
    except (ValueError, ZeroDivisionError):
        pass
    raise UsageError(
        f"--split has {entry[:100]!r} where NAME=SHARE should be, as in test=0.1 or test=1/3; "
        "a name is lower-case letters, digits and _, and not 'all'"
    )


def _spelt(share: Fraction) -> str:
    decimal = f"{float(share):.6f}".rstrip("0").removesuffix(".")
    return decimal if Fraction(decimal) == share else str(share)
