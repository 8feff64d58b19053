"""`solve` and `retry`, which differ only in where their rows come from."""

from pipeline.commands.solve.running import retry, solve, solve_on, solve_table

__all__ = ["retry", "solve", "solve_on", "solve_table"]
