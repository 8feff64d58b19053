"""The figures of a benchmark: its cases, their agreement, and how they compare."""
