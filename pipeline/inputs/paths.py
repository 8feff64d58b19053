"""Moved to `columns`."""

from pipeline.inputs.columns import ColumnPath as Column
from pipeline.inputs.columns import find_path

__all__ = ["Column", "find_path"]
