"""Moved to `arrays`."""

from pipeline.inputs.arrays import as_text, board_text, is_bytes, is_list, is_text, stored

__all__ = ["as_text", "board_text", "is_bytes", "is_list", "is_text", "stored"]
