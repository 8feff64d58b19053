"""The dataset card, README.md, written from the manifest alone."""

import shlex
from itertools import groupby

from jinja2 import Environment, PackageLoader, StrictUndefined

from pipeline.commands.dataset.labels import COLUMNS, dataset_schema
from pipeline.settings.options import flag
from pipeline.store.manifest import Manifest
from solver.board.puzzle import Puzzle
from solver.board.symmetry import symmetries


def spans(lengths: list[int]) -> str:
    """As in "1 to 4, 9"."""
    runs = [[n for _, n in run] for _, run in groupby(enumerate(lengths), lambda e: e[1] - e[0])]
    return ", ".join(f"{run[0]} to {run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)


def shortfalls(manifest: Manifest) -> tuple[list[int], list[int]]:
    """The lengths with fewer boards than were asked: as no more exist, and for lack of budget."""
    first, last = map(int, manifest.settings["lengths"].split(".."))
    wanted, counts = manifest.settings["per_length"], manifest.totals["lengths"]
    short = [n for n in range(first, last + 1) if counts.get(str(n), 0) < wanted]
    existing = manifest.details["existing"]
    return [n for n in short if str(n) in existing], [n for n in short if str(n) not in existing]


def write_card(manifest: Manifest) -> str:
    puzzle = Puzzle.from_goal(manifest.goal)
    templates = Environment(
        loader=PackageLoader("pipeline.commands.dataset", "."),
        undefined=StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    templates.filters |= {"grouped": "{:,}".format, "spans": spans}
    exhausted, unfilled = shortfalls(manifest)
    schema = dataset_schema(puzzle, manifest.settings["effort"])
    return templates.get_template("card.md.jinja").render(
        manifest=manifest,
        puzzle=puzzle,
        symmetries=len(symmetries(puzzle)),
        columns={
            each.name: (str(each.type).replace("item: ", ""), COLUMNS[each.name][1])
            for each in schema
        },
        listed=[int(length) for length in manifest.details["existing"]],
        exhausted=exhausted,
        unfilled=unfilled,
        command=_command(manifest, puzzle),
    )


def _command(manifest: Manifest, puzzle: Puzzle) -> str:
    words = ["knightshift", "dataset", "--goal", puzzle.name]
    for name, value in manifest.settings.items():
        if name == "max_candidates" and not manifest.details["candidates"] and value:
            continue  # it had no effect
        if value is not False:
            words += [flag(name)] if value is True else [flag(name), str(value)]
    return shlex.join([*words, "-o", "DIR"])
