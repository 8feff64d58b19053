"""The folder of a benchmark, which may gain cases but never lose one."""

from collections.abc import Iterable

import pyarrow as pa
import pyarrow.parquet as pq

from pipeline.commands.bench.cases import planned_cases
from pipeline.commands.bench.summary import SUMMARY_SCHEMA, BenchSummary
from pipeline.errors import UsageError
from pipeline.store import layout
from pipeline.store.goals import Goals
from pipeline.store.locations import Location
from pipeline.store.manifest import Manifest
from pipeline.store.output import OutputFolder

_FIXED = ("timeout", "max_length", "max_nodes", "goal_column")


class BenchmarkFolder(OutputFolder):
    def __init__(
        self, location: Location, manifest: Manifest, overwrite: bool, reads: Iterable[Location]
    ) -> None:
        entries = (layout.CELLS, layout.SUMMARY)
        super().__init__(
            location, manifest, fixed=_FIXED, entries=entries, overwrite=overwrite, reads=reads
        )
        self._settings = manifest.settings

    def withdraw_summary(self) -> None:
        """The benchmark is unfinished again, and an old summary must not pass for its result."""
        self.manifest.settings = self._settings
        self._reopen()
        (self.location / layout.SUMMARY).remove()

    def conclude(self, summary: BenchSummary) -> None:
        if not (self.location / layout.SUMMARY).exists() or not self.was_complete:
            schema = SUMMARY_SCHEMA.with_metadata(Goals.of(self.manifest).metadata)
            sink = pa.BufferOutputStream()
            pq.write_table(pa.Table.from_pylist(summary.cells, schema), sink)
            (self.location / layout.SUMMARY).write_bytes(sink.getvalue())
        self.finish({"cells": len(summary.cells), "common_boards": summary.common_boards})

    def _go_on_from(self, earlier: Manifest) -> None:
        kept = {case.name for case in planned_cases(self.manifest)}
        dropped = [
            case.name
            for case in planned_cases(earlier)
            if case.name not in kept and case.folder(self.location).exists()
        ]
        if dropped:
            raise UsageError(
                f"{self.location} cannot be resumed: these options leave out its case "
                f"{dropped[0]}.\nA benchmark may only gain cases. Give the earlier values too, "
                "another -o, or --overwrite to start again."
            )
        super()._go_on_from(earlier)
