"""A dataset's files and columns."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from pipeline.store.layout import DATA
from pipeline.store.locations import Location
from pipeline.store.schema import added

UNSOLVABLE = -1  # in place of a length

TIERS = ("easy", "medium", "hard", "expert", "unsolvable")

TRAIN = "train"

ESTIMATES = ("flow_estimate", "misplaced")  # the columns that guess at the length

SAMPLINGS = UNIFORM, APPROXIMATE, GIVEN = "uniform", "approximate", "given"

_TIER_STARTS = (11, 21, 31)

_TEXTS = pa.list_(pa.string())

COLUMNS = {
    "board": (pa.string(), "The board"),
    "length": (pa.int32(), "The fewest moves that reach the goal, proven"),
    "moves": (pa.string(), "One optimal solution"),
    "optimal_solutions": (pa.int64(), "How many optimal solutions there are; null past int64"),
    "optimal_first_moves": (_TEXTS, "Every first move of an optimal solution"),
    "misplaced": (pa.int32(), "Pieces on a square that the goal fills otherwise"),
    "flow_estimate": (
        pa.int32(),
        "The fewest moves if knights could share squares; null under other rules",
    ),
    "tier": (pa.string(), "easy to 10 moves, medium to 20, hard to 30, then expert"),
    "canonical": (pa.string(), "The board's mirror image, or the board, that sorts first"),
    "split": (pa.string(), "The split that the row is in"),
    "search_effort": (pa.int64(), "The nodes that the `flow` search expands on `canonical`"),
    "goal": (pa.string(), "The goal, written as a board"),
    "prompt": (pa.string(), "The rules and the task, as text for a language model"),
    "on_training_solution": (
        pa.bool_(),
        "Whether the `moves` of a row in train pass this board or a mirror image; null in train",
    ),
    "states": (_TEXTS, "The `length` + 1 boards along `moves`"),
    "optimal_moves": (pa.list_(_TEXTS), "Every optimal move from each of `states` but the last"),
    "completion": (pa.string(), "A right reply to `prompt`, which goes through `moves`"),
    "sampling": (pa.string(), "How the board was drawn: uniform, approximate or given"),
}

_ADDED = list(COLUMNS)[list(COLUMNS).index("goal") :]


def data_files(dataset: Location) -> list[Location]:
    data = dataset / DATA
    return [data / each.base_name for each in data.children() if each.extension == "parquet"]


def dataset_schema(settings: Mapping[str, Any]) -> pa.Schema:
    """For the settings in a manifest."""
    steps, prompts = settings.get("steps"), settings.get("prompts")
    wanted = {
        "search_effort": settings.get("effort"),
        "prompt": prompts,
        "states": steps,
        "optimal_moves": steps,
        "completion": steps and prompts,
        # Each of these is as old as that setting.
        "on_training_solution": "steps" in settings,
        "sampling": "hardest_of" in settings,
    }
    return pa.schema(
        (added if name in _ADDED else pa.field)(name, kind)
        for name, (kind, _) in COLUMNS.items()
        if wanted.get(name, True)
    )


def rows_at_once(schema: pa.Schema) -> int:
    """For a part or a row group. A row has a few hundred bytes, or with long texts thousands."""
    return 5_000 if {"prompt", "states"} & {*schema.names} else 20_000


def tiers_of(lengths: NDArray[np.integer]) -> pa.Array:
    numbers = np.searchsorted(_TIER_STARTS, lengths, side="right")
    return pa.array(TIERS).take(np.where(lengths < 0, TIERS.index("unsolvable"), numbers))
