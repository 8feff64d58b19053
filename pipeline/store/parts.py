"""Parts: Parquet files that are named for the range of rows they cover."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from pipeline.store.layout import PART_NAME, SUCCESS
from pipeline.store.locations import Location
from pipeline.store.outages import StoreThreads

GOAL_KEY = b"knightshift.goal"  # in the schema metadata of every Parquet file that we write
MANIFEST_KEY = b"knightshift.manifest"  # there too in generated boards: a manifest's main keys
PART_KEY = b"knightshift.part"  # in the footer: the part's range, length and totals

# Up to this size every page of a finished folder is checked again; past it, only changed parts.
ALWAYS_CHECKED_BYTES = 256 * 2**20

DAMAGED = "is damaged"  # how a fault begins if the file cannot be read whole

_NEARLY_UNIQUE = ("row", "board", "moves", "canonical")


@dataclass(frozen=True, order=True)
class Part:
    first: int
    end: int
    location: Location = field(compare=False)
    size: int = field(default=0, compare=False)
    modified: int = field(default=0, compare=False)


class Survey(NamedTuple):
    sound: list[Part]
    unsound: dict[Part, str]  # with what is wrong
    totals: dict[str, float]  # of the sound ones


def list_parts(folder: Location) -> list[Part]:
    return sorted(
        Part(int(name[1]), int(name[2]), folder / file.base_name, file.size, file.mtime_ns)
        for file in folder.children()
        if (name := PART_NAME.fullmatch(file.base_name)) and file.is_file
    )


def gaps(parts: Iterable[Part], rows: int) -> list[tuple[int, int]]:
    """The ranges that sorted parts leave out."""
    found, covered = [], 0
    for part in parts:
        if part.first > covered:
            found.append((covered, part.first))
        covered = max(covered, part.end)
    return [*found, (covered, rows)] if covered < rows else found


def tile(parts: Sequence[Part], rows: int) -> bool:
    """Whether sorted parts hold each row exactly once."""
    return bool(parts) and [0, *(p.end for p in parts)] == [*(p.first for p in parts), rows]


def encode_part(
    table: pa.Table,
    first: int,
    end: int,
    totals: dict[str, float],
    in_footer: Mapping[str, object] = {},
) -> pa.Buffer:
    """The whole file, so that it can be put in one piece."""
    names = table.schema.names
    counting = [f.name for f in table.schema if f.name == "row" and pa.types.is_integer(f.type)]
    sink = pa.BufferOutputStream()
    with pq.ParquetWriter(
        sink,
        table.schema,
        compression="zstd",  # a third smaller than Snappy, and hardly slower
        compression_level=1,
        use_dictionary=[name for name in names if name not in _NEARLY_UNIQUE],
        column_encoding=dict.fromkeys(counting, "DELTA_BINARY_PACKED"),
        write_statistics=[name for name in ("row", "length") if name in names],
        write_page_checksum=True,
    ) as writer:
        writer.write_table(table)
        footer = {"first": first, "end": end, "length": len(table), "totals": totals, **in_footer}
        writer.add_key_value_metadata({PART_KEY: json.dumps(footer)})
    return sink.getvalue()


def read_whole(location: Location) -> pa.Table:
    """With checksums verified. Unlike `ParquetFile.read`, this leaves a part's footer behind."""
    return pq.read_table(pa.BufferReader(location.read_bytes()), page_checksum_verification=True)


def read_parts(folder: Location) -> Iterator[pa.Table]:
    return (read_whole(part.location) for part in list_parts(folder))


def have_columns(folder: Location, schema: pa.Schema) -> bool:
    """Whether parts of this schema would match those in the folder, judged by its first."""
    wanted = pq.read_schema(pa.BufferReader(encode_part(schema.empty_table(), 0, 0, {})))
    for part in list_parts(folder):
        if not isinstance(check_part(part, every_page=False), str):
            with part.location.open() as file:
                return bool(pq.read_schema(file).equals(wanted))
    return True


def survey(folder: Location, rows: int) -> Survey:
    """Tell the parts that can be kept from those that are damaged or overlap."""
    parts = list_parts(folder)
    trusted_until = _trusted_until(folder, parts)
    with StoreThreads(16 if folder.on_s3 else min(4, pa.cpu_count())) as threads:
        checks = list(threads.map(lambda p: check_part(p, p.modified > trusted_until), parts))
    sound: list[Part] = []
    unsound, totals = {}, Counter[str]()
    for part, checked in zip(parts, checks, strict=True):
        if isinstance(checked, str):
            unsound[part] = checked
        elif part.end > rows:
            unsound[part] = "lies past the last row"
        elif sound and part.first < sound[-1].end:
            unsound[part] = f"overlaps {sound[-1].location.name}"
        else:
            sound.append(part)
            totals.update(checked)
    return Survey(sound, unsound, dict(totals))


def _trusted_until(folder: Location, parts: Sequence[Part]) -> float:
    """Of a part written before this time, only the footer is checked."""
    if sum(part.size for part in parts) <= ALWAYS_CHECKED_BYTES:
        return float("-inf")
    if finished := (folder / SUCCESS).info().mtime_ns:
        return int(finished)
    # S3 checks what it stores, and fetching a night's results again would take long.
    return float("inf" if folder.on_s3 else "-inf")


def check_part(part: Part, every_page: bool) -> dict[str, float] | str:
    """The part's totals, or what is wrong with it."""
    with part.location.open() as file:  # a file that cannot be opened is not known to be damaged
        try:
            parquet = pq.ParquetFile(file, page_checksum_verification=True)
            footer = json.loads((parquet.metadata.metadata or {})[PART_KEY])
            if (footer["first"], footer["end"]) != (part.first, part.end):
                return "holds other rows than its name says"
            length = parquet.metadata.num_rows
            if every_page:
                length = sum(map(len, parquet.iter_batches(use_threads=False)))
            return dict(footer["totals"]) if length == footer["length"] else "has lost rows"
        except (KeyError, TypeError):
            return "was written by another program"
        except (pa.ArrowException, OSError, ValueError) as error:
            if "AWS Error" in str(error):
                raise
            cause = str(error).strip().partition("\n")[0]
            return f"{DAMAGED} ({cause})"
