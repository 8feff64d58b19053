"""`--append`: old files keep their rows' numbers, and new ones must fit the run's columns."""

import shlex
from contextlib import suppress
from dataclasses import replace
from typing import Any

from pipeline.commands.solve.sources import result_schema
from pipeline.errors import UsageError
from pipeline.inputs.arrays import holds_the_same
from pipeline.inputs.inspection import Inputs
from pipeline.inputs.stored import input_paths
from pipeline.store import layout
from pipeline.store.claims import is_confirmed
from pipeline.store.locations import Location
from pipeline.store.manifest import (
    FORMAT_VERSION,
    MIXED,
    Manifest,
    find_manifest,
    input_changes,
    only_adds,
)
from pipeline.store.output import OutputFolder
from pipeline.store.parts import list_parts
from pipeline.store.reader import Damaged, open_rows
from pipeline.store.schema import RESULT_SCHEMA

IN_PLACE = "retried_in_place"  # in `details`, until that retry has finished


class RunFolder(OutputFolder):
    """With `append`, the manifest's inputs may go on after those of the earlier work."""

    def __init__(self, location: Location, manifest: Manifest, append: bool, **rules: Any) -> None:
        entries = [layout.RESULTS, layout.CERTIFICATES]
        super().__init__(location, manifest, entries=entries, **rules)
        self._append = append
        self._is_tentative = False  # new inputs are recorded only once they have proven readable
        if append:
            manifest.details["appended"] = True

    def prepare_parts(
        self, folder: Location, rows: int
    ) -> tuple[list[tuple[int, int]], dict[str, float]]:
        if self._is_tentative:
            self.remove(folder / layout.SUCCESS)
            self._is_tentative = False
            self.save()
            if rows:
                self.remove(folder / layout.part_name(0, 0))  # of a run that had no rows
        return super().prepare_parts(folder, rows)

    def why_not_in_place(self, manifest: Manifest) -> str | None:
        """What keeps a retry of this run from going on without -o."""
        hindrances = {
            "is a case of a benchmark": self._is_case(),
            "has an earlier format": manifest.format_version != FORMAT_VERSION,
            "has claims that an earlier release did not confirm": not is_confirmed(manifest),
        }
        return next(filter(hindrances.get, hindrances), None)

    def save(self) -> None:
        if not self._is_tentative:
            super().save()

    def _record_end(self, error: BaseException | None) -> None:
        if self._is_tentative:
            self.clear_staging()
        else:
            super()._record_end(error)

    def _go_on_from(self, earlier: Manifest) -> None:
        again = f"Use `knightshift retry {shlex.quote(str(self.location))}"
        if earlier.details.get(IN_PLACE):
            self._refuse_if("its retry in place is not finished", remedy=f"{again}`,")
        if only_adds(earlier.inputs, self.manifest.inputs):
            self._grow(earlier)
        elif self._append and earlier.complete:
            self.manifest.retry_of = earlier.retry_of
        if self._append:  # a retry would not take the new rows
            changes = input_changes(earlier.inputs, self.manifest.inputs)
            self._refuse_if(*changes, remedy="Restore the earlier input, or use")
        had, has = (bool(each.settings.get("time_limit")) for each in (earlier, self.manifest))
        if had != has:  # the limit itself may change
            self._refuse_if(f"it was made {'with' if had else 'without'} --time-limit")
        certified, certifies = (each.settings.get("certify") for each in (earlier, self.manifest))
        if earlier.complete and certifies and not certified:
            self._refuse_if("it was finished without --certify", remedy=f"{again} --certify`,")
        if not earlier.complete and not is_confirmed(earlier):
            self._refuse_if("an earlier release did not confirm what its heuristic claimed")
        super()._go_on_from(earlier)

    def _grow(self, earlier: Manifest) -> None:
        """Make the earlier manifest that of unfinished work on all of today's inputs."""
        now = self.manifest
        if not self._append:
            changes = input_changes(earlier.inputs, now.inputs)
            self._refuse_if(*changes, remedy="Use --append to solve the new files too,")
        earlier.inputs = earlier.inputs + now.inputs[len(earlier.inputs) :]
        if now.goal == MIXED:
            earlier.goal = MIXED
            if now.settings.get("heuristic") == "auto":  # a mixed run does not resolve it
                earlier.settings["heuristic"] = "auto"
        if earlier.complete:  # a finished retry holds every row, as a plain run does
            earlier.retry_of = None
            earlier.details["final_rows"] = earlier.rows
        earlier.rows, earlier.complete, earlier.totals = None, False, {}
        self._is_tentative = True


def run_to_extend(run: Location, append: bool) -> Manifest | None:
    """The run whose order of files holds: one that is appended to now, or was before."""
    with suppress(OSError):  # reported when the folder is opened
        earlier = find_manifest(run)
        if earlier and earlier.kind == "run" and (append or earlier.details.get("appended")):
            return earlier
    return None


def in_the_runs_columns(run: Location, earlier: Manifest, inputs: Inputs, append: bool) -> Inputs:
    """Other tools cannot open a folder whose parts differ in their columns."""
    own = inputs.goals.own_columns(RESULT_SCHEMA)
    for part in list_parts(run / layout.RESULTS):
        with suppress(Damaged), open_rows(part.location, own) as stored:
            before = {column.name: column.type for column in stored.schema}
            break
    else:
        return inputs
    schema = inputs.schema
    for at, column in enumerate(list(result_schema(inputs))[len(own) :], 1):
        if column.name in before and holds_the_same(before[column.name], column.type):
            schema = schema.set(at, schema.field(at).with_type(before[column.name]))
    inputs = replace(inputs, schema=schema)
    is_growing = append and not set(map(str, inputs.files)) <= set(input_paths(earlier))
    for column in result_schema(inputs) if is_growing else ():
        if column.type != before.get(column.name):
            had = f"has it as {before[column.name]}" if column.name in before else "lacks it"
            raise UsageError(
                f"cannot append to {run}: with the new files, the column {column.name!r} is "
                f"{column.type}, but the run {had}. Solve them into another -o, or use --overwrite."
            )
    return inputs
