"""Draws the boards in the manual. A test checks that docs/images holds these very drawings.

python -m benchmarks.manual_pictures docs/images
"""

from pathlib import Path

import click

import solver
from pipeline.commands.show import picture
from pipeline.pictures import board_picture
from solver.board.puzzle import GOALS, Puzzle

SOLUTIONS = {
    "solution": ("10110/01*11/10111/01001/00000", "classic"),
    "rules-in-turn": ("111/***/***/000", "six-knights+white-first"),
    "rules-no-attack": ("111/***/***/000", "six-knights+no-attack"),
    "rules-holes": (
        "00#####/00***##/##***##/##***11/#####11",
        "11#####/11***##/##***##/##***00/#####00+no-attack",
    ),
    "rules-bishops": (
        "1111/****/****/****/0000",
        "0000/****/****/****/1111+bishop+white-first+no-attack",
    ),
}
HARDEST_6X6 = "00000*/100000/010100/111010/111110/111111"  # that `census` has found


def pictures() -> dict[str, str]:
    """By file name."""
    goals = map(Puzzle.from_goal, GOALS)
    drawn = {f"goal-{goal.name}.svg": board_picture(goal, goal.board_text) for goal in goals}
    drawn["hardest-6x6.svg"] = board_picture(Puzzle.from_goal("6x6"), HARDEST_6X6)
    for name, (board, goal) in SOLUTIONS.items():
        drawn[f"{name}.svg"] = picture(solver.solve(board, goal), Puzzle.from_goal(goal))
    return drawn


@click.command()
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
def main(folder: Path) -> None:
    for name, svg in pictures().items():
        (folder / name).write_text(svg, encoding="utf-8")


if __name__ == "__main__":
    main()
