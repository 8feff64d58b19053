"""The inputs of a stored run, opened again as the run read them."""

from pipeline.errors import UsageError
from pipeline.inputs.inspection import Inputs, inspect_inputs
from pipeline.store.goals import Goals
from pipeline.store.manifest import Manifest, input_changes


def input_paths(manifest: Manifest) -> list[str]:
    return [str(each["path"]) for each in manifest.inputs]


def reopen_inputs(manifest: Manifest, s3_endpoint: str | None) -> Inputs:
    """Raises UsageError if they have moved or changed. Files that came later are left out."""
    inputs = inspect_inputs(
        manifest.details.get("places") or input_paths(manifest),
        goal=Goals.of(manifest).setting,
        board_column=manifest.settings.get("board_column"),
        goal_column=manifest.settings.get("goal_column"),
        s3_endpoint=s3_endpoint,
        first=input_paths(manifest),
        others=False,
        notify=lambda _: None,
    )
    if changes := input_changes(manifest.inputs, inputs.fingerprints):
        raise UsageError("; ".join(changes))
    return inputs
