import pytest

from pipeline.sampling import listing


@pytest.fixture(autouse=True)
def _narrow_listing(monkeypatch):
    """So that a goal with a quick table is sampled as a large one is."""
    monkeypatch.setattr(listing, "WIDEST_LAYER", 50)
