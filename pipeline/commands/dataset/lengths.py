"""Sets of lengths, to and from text."""

import re
from itertools import groupby

from pipeline.errors import UsageError

LONGEST = 10_000

_RANGE = re.compile(r"\s*([0-9]{1,9})\s*(?:\.\.\s*([0-9]{1,9})\s*)?")


def parse_lengths(text: str) -> list[int]:
    lengths = set[int]()
    for entry in text.split(","):
        ends = _RANGE.fullmatch(entry)
        if not ends or not int(ends[1]) <= int(ends[2] or ends[1]) <= LONGEST:
            raise UsageError(
                f"--lengths must be A..B with A at most B and B at most {LONGEST:,}, or one "
                f"length, or a list of these such as 5,10,15, not {text[:100]!r}"
            )
        lengths.update(range(int(ends[1]), int(ends[2] or ends[1]) + 1))
    return sorted(lengths)


def _stretches(lengths: list[int]) -> list[tuple[int, int]]:
    runs = [[n for _, n in run] for _, run in groupby(enumerate(lengths), lambda e: e[1] - e[0])]
    return [(run[0], run[-1]) for run in runs]


def spell_lengths(lengths: list[int]) -> str:
    """As manifests hold them, where a lone length is 9..9."""
    return ",".join(
        f"{first}..{last}" if first < last or len(lengths) == 1 else str(first)
        for first, last in _stretches(lengths)
    )


def spans(lengths: list[int]) -> str:
    """As in "1 to 4, 9"."""
    return ", ".join(f"{a} to {b}" if a < b else str(a) for a, b in _stretches(lengths))
