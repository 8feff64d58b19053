"""Delta tables, by deltalake."""

import json
import re
from collections.abc import Iterator
from urllib.parse import quote, unquote

import numpy as np
import pyarrow as pa
from deltalake import DeltaTable

from pipeline.inputs.lakes.snapshot import Snapshot, TableColumns, TableFile, named_file
from pipeline.store.locations import Location
from pipeline.store.outages import current_timeout
from pipeline.store.parquet import open_parquet

_ID, _STORED_NAME = b"delta.columnMapping.id", b"delta.columnMapping.physicalName"
_CHECKPOINT = re.compile(r"[0-9]{20}\.checkpoint(\.[^.]{36})?\.(json|parquet)")


def read_delta(root: Location) -> Snapshot:
    if unquote(root.path) != root.path:  # it would look in the decoded path, at another table
        raise ValueError("deltalake misreads a % in the path; rename the folder")
    for sidecar in _sidecars(root / "_delta_log"):
        named_file(root, sidecar.strip())  # deltalake would fetch one from any web address
    address = f"{'s3' if root.on_s3 else 'file'}://{quote(root.path)}"
    table = DeltaTable(address, storage_options=_s3_options(root) if root.on_s3 else None)
    columns, actions = _columns(table), pa.table(table.get_add_actions())
    files = [named_file(root, unquote(path)) for path in actions["path"].to_pylist()]
    has_partitions = bool(files) and "partition" in actions.column_names
    partitions = actions["partition"].to_pylist() if has_partitions else [{}] * len(files)
    has_vectors = "deletionVectors" in (table.protocol().reader_features or ())
    deleted = _deleted_rows(root, table) if has_vectors else {}
    live = {
        file: TableFile(columns, partition, deleted.pop(file, b""))
        for file, partition in zip(files, partitions, strict=True)
    }
    if deleted:
        raise ValueError(f"it has a deletion vector for the unknown file {next(iter(deleted))}")
    return Snapshot(root, live)


def _s3_options(root: Location) -> dict[str, str]:
    """Whatever is left unsaid, deltalake takes from the environment or a metadata service."""
    access = root.s3_access()
    endpoint = access.endpoint or f"https://s3.{access.region}.amazonaws.com"
    options = {
        "AWS_ENDPOINT_URL": endpoint,
        "AWS_ENDPOINT_URL_S3": endpoint,
        "AWS_ALLOW_HTTP": "true",
        "AWS_REGION": access.region,
        "AWS_ACCESS_KEY_ID": access.access_key,
        "AWS_SECRET_ACCESS_KEY": access.secret_key,
        "AWS_SESSION_TOKEN": access.session_token,
        "AWS_SKIP_SIGNATURE": "false" if access.access_key else "true",
        "retry_timeout": f"{int(min(current_timeout(), 86_400))}s",
    }
    return {name: value for name, value in options.items() if value}


def _columns(table: DeltaTable) -> TableColumns:
    """The partition columns come last, as they do in any partitioned folder."""
    schema, metadata = pa.schema(table.schema().to_arrow()), table.metadata()
    last = metadata.partition_columns
    ordered = [*(name for name in schema.names if name not in last), *last]
    mode = metadata.configuration.get("delta.columnMapping.mode", "none").lower()
    mapped = [field.metadata for field in _fields(pa.struct(schema)) if field.metadata]
    names = {each[_ID]: [each[_STORED_NAME].decode()] for each in mapped if _ID in each}
    return TableColumns(
        pa.schema(map(schema.field, ordered)), _ID, {} if mode == "none" else names, mode == "id"
    )


def _fields(kind: pa.DataType) -> Iterator[pa.Field]:
    for field in map(kind.field, range(kind.num_fields)):
        yield field
        yield from _fields(field.type)


def _deleted_rows(root: Location, table: DeltaTable) -> dict[Location, bytes]:
    deleted = {}
    for batch in pa.RecordBatchReader.from_stream(table.deletion_vectors()):
        for address, kept in zip(batch["filepath"], batch["selection_vector"], strict=True):
            # It has followed any links in the table's path.
            path = unquote(address.as_py()).removeprefix(unquote(table.table_uri))
            deleted[named_file(root, path)] = np.packbits(~np.asarray(kept.values)).tobytes()
    return deleted


def _sidecars(log: Location) -> list[str]:
    """The files that the latest checkpoint refers to."""
    names = [file.base_name for file in log.children() if _CHECKPOINT.fullmatch(file.base_name)]
    sidecars = []
    for file in (log / name for name in names if name[:20] == names[-1][:20]):
        if file.name.endswith(".json"):
            lines = filter(bytes.strip, file.read_bytes().splitlines())
            sidecars += [json.loads(line).get("sidecar") for line in lines]
            continue
        with open_parquet(file) as parquet:
            if "sidecar" in parquet.schema_arrow.names:
                sidecars += parquet.read(["sidecar"])[0].drop_null().to_pylist()
    return [sidecar["path"] for sidecar in sidecars if sidecar]
