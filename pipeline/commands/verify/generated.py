"""Checks of a folder that `generate` wrote, which is parts and nothing else."""

from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from pipeline.checking.replay import Outcome, explain
from pipeline.commands.verify.rows import BatchCheck, differs
from pipeline.inputs.arrays import row_strings
from pipeline.settings.search import puzzle_of
from pipeline.store import layout
from pipeline.store.locations import Location
from pipeline.store.manifest import Manifest, parse_manifest
from pipeline.store.parts import MANIFEST_KEY, list_parts
from solver.analysis.sampling import all_boards, board_count, random_boards
from solver.board.notation import format_boards

BOARDS = pa.schema({"board": pa.string()})


def generated_manifest(folder: Location) -> Manifest | None:
    """From the first part that opens. None if the folder is of another kind."""
    if not folder.is_folder() or (folder / layout.MANIFEST).exists():
        return None
    for part in list_parts(folder):
        with part.location.open() as file, suppress(pa.ArrowException, OSError):
            stored = (pq.read_schema(file).metadata or {}).get(MANIFEST_KEY, b"")
            if manifest := parse_manifest(stored, part.location):
                count = manifest.settings.get("count")
                manifest.rows = (
                    count if type(count) is int else board_count(puzzle_of(manifest.goal))
                )
                manifest.complete = True  # _SUCCESS tells
            return manifest
    return None


class GeneratedCheck(BatchCheck):
    def run(self) -> None:
        goal, seed, first = self.goals.default, self.settings.get("seed"), self.found.next_row
        is_board = self._play(pa.nulls(len(self.batch), pa.string()))[0] != Outcome.NOT_A_BOARD
        self.found.fail_rows(~is_board, explain(Outcome.NOT_A_BOARD))
        end = first + len(self.batch)
        if type(seed) is int:
            boards = random_boards(goal, seed, first, end)
        else:  # rows past the last board are reported with their part
            boards = all_boards(goal, first, max(first, min(end, board_count(goal))))
        stated = self.batch["board"][: len(boards)]
        is_other = differs(stated, row_strings(format_boards(goal, boards)))
        self.found.fail_rows(
            np.flatnonzero(is_other & is_board[: len(boards)]),
            "the board is not the one that generate gives this row",
        )
