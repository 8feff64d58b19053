"""Folders of Hugging Face's `datasets`, which hold more files than the rows of one table."""

import fnmatch
import json
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from typing import Any

from pipeline.errors import UsageError
from pipeline.inputs.files import text_start
from pipeline.store.locations import Location

CARD = "README.md"
_FRONT_MATTER = re.compile(r"\s*---\s*?\n(.*?)\n---", re.DOTALL)


def saved_names(folder: Location, names: Collection[str]) -> list[str] | None:
    """What `save_to_disk` last wrote here. Beside it may lie old shards, and results of `map`."""
    with suppress(ValueError, LookupError, TypeError):  # some other program's file of that name
        if "dataset_dict.json" in names:
            return sorted(json.loads((folder / "dataset_dict.json").read_bytes())["splits"])
        if "state.json" in names and "dataset_info.json" in names:
            state = json.loads((folder / "state.json").read_bytes())
            return [file["filename"] for file in state["_data_files"]]
    return None


def require_one_configuration(
    folder: Location, files: Collection[Location], *, is_whole: bool = False
) -> None:
    """Configurations are different tables, or the same rows in other forms.

    Unless the files are the whole folder's, the user has chosen those that the card does not name.
    """
    configurations = _configurations(folder / CARD)
    if len(configurations) < 2:
        return
    paths = {file.path.removeprefix(f"{folder.path}/") for file in files}
    owned = [
        {path for pattern in patterns for path in fnmatch.filter(paths, pattern)}
        for patterns in configurations.values()
    ]
    if (paths if is_whole else set().union(*owned)) in owned:
        return
    shown = [
        f"{name!r} ({' '.join(patterns)})" if patterns else repr(name)
        for name, patterns in list(configurations.items())[:10]
    ]
    raise UsageError(
        f"{folder} is a Hugging Face dataset with {len(configurations)} configurations, which are "
        f"not one table. Give the files of one as the input: {', '.join(shown)}"
    )


def _configurations(card: Location) -> dict[str, list[str]]:
    """The patterns of each one's files. An old card names them in `dataset_info` alone."""
    try:
        front = _FRONT_MATTER.match(text_start(card))
    except (OSError, UsageError):
        return {}
    if not front or "config_name" not in front[1]:
        return {}
    import yaml  # type: ignore[import-untyped]  # only here, since few folders have such a card

    try:
        metadata = yaml.load(front[1], yaml.BaseLoader)
        listed = metadata.get("configs") or metadata.get("dataset_info")
        return {
            each.get("config_name", "default"): list(_patterns(each))
            for each in (listed if isinstance(listed, list) else ())
        }
    except (yaml.YAMLError, AttributeError, LookupError, TypeError) as error:
        raise UsageError(f"the configurations in {card} cannot be read: {error}") from None


def _patterns(configuration: dict[str, Any]) -> Iterator[str]:
    folder = configuration.get("data_dir", "").strip("/")
    for split in _as_list(configuration.get("data_files", "*" if folder else [])):
        for path in _as_list(split["path"] if isinstance(split, dict) else split):
            yield f"{folder}/{path}".lstrip("/").removeprefix("./")


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]
