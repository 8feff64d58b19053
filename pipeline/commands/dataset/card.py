"""The dataset card, README.md, written from the manifest alone."""

import shlex
from typing import Any, NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined

from pipeline.commands.dataset.labels import COLUMNS, dataset_schema
from pipeline.commands.dataset.settings import parse_lengths, spans
from pipeline.settings.options import flag
from pipeline.store.manifest import Manifest
from solver.board.puzzle import Puzzle
from solver.board.symmetry import symmetries


class GoalPart(NamedTuple):
    """What a dataset holds of one goal."""

    puzzle: Puzzle
    totals: dict[str, Any]
    details: dict[str, Any]
    exhausted: list[int]  # the lengths with fewer boards than were asked, as no more exist
    unfilled: list[int]  # and for lack of budget


def shares(manifest: Manifest) -> list[GoalPart]:
    found = []
    asked, wanted = parse_lengths(manifest.settings["lengths"]), manifest.settings["per_length"]
    for goal, totals in manifest.totals.get("by_goal", {manifest.goal: manifest.totals}).items():
        details = manifest.details.get("by_goal", {}).get(goal, manifest.details)
        short = [n for n in asked if totals["lengths"].get(str(n), 0) < wanted]
        exhausted = [n for n in short if str(n) in details["existing"]]
        unfilled = [n for n in short if str(n) not in details["existing"]]
        found.append(GoalPart(Puzzle.from_goal(goal), totals, details, exhausted, unfilled))
    return found


def shortfalls(manifest: Manifest) -> tuple[list[int], list[int]]:
    """The lengths that are exhausted, and those that are unfilled, for any of the goals."""
    found = shares(manifest)
    return (
        sorted({length for share in found for length in share.exhausted}),
        sorted({length for share in found for length in share.unfilled}),
    )


def write_card(manifest: Manifest) -> str:
    templates = Environment(
        loader=PackageLoader("pipeline.commands.dataset", "."),
        undefined=StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    templates.filters |= {"grouped": "{:,}".format, "spans": spans}
    settings, found = manifest.settings, shares(manifest)
    schema = dataset_schema(found[0].puzzle, settings["effort"], settings.get("prompts", False))
    return templates.get_template("card.md.jinja").render(
        manifest=manifest,
        shares=found,
        symmetries=symmetries,
        columns={
            each.name: (str(each.type).replace("item: ", ""), COLUMNS[each.name][1])
            for each in schema
        },
        command=_command(settings, found),
    )


def _command(settings: dict[str, Any], found: list[GoalPart]) -> str:
    words = ["knightshift", "dataset"]
    for share in found:
        words += ["--goal", share.puzzle.name]
    for name, value in settings.items():
        if name == "max_candidates" and value and not any(s.details["candidates"] for s in found):
            continue  # it had no effect
        if name != "goal" and value is not False:
            words += [flag(name)] if value is True else [flag(name), str(value)]
    return shlex.join([*words, "-o", "DIR"])
