"""Where exact tables and compiled code are kept between runs."""

import os
import sys
from pathlib import Path


def cache_folder() -> Path:
    if chosen := os.environ.get("KNIGHTSHIFT_CACHE"):
        return Path(os.path.abspath(os.path.expanduser(chosen)))
    default = "~/Library/Caches" if sys.platform == "darwin" else "~/.cache"
    return Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser(default)) / "knightshift"
