"""From labelled parts to data/: files by split, and the figures that the card quotes."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from pipeline.commands.dataset.settings import in_usual_order
from pipeline.inputs.arrays import one_array, row_strings, string_buffers
from pipeline.store.locations import Location
from pipeline.store.parts import read_parts
from pipeline.store.reader import Damaged, read_rows
from solver.board.notation import Bytes
from solver.board.puzzle import Puzzle, members
from solver.board.symmetry import symmetries

_ROWS_A_FILE, _PROMPTS_A_FILE = 500_000, 50_000


def publish(labelled: Mapping[Puzzle, Location], data: Location) -> dict[str, Any]:
    """Returns the manifest's totals."""
    by_goal = {puzzle.goal: _totals(puzzle, place) for puzzle, place in labelled.items()}
    totals: dict[str, Any] = _summed(list(by_goal.values()))
    totals["splits"] = {name: totals["splits"][name] for name in in_usual_order(totals["splits"])}
    for name in "lengths", "lengths_by_split":
        totals[name] = {length: totals[name][length] for length in sorted(totals[name], key=int)}
    if len(by_goal) > 1:
        totals["by_goal"] = by_goal
    data.remove_tree()
    for split in totals["splits"]:
        for number, table in enumerate(_cut_into_files(_rows_in(split, *labelled.values()))):
            if len(by_goal) > 1:  # the metadata names one goal
                table = table.replace_schema_metadata(None)
            sink = pa.BufferOutputStream()
            pq.write_table(table, sink, compression="zstd", write_page_checksum=True)
            (data / f"{split}-{number:05}.parquet").write_bytes(sink.getvalue())
    return totals


def _rows_in(split: str, *places: Location) -> Iterator[pa.Table]:
    for place in places:
        yield from (table.filter(pc.field("split") == split) for table in read_parts(place))


def _totals(puzzle: Puzzle, labelled: Location) -> dict[str, Any]:
    by_length, nulls, held_out = defaultdict[str, Counter[str]](Counter), Counter[str](), []
    for table in read_parts(labelled):
        groups = table.group_by(["length", "split"]).aggregate([([], "count_all")])
        for group in groups.sort_by([("length", "ascending"), ("split", "ascending")]).to_pylist():
            by_length[str(group["length"])][group["split"]] += group["count_all"]
        nulls.update({name: table[name].null_count for name in table.column_names})
        held_out.append(table.select(["board", "split"]).filter(pc.field("split") != "train"))
    splits, training = sum(by_length.values(), Counter[str]()), _rows_in("train", labelled)
    return {
        "lengths": {length: counts.total() for length, counts in by_length.items()},
        "splits": {name: splits[name] for name in in_usual_order(splits)},
        "lengths_by_split": {n: dict(sorted(counts.items())) for n, counts in by_length.items()},
        "null_labels": dict(+nulls),
        "on_training_solutions": overlaps(puzzle, training, pa.concat_tables(held_out)),
    }


def _summed(counts: list[Any]) -> Any:
    """Numbers, or nested dicts of them."""
    if not isinstance(counts[0], dict):
        return sum(counts)
    keys = dict.fromkeys(key for each in counts for key in each)
    return {key: _summed([each[key] for each in counts if key in each]) for key in keys}


def _cut_into_files(tables: Iterable[pa.Table]) -> Iterator[pa.Table]:
    """At fixed numbers of rows, so that the files do not depend on the workers."""
    held = None
    for table in tables:
        held = table if held is None else pa.concat_tables([held, table])
        rows = _PROMPTS_A_FILE if "prompt" in table.column_names else _ROWS_A_FILE
        while len(held) >= rows:
            yield held[:rows].combine_chunks()
            held = held[rows:]
    if held:
        yield held.combine_chunks()


def is_whole(data: Location, rows: int | None) -> bool:
    files = [data / each.base_name for each in data.children() if each.extension == "parquet"]
    try:
        return sum(len(batch) for file in files for batch in read_rows(file, pa.schema([]))) == rows
    except Damaged:
        return False


def overlaps(
    puzzle: Puzzle, training: Iterable[pa.Table], held_out: pa.Table
) -> dict[str, dict[str, int]]:
    """By split: the boards that lie on a solution, and those that do or have a mirror that does."""
    images = [each.image(_texts(puzzle, held_out)) for each in symmetries(puzzle)]
    watched = row_strings(np.vstack(images))
    is_met = np.zeros((len(images), len(held_out)), np.bool_)
    for table in training if len(held_out) else ():
        passed = row_strings(_boards_passed(puzzle, table))
        is_met |= np.asarray(pc.is_in(watched, passed)).reshape(is_met.shape)
    splits = held_out["split"].to_numpy()
    return {
        name: {
            "boards": int(is_met[0, splits == name].sum()),
            "with_mirrors": int(is_met[:, splits == name].any(axis=0).sum()),
        }
        for name in np.unique(splits)
    }


def _texts(puzzle: Puzzle, table: pa.Table) -> Bytes:
    return string_buffers(one_array(table["board"]))[1].reshape(-1, len(puzzle.goal))


def _boards_passed(puzzle: Puzzle, table: pa.Table) -> Bytes:
    """The board after each move of each solution."""
    # Where each square stands in a board's text, whose rows end with a separator.
    places = {puzzle.square_name(c): c + c // puzzle.columns for c in members(puzzle.squares)}
    ends = {a + b: (places[a], places[b]) for a in places for b in places}
    moves = pc.split_pattern(one_array(table["moves"]), " ")
    boards, lengths = _texts(puzzle, table).copy(), table["length"].to_numpy()
    played = pc.index_in(moves.flatten(), pa.array(list(ends))).fill_null(0)
    swaps, passed = np.array(list(ends.values()))[played], [boards[:0]]
    for step in range(lengths.max(initial=0)):
        rows = np.flatnonzero(lengths > step)
        source, target = swaps[moves.offsets.to_numpy()[rows] + step].T
        boards[rows, source], boards[rows, target] = boards[rows, target], boards[rows, source]
        passed.append(boards[rows])
    return np.vstack(passed)
