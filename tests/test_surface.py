"""Each line of surface.txt is a promise to users' programs: none goes, and none comes by chance."""

from pathlib import Path

from tests.support.surface import surface


def test_the_public_surface_is_the_listed_one(tmp_path):
    listed = set(Path(__file__).with_name("surface.txt").read_text().splitlines())
    found = surface(tmp_path)
    assert sorted(listed - found) == [], "these were released, and are gone or changed"
    assert sorted(found - listed) == [], (
        "these are new; if they are meant to be public, run "
        "python -m tests.support.surface tests/surface.txt"
    )
