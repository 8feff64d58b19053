"""The manifest's totals against those of the rows."""

import math

from pipeline.commands.verify.rows import Findings
from pipeline.store.manifest import Manifest

_COUNTS = {
    "run": ["statuses", "lengths", "gaps"],
    "dataset": ["lengths", "splits", "null_labels"],
    "boards": [],
}


def compare_totals(manifest: Manifest, found: Findings) -> None:
    totals = manifest.totals | {
        "gaps": manifest.totals.get("gaps", {})
    }  # the first release had none
    for name in _COUNTS[manifest.kind]:
        recorded, counted = totals.get(name), +found.totals[name]
        if not isinstance(recorded, dict):
            found.fail(f"the manifest has no totals of {name}")
            continue
        for key in sorted({*recorded, *counted}):
            if recorded.get(key, 0) != counted[key]:
                found.fail(
                    f"the manifest's {name} have {recorded.get(key, 0)} for {key}, "
                    f"but the rows have {counted[key]}"
                )
    for name, summed in found.totals["sums"].items():
        stated = totals.get(name)
        # Seconds are rounded as they are added, and so depend on the order.
        tolerance = 1e-6 if isinstance(summed, float) else 0
        if not isinstance(stated, int | float) or not math.isclose(
            stated, summed, rel_tol=tolerance, abs_tol=tolerance
        ):
            found.fail(f"the manifest's {name} are {stated}, but the rows add up to {summed}")
