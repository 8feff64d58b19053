"""Checks of a solution that owe nothing to the search: a replay, and a certificate."""
