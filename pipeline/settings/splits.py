"""Which split a board is in. The rules are part of the dataset format, and never change."""

import hashlib
import re
from bisect import bisect_right
from collections.abc import Iterable
from dataclasses import dataclass
from fractions import Fraction
from itertools import accumulate
from math import ceil

from pipeline.errors import UsageError
from pipeline.settings.lengths import Lengths, spans

NAME = "[a-z0-9_]{1,40}"

_ENTRY = re.compile(rf"\s*({NAME})\s*=\s*([0-9./ ]{{1,40}})\s*")
_USUAL_ORDER = ("train", "validation", "test")


def in_usual_order(names: Iterable[str]) -> list[str]:
    return sorted(names, key=lambda name: ((*_USUAL_ORDER, name).index(name), name))


@dataclass(frozen=True)
class Splits:
    """By share, or by length. Splits by length have equal shares of the unsolvable boards."""

    shares: dict[str, Fraction]  # in the usual order
    lengths: dict[str, Lengths]  # empty if they are by share
    seed: int

    @staticmethod
    def parse(text: str, seed: int) -> "Splits":
        entries = [_parse_entry(entry) for entry in text.split(",")]
        lengths = _parse_lengths(entries) if ".." in text else {}
        shares = {name: Fraction(1, len(lengths)) for name in lengths} or _parse_shares(entries)
        return Splits({name: shares[name] for name in in_usual_order(shares)}, lengths, seed)

    def __str__(self) -> str:
        if self.lengths:
            return ",".join(f"{n}={each}" for n in self.shares for each in self.lengths[n].ranges())
        return ",".join(f"{name}={_spelt(share)}" for name, share in self.shares.items())

    def shares_at(self, length: int) -> dict[str, Fraction]:
        """Of the splits that boards of this length can be in."""
        by_length = {name: Fraction(1) for name, own in self.lengths.items() if length in own}
        return by_length or {name: share for name, share in self.shares.items() if share}

    def assign(self, canonical_boards: Iterable[str], lengths: Iterable[int]) -> list[str]:
        names = sorted(self.shares)  # so that the order in which they were given has no effect
        ends = [ceil(share * 2**64) for share in accumulate(self.shares[name] for name in names)]
        by_length = {n: name for name, own in self.lengths.items() for n in own.members}

        def by_hash(board: str) -> str:
            digest = hashlib.sha256(f"{self.seed}:{board}".encode()).digest()
            return names[bisect_right(ends, int.from_bytes(digest[:8], "big"))]

        boards = zip(canonical_boards, lengths, strict=True)
        return [by_length.get(length) or by_hash(board) for board, length in boards]


def _parse_entry(entry: str) -> tuple[str, str]:
    if (parts := _ENTRY.fullmatch(entry)) and parts[1] != "all":
        return parts[1], parts[2].strip()
    raise _bad_entry(entry)


def _bad_entry(entry: str) -> UsageError:
    return UsageError(
        f"--split has {entry[:100]!r} where NAME=SHARE or NAME=A..B should be, as in test=0.1, "
        "test=1/3 or test=19..39; a name is up to 40 of a to z, 0 to 9 and _, and not 'all'"
    )


def _parse_shares(entries: list[tuple[str, str]]) -> dict[str, Fraction]:
    shares: dict[str, Fraction] = {}
    for name, share in entries:
        if name in shares:
            raise UsageError(f"--split names {name} twice")
        try:
            shares[name] = Fraction(share)
        except (ValueError, ZeroDivisionError):
            raise _bad_entry(f"{name}={share}") from None
    if (total := sum(shares.values())) != 1:
        hint = "; for a split of one length, write test=20..20" if total > 2 else ""
        raise UsageError(f"the shares of --split add up to {float(total):.10g}, not to 1{hint}")
    return shares


def _parse_lengths(entries: list[tuple[str, str]]) -> dict[str, Lengths]:
    """A split may be named again, for another range."""
    lengths: dict[str, Lengths] = {}
    for name, text in entries:
        if ".." not in text and not text.isdigit():
            raise UsageError(f"--split is by length or by share, but {name}={text} mixes them")
        own = Lengths.parse(text, f"{name} in --split")
        if twice := own.members & Lengths.union(lengths.values()).members:
            raise UsageError(f"--split has length {spans(twice)} twice")
        lengths[name] = Lengths.union([own, lengths.get(name, own)])
    return lengths


def _spelt(share: Fraction) -> str:
    decimal = f"{float(share):.6f}".rstrip("0").removesuffix(".")
    return decimal if Fraction(decimal) == share else str(share)
