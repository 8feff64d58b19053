"""The exact table for a command, to which one that will not fit is a usage error."""

from collections.abc import Mapping

from pipeline.errors import UsageError
from pipeline.terminal import notify
from solver.board.puzzle import Puzzle
from solver.exact import Table, TableTooLarge, check_table_fits, load_table


def require_table_fits(puzzle: Puzzle) -> None:
    try:
        check_table_fits(puzzle)
    except TableTooLarge as error:
        raise UsageError(str(error)) from None


def exact_table(puzzle: Puzzle) -> Table:
    require_table_fits(puzzle)
    return load_table(puzzle, notify)


def kept_exact_table(puzzle: Puzzle) -> Table:
    """For a function that is called again and again."""
    from solver.search.kept import kept_table  # which imports the search, as `verify` must not

    require_table_fits(puzzle)
    return kept_table(puzzle, notify)


def table_among(tables: Mapping[Puzzle, Table], puzzle: Puzzle) -> Table | None:
    """A goal with rules has no other search, so its table is loaded if it was not given."""
    return tables.get(puzzle) or (exact_table(puzzle) if puzzle.has_rules else None)
