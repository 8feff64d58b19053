import os
import shutil
import tempfile

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

# Each of these starts Ray, a process, an S3 server or a browser.
SLOW_FIXTURES = {"start", "cluster", "runtime", "endpoint", "shared_store", "browser"}


def pytest_configure(config):
    """One cache for the whole session, set before any kernel is defined, and not the user's."""
    config.addinivalue_line("markers", "slow: left out of `make quick`")
    if "KNIGHTSHIFT_CACHE" not in os.environ:
        os.environ["KNIGHTSHIFT_CACHE"] = folder = tempfile.mkdtemp(prefix="knightshift-cache-")
        config.add_cleanup(lambda: shutil.rmtree(folder, ignore_errors=True))


@pytest.hookimpl(tryfirst=True)  # before -m selects
def pytest_collection_modifyitems(items):
    for item in items:
        if SLOW_FIXTURES.intersection(item.fixturenames):
            item.add_marker("slow")
