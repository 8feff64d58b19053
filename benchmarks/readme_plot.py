"""Draws the README's plot, effort against length, from a finished benchmark.

python -m benchmarks.readme_plot runs/heuristics docs/images/effort.svg
"""

from pathlib import Path

import click

from pipeline.commands.report import charts, drawing
from pipeline.measures.benchmark.comparison import Comparison
from pipeline.store.locations import Location
from pipeline.store.manifest import read_manifest

WIDTH = 7.0  # inches


def effort_plot(benchmark: Path) -> str:
    folder = Location.of(benchmark)
    sides = Comparison(folder, read_manifest(folder, "benchmark")).typical()
    efforts = {label: each.scan.whole.common.nodes_by_length for label, each in sides.items()}
    return drawing.svg(charts.effort_chart(efforts, "the boards that every case solved"), WIDTH)


@click.command()
@click.argument("benchmark", type=click.Path(exists=True, path_type=Path))
@click.argument("image", type=click.Path(path_type=Path))
def main(benchmark: Path, image: Path) -> None:
    image.write_text(effort_plot(benchmark), encoding="utf-8")


if __name__ == "__main__":
    main()
