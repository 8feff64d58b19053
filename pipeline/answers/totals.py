"""The counts of verdicts that each part of a folder of grades holds, and its manifest."""

from collections import defaultdict
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from pipeline.execution.job import Totals
from pipeline.store.grades import VERDICTS


def part_totals(grades: pa.Table) -> Totals:
    groups = grades.group_by(["optimal_length", "verdict"], use_threads=False)
    totals: Totals = {"excess_moves": pc.sum(grades["excess_moves"]).as_py() or 0}
    for group in groups.aggregate([([], "count_all")]).to_pylist():
        length = "" if group["optimal_length"] is None else group["optimal_length"]
        totals[f"{length}:{group['verdict']}"] = group["count_all"]
    return totals


def manifest_totals(totals: Totals) -> dict[str, Any]:
    """From the sum of the parts' totals."""
    verdicts = dict.fromkeys(VERDICTS, 0)
    by_length: dict[str, dict[str, int]] = defaultdict(lambda: dict.fromkeys(VERDICTS, 0))
    for key, count in totals.items():
        length, _, verdict = key.partition(":")
        if verdict:
            verdicts[verdict] += int(count)
        if verdict and length:
            by_length[length][verdict] = int(count)
    return {
        "verdicts": verdicts,
        "by_length": {length: by_length[length] for length in sorted(by_length, key=int)},
        "excess_moves": int(totals.get("excess_moves", 0)),
    }
