"""Plain files in a folder that the user may keep other files in, and that has no manifest.

A file is known as this job's by what it holds. Any other file with one of the command's names is
the user's or another job's, and gives way only to --overwrite.
"""

import re
from collections.abc import Collection, Iterable

from pipeline.errors import UsageError
from pipeline.store.locations import Location


def files_named(folder: Location, names: re.Pattern[str]) -> set[str]:
    """Those that the folder holds, if it exists."""
    if folder.exists() and not folder.is_folder():
        raise UsageError(f"{folder} is a file; name a folder")
    children = [child for child in folder.children() if names.fullmatch(child.base_name)]
    if other := next((child for child in children if not child.is_file), None):
        raise UsageError(f"{folder / other.base_name} is not a file; name another folder")
    return {child.base_name for child in children}


def refuse_or_remove(folder: Location, others: Collection[str], overwrite: bool) -> None:
    """`others` are the files that have the command's names, but are not this job's."""
    if others and not overwrite:
        more = f" and {len(others) - 1:,} more" * (len(others) > 1)
        raise UsageError(
            f"{folder} holds another {min(others)}{more}, which this command did not write for "
            "this input. Name another folder, or add --overwrite to replace what is in the way."
        )
    for name in others:
        (folder / name).remove()


def make_room(
    folder: Location, names: re.Pattern[str], files: Iterable[tuple[str, bytes]], overwrite: bool
) -> set[str]:
    """For a job that always writes the same `files`. Returns those that are there already."""
    if not (present := files_named(folder, names)):
        return set()
    own = {name for name, data in files if name in present and (folder / name).read_bytes() == data}
    refuse_or_remove(folder, present - own, overwrite)
    return own
