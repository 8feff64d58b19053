"""Making inputs, and looking into runs."""

import csv
import json
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

import pipeline

ROOT = Path(__file__).parents[2]
CLASSIC_GOAL = "11111/01111/00*11/00001/00000"


def reference(name):
    with open(ROOT / "tests" / "reference" / f"{name}.csv") as file:
        return list(csv.DictReader(file))


def classic_boards(count):
    return [row["board"] for row in reference("classic_random")[:count]]


def classic_lengths(count):
    return [int(row["true_length"]) for row in reference("classic_random")[:count]]


def write_boards(path, boards, **columns):
    pq.write_table(pa.table({"board": pa.array(boards, pa.string()), **columns}), path)
    return path


def results(run):
    return pq.read_table(Path(run) / "results")


def without_seconds(table):
    return table.drop_columns("seconds").to_pylist()


def part_files(run):
    return sorted((Path(run) / "results").glob("part-*.parquet"))


def manifest(run):
    return json.loads((Path(run) / "manifest.json").read_text())


def tasks(run):
    return pq.read_table(Path(run) / "tasks").to_pylist()


def assert_verified(run, **options):
    verification = pipeline.verify(run, **options)
    assert verification.ok, verification


def snapshot(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}
