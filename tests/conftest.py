import os
import shutil
import tempfile

from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def pytest_configure(config):
    """One cache for the whole session, set before any kernel is defined, and not the user's."""
    if "KNIGHTSHIFT_CACHE" not in os.environ:
        os.environ["KNIGHTSHIFT_CACHE"] = folder = tempfile.mkdtemp(prefix="knightshift-cache-")
        config.add_cleanup(lambda: shutil.rmtree(folder, ignore_errors=True))
