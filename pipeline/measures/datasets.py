"""What a dataset holds of each goal, from its manifest alone."""

from typing import Any, NamedTuple

from pipeline.settings.dataset import ANY_SPLIT, parse_lengths, parse_quotas
from pipeline.store.manifest import Manifest
from solver.board.puzzle import Puzzle


class GoalPart(NamedTuple):
    """What a dataset holds of one goal."""

    puzzle: Puzzle
    totals: dict[str, Any]
    details: dict[str, Any]
    exhausted: list[int]  # the lengths with fewer boards than were asked, as no more exist
    unfilled: list[int]  # and as the candidates held no more


def goal_parts(manifest: Manifest) -> list[GoalPart]:
    parts, settings = [], manifest.settings
    quotas = parse_quotas(settings["per_length"]) or {ANY_SPLIT: 0}
    for goal, totals in manifest.totals.get("by_goal", {manifest.goal: manifest.totals}).items():
        details = manifest.details.get("by_goal", {}).get(goal, manifest.details)
        exhausted, unfilled = list[int](), list[int]()
        for length in (
            parse_lengths(settings["lengths"]) if settings["lengths"] else totals["lengths"]
        ):
            held = totals["lengths_by_split"].get(str(length), {})
            held = held | {ANY_SPLIT: sum(held.values())}
            if any(held.get(split, 0) < count for split, count in quotas.items()):
                saw_all = manifest.inputs or str(length) in details["existing"]
                (exhausted if saw_all else unfilled).append(int(length))
        parts.append(GoalPart(Puzzle.from_goal(goal), totals, details, exhausted, unfilled))
    return parts
