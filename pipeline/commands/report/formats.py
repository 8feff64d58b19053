"""Numbers as a reader wants them."""

import math
from collections.abc import Callable
from typing import Any

UNKNOWN = "–"

_MOST_NAMED = 3
_TIME_UNITS = ((3600, "h"), (60, "min"), (1, "s"), (1e-3, "ms"), (1e-6, "µs"), (1e-9, "ns"))
_COUNT_UNITS = ((1e12, "T"), (1e9, "G"), (1e6, "M"), (1e3, "k"))


def or_unknown(show: Callable[[Any], str], value: object) -> str:
    return UNKNOWN if value is None else show(value)


def _three_digits(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def number(value: float) -> str:
    """Whole where it is large, else to three digits."""
    return f"{value:,}" if isinstance(value, int) else _three_digits(value)


def short(value: float) -> str:
    """As in 12.3k, for narrow columns and axes."""
    if value >= 1e15:
        return f"{value:.2g}".replace("e+", "e")
    size, unit = next((each for each in _COUNT_UNITS if value >= each[0] * 0.9995), (1, ""))
    return f"{value / size:.3g}{unit}"


def duration(seconds: float) -> str:
    for size, unit in _TIME_UNITS:
        # Two of the large units, since 100 s reads better than 1.67 min.
        if seconds >= size * (2 if size > 1 else 0.9995):
            return f"{_three_digits(seconds / size)} {unit}"
    return "0 s"


def percent(share: float) -> str:
    """Never 0% for some, nor 100% for nearly all."""
    if share == 0 or math.isclose(share, 1):
        return f"{share:.0%}"
    return "<0.1%" if share < 0.0005 else ">99.9%" if 0.9995 <= share < 1 else f"{share:.1%}"


def decimals(value: float) -> str:
    return f"{value:,.2f}"


def times(factor: float) -> str:
    return f"{factor:.2f}×" if factor < 10 else f"{_three_digits(factor)}×"


def span(least: object, most: object) -> str:
    if least is None:
        return UNKNOWN
    return str(least) if least == most else f"{least} to {most}"


def listed(names: list[str]) -> str:
    more = f" and {len(names) - _MOST_NAMED:,} more" if len(names) > _MOST_NAMED else ""
    return ", ".join(names[:_MOST_NAMED]) + more
