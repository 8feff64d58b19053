"""A dataset's card, README.md, from its manifest alone."""

import re
import shlex

from jinja2 import Environment, PackageLoader, StrictUndefined

from pipeline.answers.prompts import rules_in_words
from pipeline.commands.dataset.summary import left_out_text
from pipeline.measures.datasets import GoalContents, contents_by_goal
from pipeline.settings.lengths import spans
from pipeline.settings.options import flag
from pipeline.store.datasets import COLUMNS, dataset_schema
from pipeline.store.manifest import Manifest
from solver.board.puzzle import Puzzle
from solver.board.symmetry import symmetries

_SIZES = ("1K", "10K", "100K", "1M", "10M", "100M", "1B")  # as Hugging Face names them
_OF_THE_INPUT = ("board_column", "goal_column")

# In the front matter: the key, and its value, which an editor may have spread over lines.
_LICENCE = re.compile(
    rb"(\A(?:\xef\xbb\xbf)?---\r?\n(?:(?!---).*\n)*?license:)[^\r\n]*(?:\r?\n(?: |- )[^\r\n]*)*"
)
_END_OF_THE_COMMAND = re.compile(rb"(?m)^(knightshift dataset .*?)(?: --license \S+)?( -o DIR\r?)$")


def card_text(manifest: Manifest) -> str:
    templates = Environment(
        loader=PackageLoader("pipeline.commands.dataset", "."),
        undefined=StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    templates.filters |= {"grouped": "{:,}".format, "spans": spans}
    goals = contents_by_goal(manifest)
    return templates.get_template("card.md.jinja").render(
        manifest=manifest,
        goals={
            _config_name(goal.puzzle, number): goal
            for number, goal in enumerate(goals, 1)
            if goal.totals["splits"]
        },
        size_category=_size_category(manifest.rows or 0),
        left_out=left_out_text(manifest.details.get("left_out", {})),
        symmetries=symmetries,
        rules_in_words=rules_in_words,
        lengths_drawn=_lengths_drawn,
        columns={
            each.name: (str(each.type).replace("item: ", ""), COLUMNS[each.name][1])
            for each in dataset_schema(manifest.settings)
        },
        command=_command(manifest, goals),
    )


def with_licence(card: bytes, licence: str) -> bytes | None:
    """All else stays as its owner has edited it. None if it no longer names a licence."""
    card, found = _LICENCE.subn(rb'\1 "%s"' % licence.encode(), card)
    card = _END_OF_THE_COMMAND.sub(rb"\1 --license %s\2" % licence.encode(), card)
    return card if found else None


def _lengths_drawn(by_length: dict[str, dict[str, int]], sampling: str) -> list[int]:
    return [int(length) for length, counts in by_length.items() if sampling in counts]


def _config_name(puzzle: Puzzle, number: int) -> str:
    """Hugging Face allows no / or * in one."""
    return f"goal-{number}" if puzzle.name == puzzle.goal else puzzle.name


def _size_category(rows: int) -> str:
    above = min(max(len(str(rows)) - 3, 0), len(_SIZES) - 1)
    return f"{_SIZES[above - 1]}<n<{_SIZES[above]}" if above else "n<1K"


def _command(manifest: Manifest, goals: list[GoalContents]) -> str:
    """A card gets shared without the input, so it names neither its path nor its columns."""
    words = ["knightshift", "dataset", *(["--boards", "INPUT"] if manifest.inputs else [])]
    for goal in [] if manifest.inputs and len(goals) > 1 else goals:
        words += ["--goal", goal.puzzle.name]
    for name, value in manifest.settings.items():
        if name != "goal" and value is not False and value is not None:
            shown = "COLUMN" if name in _OF_THE_INPUT else str(value)
            words += [flag(name)] if value is True else [flag(name), shown]
    return shlex.join([*words, "-o", "DIR"])
