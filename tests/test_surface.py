"""What has been released stays: each line of surface.txt is a promise to users' programs."""

from pathlib import Path

from tests.support.surface import surface


def test_nothing_released_is_gone_or_changed(tmp_path):
    released = set(Path(__file__).with_name("surface.txt").read_text().splitlines())
    assert sorted(released - surface(tmp_path)) == []
