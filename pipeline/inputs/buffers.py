"""Moved to `arrays`."""

from pipeline.inputs.arrays import one_array, row_strings, string_buffers, strings

__all__ = ["one_array", "row_strings", "string_buffers", "strings"]
