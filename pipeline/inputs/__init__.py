"""Boards from files as people save them: find the files, read them, decode the boards."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pipeline.inputs.decoding import Decoded, decode_boards
    from pipeline.inputs.inspection import Inputs, inspect_inputs
    from pipeline.store.parts import GOAL_KEY

__all__ = ["GOAL_KEY", "Decoded", "Inputs", "decode_boards", "inspect_inputs"]


def __getattr__(name: str) -> Any:
    """Imported on first use, since `judge` reads text through this package and needs no Arrow."""
    for module in ("inputs.decoding", "inputs.inspection", "store.parts") * (name in __all__):
        if found := getattr(import_module(f"pipeline.{module}"), name, None):
            return found
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
