"""Checks of solutions, runs and datasets that do not rely on the search."""
