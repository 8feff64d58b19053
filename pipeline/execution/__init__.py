"""Runs a job over ranges of rows: in this process, on a private Ray or on a cluster."""
