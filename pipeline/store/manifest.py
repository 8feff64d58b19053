"""manifest.json: what a folder holds, how it was made and how far the work has come."""

import json
import platform
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import asdict, dataclass, field
from importlib import metadata
from typing import Any

import msgspec

from pipeline.errors import UsageError
from pipeline.settings.options import flag
from pipeline.store.layout import MANIFEST
from pipeline.store.locations import Location

TOOL = "knightshift"
FORMAT_VERSION = 2
MIXED = "mixed"  # the goal, or the search_version, of a folder whose rows differ in it


def installed_version(package: str) -> str:
    try:
        return metadata.version(package)
    except metadata.PackageNotFoundError:
        return "unknown"


def _versions() -> dict[str, str]:
    packages = (TOOL, "ray", "pyarrow", "numba", "numpy")
    return {"python": platform.python_version()} | {
        package: installed_version(package) for package in packages
    }


@dataclass(kw_only=True)
class Session:
    """One start of the command on a folder. A second session is a resume."""

    started: float  # Unix time
    ended: float | None = None
    outcome: str = "running"  # finished, interrupted or failed; a killed one stays "running"
    search_version: str | None = None  # if None, the manifest's
    rows: int = 0  # finished in this session
    mode: str | None = None  # in-process, local or cluster
    workers: int = 0  # the most that were at work at once
    nodes: int = 0  # that did some of the work
    startup_seconds: float = 0.0  # starting Ray, or connecting to it
    table_seconds: float = 0.0  # building or loading the exact table
    warm_up_seconds: float = 0.0  # the longest that a worker took to load or compile its code
    work_seconds: float = 0.0  # from the start of the first task to the end of the last
    idle_seconds: float = 0.0  # during those, summed over the workers that had no task


@dataclass(kw_only=True)
class Manifest:
    tool: str = TOOL
    format_version: int = FORMAT_VERSION
    kind: str  # run, boards, dataset, grades or benchmark
    goal: str  # as board text
    settings: dict[str, Any]  # `heuristic` is the one used, never auto
    search_version: str | None = None
    inputs: list[dict[str, Any]] = field(default_factory=list)  # fingerprints
    retry_of: str | None = None
    versions: dict[str, str] = field(default_factory=_versions)
    rows: int | None = None  # None until the input has been counted
    complete: bool = False
    totals: dict[str, Any] = field(default_factory=dict)  # empty until complete
    sessions: list[Session] = field(default_factory=list)
    details: dict[str, Any] = field(default_factory=dict)  # whatever else its kind records

    def to_json(self) -> bytes:
        return json.dumps(asdict(self), indent=2).encode() + b"\n"

    def changes_from(self, old: "Manifest", fixed: Collection[str]) -> Iterator[str]:
        """How this differs from the work that `old` describes, in what shapes its results."""
        if self.goal != old.goal:
            yield f"the goal was {old.goal}, and is now {self.goal}"
        for name in fixed:
            before, now = old.settings.get(name), self.settings.get(name)
            if before != now and (before or now or name in old.settings):
                yield f"{flag(name)} was {_shown(before)}, and is now {_shown(now)}"
        if old.retry_of and not self.retry_of:
            yield f"it is a retry of {old.retry_of}"
        if self.retry_of and not old.retry_of:
            yield "it is not a retry"
        yield from input_changes(old.inputs, self.inputs)


def _shown(value: Any) -> str:
    return "not set" if value is None else str(value)


def input_changes(old: list[dict[str, Any]], new: list[dict[str, Any]]) -> list[str]:
    """The first few differences in content; an input may move."""
    if len(old) != len(new):
        before, now = ({each["path"]: each for each in files} for files in (old, new))
        changed = [path for path in before if now.get(path, before[path]) != before[path]]
        return [
            f"the input was {len(old)} file(s), and is now {len(new)}",
            *[f"the input {path} is new" for path in sorted(now.keys() - before)[:3]],
            *[f"the input {path} is left out" for path in sorted(before.keys() - now)[:3]],
            *[f"the input {path} has changed" for path in changed[:3]],
        ]
    return [
        f"the input {now['path']} has changed"
        if before["path"] == now["path"]
        else f"the input {now['path']} differs from {before['path']}"
        for before, now in zip(old, new, strict=True)
        if {**before, "path": None} != {**now, "path": None}
    ][:3]


def only_adds(old: list[dict[str, Any]], new: list[dict[str, Any]]) -> bool:
    """Whether the new inputs are the old ones and more, in any order."""
    before, now = (
        Counter(json.dumps({**each, "path": None}, sort_keys=True) for each in files)
        for files in (old, new)
    )
    return before < now


def parse_manifest(data: bytes, place: Location) -> Manifest | None:
    """None if it is some other tool's."""
    try:
        found = json.loads(data)
    except (ValueError, RecursionError):
        if f'"tool": "{TOOL}"'.encode() in data:
            raise UsageError(f"{place} is damaged: it is not valid JSON") from None
        return None
    if not isinstance(found, dict) or found.get("tool") != TOOL:
        return None
    version = found.get("format_version")
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise UsageError(
            f"{place} has format version {version}, and this Knightshift reads up to "
            f"{FORMAT_VERSION}; upgrade Knightshift"
        )
    try:
        manifest = msgspec.convert(found, Manifest)  # passes over keys that a later version added
    except msgspec.ValidationError as error:
        raise UsageError(f"{place} is damaged: {error}") from None
    if not all("path" in each for each in manifest.inputs):
        raise UsageError(f"{place} is damaged: an input has no path")
    if "@" in str(manifest.settings.get("s3_endpoint")):  # a password, which was once accepted
        manifest.settings["s3_endpoint"] = None
    return manifest


def find_manifest(folder: Location) -> Manifest | None:
    """None unless this tool wrote the folder."""
    place = folder / MANIFEST
    return parse_manifest(place.read_bytes(), place) if place.is_file() else None


def read_manifest(folder: Location, *kinds: str) -> Manifest:
    """The manifest of a folder that must be of one of these kinds, if any is named."""
    try:
        manifest = find_manifest(folder)
        if manifest is None and not folder.exists():
            raise UsageError(f"{folder} does not exist")
    except OSError as error:
        raise UsageError(f"cannot read {folder}: {error}") from None
    if manifest is None:
        raise UsageError(f"{folder} has no {MANIFEST} that Knightshift wrote")
    if kinds and manifest.kind not in kinds:
        raise UsageError(f"{folder} is of the kind {manifest.kind}, not {' or '.join(kinds)}")
    return manifest
