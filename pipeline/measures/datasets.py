"""What a dataset holds of each goal, and why it has fewer boards than were asked for."""

from collections import defaultdict
from enum import StrEnum, auto
from typing import Any, NamedTuple

from pipeline.settings.dataset import ANY_SPLIT, parse_quotas
from pipeline.settings.lengths import Lengths, spans
from pipeline.store.manifest import Manifest
from solver.board.puzzle import Puzzle


class Cause(StrEnum):
    FEWER_EXIST = auto()
    FEWER_GIVEN = auto()
    FEWER_QUALIFY = auto()
    OTHER_SPLITS = auto()
    LEAKS = auto()
    NO_MORE_FOUND = auto()
    OUT_OF_REACH = auto()
    MAX_CANDIDATES = auto()
    MAX_NODES = auto()


EXHAUSTED = Cause.FEWER_EXIST, Cause.FEWER_GIVEN, Cause.FEWER_QUALIFY
UNFILLED = Cause.NO_MORE_FOUND, Cause.OUT_OF_REACH, Cause.MAX_CANDIDATES, Cause.MAX_NODES

_SENTENCES = {
    Cause.FEWER_EXIST: "Fewer boards exist at length {at} than were asked for.",
    Cause.FEWER_GIVEN: "Fewer boards were supplied at length {at} than were asked for.",
    Cause.FEWER_QUALIFY: "Fewer boards qualify at length {at} than were asked for.",
    Cause.OTHER_SPLITS: "Length {at} has no more for {split}: --split puts the rest elsewhere.",
    Cause.LEAKS: "Length {at} has no more for {split}: the rest lie on training solutions.",
    Cause.NO_MORE_FOUND: "Length {at} stayed short: sampling found no more boards.",
    Cause.OUT_OF_REACH: "Length {at} is out of reach: sampling found no board so long.",
    Cause.MAX_CANDIDATES: "Length {at} stayed short: raise --max-candidates.",
    Cause.MAX_NODES: "Length {at} stayed short: raise --max-nodes.",
}


class Shortage(NamedTuple):
    cause: Cause
    split: str  # empty if it concerns the lengths as a whole
    lengths: list[int]

    def __str__(self) -> str:
        return _SENTENCES[self.cause].format(at=spans(self.lengths), split=self.split)


class GoalContents(NamedTuple):
    puzzle: Puzzle
    totals: dict[str, Any]
    details: dict[str, Any]
    shortages: list[Shortage]


def contents_by_goal(manifest: Manifest) -> list[GoalContents]:
    contents = []
    for goal, totals in manifest.totals.get("by_goal", {manifest.goal: manifest.totals}).items():
        details = manifest.details.get("by_goal", {}).get(goal, manifest.details)
        if "short" in details:
            shortages = [Shortage(**each) for each in details["short"]]
        else:
            shortages = _unrecorded_shortages(manifest, totals, details)
        contents.append(GoalContents(Puzzle.from_goal(goal), totals, details, shortages))
    return contents


def _unrecorded_shortages(
    manifest: Manifest, totals: dict[str, Any], details: dict[str, Any]
) -> list[Shortage]:
    """For a dataset from before the manifest named them."""
    settings, short = manifest.settings, defaultdict[tuple[Cause, str], list[int]](list)
    quotas = parse_quotas(settings["per_length"])
    asked = Lengths.parse(settings["lengths"]).named() if settings["lengths"] else totals["lengths"]
    for length in map(int, asked):
        held = totals["lengths_by_split"].get(str(length), {})
        held = held | {ANY_SPLIT: sum(held.values())}
        existing = details["existing"].get(str(length))
        for split in (name for name, count in quotas.items() if held.get(name, 0) < count):
            if existing is None and not manifest.inputs:
                is_far = length in details.get("out_of_reach", [])
                why = Cause.OUT_OF_REACH if is_far else Cause.MAX_CANDIDATES, ANY_SPLIT
            elif existing is not None and existing < sum(quotas.values()):
                why = Cause.FEWER_EXIST, ANY_SPLIT
            elif settings.get("max_solutions") or manifest.inputs:
                why = Cause.FEWER_QUALIFY, ANY_SPLIT
            else:
                why = Cause.OTHER_SPLITS if split else Cause.FEWER_QUALIFY, split
            short[why].append(length)
    return [Shortage(*why, sorted({*lengths})) for why, lengths in short.items()]
