"""The names inside an output folder. docs/runs.md describes them; no other module spells them."""

import re
import uuid

MANIFEST = "manifest.json"
LOCK = ".lock"
RESULTS = "results"  # the parts of a run or of grades
CERTIFICATES = "certificates"  # of a run's rows
DATA = "data"  # the splits of a dataset
CARD = "README.md"  # a dataset's
CELLS = "cells"  # a benchmark's runs
SUMMARY = "summary.parquet"  # a benchmark's
TASKS = "tasks"
STAGING = "staging"
FLAT_STAGING = "_staging"  # beside parts, where readers pass over names with a leading underscore
SET_ASIDE = "_set_aside"  # files that had the name of a part, and were no sound one
SUCCESS = "_SUCCESS"

ROWS_FOLDER = {"run": RESULTS, "grades": RESULTS, "dataset": DATA}  # by the manifest's kind

PART_NAME = re.compile(r"part-([0-9]{12})-([0-9]{12})\.parquet")
TASK_LOG_NAME = re.compile(r"tasks-[0-9]{4,}-[0-9]{6,}\.parquet")
SESSION_STAGING_NAME = re.compile(r"(session|parts)-[0-9a-f]{12}")
# What a killed process leaves. Folders on S3 from before conditional writes also hold claims.
LEFTOVER_NAME = re.compile(r"\.[0-9a-f]{32}\.draft|\.lock-[0-9a-f]{32}")

_OF_PARTS = f"({PART_NAME.pattern}|{SUCCESS})"
_OWN_PATHS = (
    *map(re.escape, (MANIFEST, LOCK, CARD, SUMMARY)),
    f"([^/]+/)?{_OF_PARTS}",
    rf"{DATA}/[^/]+-[0-9]{{5,}}\.parquet",
    f"{TASKS}/{TASK_LOG_NAME.pattern}",
    rf"_?{STAGING}/(.+/)?({_OF_PARTS}|_marker|chunk-[0-9]{{8}}\.parquet|.+\.(staged|rewritten))",
    f"(.+/)?({LEFTOVER_NAME.pattern})",
)
# The path, within an output folder, of any file that a command writes. No other is ever removed.
OWN_PATH = re.compile(f"({CELLS}/[^/]+/)?({'|'.join(_OWN_PATHS)})")


def part_name(first: int, end: int) -> str:
    return f"part-{first:012}-{end:012}.parquet"


def task_log_name(session: int, number: int) -> str:
    return f"tasks-{session:04}-{number:06}.parquet"


def session_staging_name() -> str:
    return f"session-{uuid.uuid4().hex[:12]}"


def draft_name() -> str:
    return f".{uuid.uuid4().hex}.draft"
