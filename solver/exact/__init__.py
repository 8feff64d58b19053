"""The exact table: numbering every board, building the table, and walking down it."""

from solver.exact.breadth_first import size_of
from solver.exact.table import Table, TableTooLarge, check_table_fits, is_quick_to_build, load_table

__all__ = [
    "Table",
    "TableTooLarge",
    "check_table_fits",
    "is_quick_to_build",
    "load_table",
    "size_of",
]
