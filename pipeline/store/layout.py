"""The names inside an output folder. docs/runs.md describes them; no other module spells them."""

import re

MANIFEST = "manifest.json"
LOCK = ".lock"
CLAIM = ".lock-"  # on S3; the holder's token follows
RESULTS = "results"  # the parts of a run or of grades
DATA = "data"  # the splits of a dataset
CARD = "README.md"  # a dataset's
CELLS = "cells"  # a benchmark's runs
SUMMARY = "summary.parquet"  # a benchmark's
TASKS = "tasks"
STAGING = "staging"
FLAT_STAGING = "_staging"  # beside parts, where readers pass over names with a leading underscore
SUCCESS = "_SUCCESS"

ROWS_FOLDER = {"run": RESULTS, "grades": RESULTS, "dataset": DATA}  # by the manifest's kind

PART_NAME = re.compile(r"part-([0-9]+)-([0-9]+)\.parquet")


def is_lock(name: str) -> bool:
    return name == LOCK or name.startswith(CLAIM)


def part_name(first: int, end: int) -> str:
    return f"part-{first:012}-{end:012}.parquet"
