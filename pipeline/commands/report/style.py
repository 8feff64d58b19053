"""The look that all charts share."""

import textwrap
from typing import Any

from matplotlib.axes import Axes

INK, FAINT, RULE = "#1f2933", "#616e7c", "#e4e7eb"

# Okabe and Ito's colours, which stay apart for colour-blind readers.
SERIES = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#d55e00", "#56b4e9", "#52606d")
DASHES = ("-", "--", ":", "-.")

# Names that have one colour wherever they appear.
COLOURS = {
    "searching": SERIES[0],
    "reading": SERIES[1],
    "writing": SERIES[2],
    "idle": "#cbd2d9",
    "cut off": SERIES[4],
    "unsolved": SERIES[1],
    "unsolvable": SERIES[6],
    "too_long": SERIES[5],
    "timeout": SERIES[1],
    "node_limit": SERIES[1],
    "invalid": SERIES[3],
    "error": SERIES[4],
    "not run yet": "#cbd2d9",
    "suboptimal": SERIES[5],
    "incomplete": SERIES[1],
    "illegal": SERIES[4],
    "unparsable": SERIES[6],
    "missing": "#cbd2d9",
}

RC: Any = {
    "svg.fonttype": "none",  # text stays text: small, and it can be searched
    "text.parse_math": False,
    "font.size": 10,
    "font.sans-serif": ["DejaVu Sans", "Helvetica", "Arial"],
    "text.color": INK,
    "axes.labelcolor": INK,
    "axes.edgecolor": FAINT,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "xtick.color": FAINT,
    "ytick.color": FAINT,
    "grid.color": RULE,
    "legend.frameon": False,
    "legend.fontsize": 9.5,
    "legend.handlelength": 1.4,
    "legend.columnspacing": 1.2,
    "legend.handletextpad": 0.5,
}

_LEGEND_CHARACTERS_AN_INCH = 12.5
_LEGEND_ROW_INCHES = 0.21


def legend_above(axes: Axes) -> None:
    """In as many columns as fit, where it can hide no data. The figure grows to hold it."""
    figure: Any = axes.figure
    handles, labels = axes.get_legend_handles_labels()
    room = figure.get_figwidth() * _LEGEND_CHARACTERS_AN_INCH
    labels = [textwrap.fill(label, int(room * 0.8)) for label in labels]
    columns = max(1, len(labels))
    if sum(len(label) + 5 for label in labels) > room:
        columns = max(1, int(room // (max(map(len, labels)) + 5)))
    rows = (len(labels) - 1) // columns + "".join(labels).count("\n")
    figure.set_figheight(figure.get_figheight() + _LEGEND_ROW_INCHES * rows)
    figure.legend(handles, labels, loc="outside upper center", ncols=columns)
