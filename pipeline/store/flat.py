"""An output folder that ends up holding nothing but parts, so that any tool opens it as it is."""

import json
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from pipeline.store import layout, parts
from pipeline.store.manifest import Manifest, find_manifest, parse_manifest
from pipeline.store.output import OutputFolder

MANIFEST_KEY = b"knightshift.manifest"

_IDENTITY = ("tool", "format_version", "kind", "goal", "settings")


class FlatFolder(OutputFolder):
    """Its manifest lies in staging while there is work to do; every part holds its main keys."""

    staging_name = layout.FLAT_STAGING

    def part_metadata(self) -> dict[bytes, str]:
        """For the schema of the parts."""
        return {MANIFEST_KEY: json.dumps({key: getattr(self.manifest, key) for key in _IDENTITY})}

    def save(self) -> None:
        if not self.manifest.complete:
            self._save_in(self.staging)

    def _find_manifest(self) -> Manifest | None:
        if manifest := find_manifest(self.staging):
            return manifest
        for part in parts.list_parts(self.location):
            try:
                with part.location.open() as file:
                    stored = (pq.read_schema(file).metadata or {}).get(MANIFEST_KEY, b"")
            except (pa.ArrowException, OSError):
                continue
            return parse_manifest(stored, part.location)
        return None

    def _is_content(self, name: str) -> bool:
        if name == self.staging_name:  # a kill may have come before the manifest was in it
            return any(map(self._is_content, (c.base_name for c in self.staging.children())))
        return super()._is_content(name)

    def _holds_work(self, manifest: Manifest) -> bool:
        return bool(parts.list_parts(self.location))

    def _clear(self) -> None:
        (self.location / layout.SUCCESS).remove()
        for part in parts.list_parts(self.location):
            part.location.remove()

    def log_task(self, row: dict[str, Any]) -> None:
        """There is no tasks/ here."""
