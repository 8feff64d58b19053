from xml.etree import ElementTree

import pytest

from benchmarks.manual_pictures import pictures
from tests.support.runs import ROOT


def words_of(file):
    return [text.text for text in ElementTree.parse(file).findall(".//{*}text")]


def test_the_manual_has_the_pictures_that_the_code_draws():
    images = ROOT / "docs" / "images"
    stale = [name for name, svg in pictures().items() if (images / name).read_text() != svg]
    assert stale == [], "run python -m benchmarks.manual_pictures docs/images"


@pytest.mark.parametrize(
    ("board", "captions"),
    [
        ("**0/**0/1*1", ["1 move, the fewest possible", "Move 1 of 1: c2a3"]),
        ("0*0/***/1*1", ["0 moves, the fewest possible"]),
        ("0*1/***/1*0", ["No solution"]),
    ],
)
def test_show_writes_a_picture(knightshift, tmp_path, board, captions):
    result = knightshift("show", board, "--goal", "guarini", "--svg", tmp_path / "a.svg")
    assert "start" in result.stdout
    assert words_of(tmp_path / "a.svg") == [*"abc321", *captions, "Goal"]


@pytest.mark.parametrize(("name", "cause"), [("in.csv", "is no SVG"), ("a/b.svg", "no folder")])
def test_a_picture_replaces_no_other_file(knightshift, tmp_path, name, cause):
    (tmp_path / "in.csv").write_text("board")
    result = knightshift("show", "0*0/***/1*1", "--goal", "guarini", "--svg", tmp_path / name)
    assert (result.exit_code, (tmp_path / "in.csv").read_text()) == (2, "board")
    assert cause in result.stderr
