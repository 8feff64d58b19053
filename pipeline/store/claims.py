"""Whether a stored run's lengths and bounds are proven, or rest on a user's heuristic."""

from pipeline.settings.search import is_users
from pipeline.store.manifest import Manifest

CONFIRMED = "confirmed"  # in `details`: the built-in search has proven each claim again


def is_confirmed(manifest: Manifest) -> bool:
    """False only for a run that an earlier release made with a user's heuristic.

    The rows' own `heuristic` does not tell, since a retry copies rows that are confirmed.
    """
    heuristic = str(manifest.settings.get("heuristic"))
    return not is_users(heuristic) or manifest.details.get(CONFIRMED) is True


def caveat(manifest: Manifest) -> str | None:
    if is_confirmed(manifest):
        return None
    return (
        f"Lengths and lower bounds are proven only if {manifest.settings['heuristic']} never "
        "overestimates. `knightshift retry` proves them again."
    )
