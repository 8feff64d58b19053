"""Boards from files as people save them, or from frames: find them, read them, decode them."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pipeline.inputs.columns import ColumnPath, extra_columns
    from pipeline.inputs.decoding import Decoded, decode_boards, decode_rows
    from pipeline.inputs.inspection import Inputs, Places, inspect_frame, inspect_inputs

__all__ = [
    "ColumnPath",
    "Decoded",
    "Inputs",
    "Places",
    "decode_boards",
    "decode_rows",
    "extra_columns",
    "inspect_frame",
    "inspect_inputs",
]


def __getattr__(name: str) -> Any:
    """Imported on first use, since `judge` reads text through this package and needs no Arrow."""
    for module in ("columns", "decoding", "inspection") if name in __all__ else ():
        if found := getattr(import_module(f"{__name__}.{module}"), name, None):
            return found
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
