"""Each line of surface.txt is a promise to users' programs: none goes, and none comes by chance."""

from pathlib import Path

from tests.support.surface import shown, surface


def test_the_public_surface_is_the_listed_one(tmp_path):
    listed = set(Path(__file__).with_name("surface.txt").read_text().splitlines())
    found = surface(tmp_path)
    assert sorted(listed - found) == [], (
        "a break needs a gain for users, and a step in CHANGELOG.md"
    )
    assert sorted(shown(found) - listed) == [], (
        "the manual now shows these; to promise them, run "
        "python -m tests.support.surface tests/surface.txt"
    )
