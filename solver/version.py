"""Hashes of the source, which tell whether two builds can be mixed."""

import hashlib
from importlib import metadata
from pathlib import Path

_SOLVER = Path(__file__).parent
# Reading text, sampling, counting and caching have no say in a board's row.
_DECIDES_RESULTS = (
    "anytime/*.py board/geometry.py exact/walk.py flows/*.py heuristics/*.py ida/*.py "
    "routes/*.py searcher.py"
)


def source_hash(package: Path, *patterns: str, salt: str = "") -> str:
    digest = hashlib.sha256(salt.encode())
    for source in sorted(file for pattern in patterns for file in package.glob(pattern)):
        digest.update(source.read_bytes().replace(b"\r\n", b"\n"))
    return digest.hexdigest()[:12]


# Another HiGHS may return other dual values, and so change a count of nodes.
SEARCH_VERSION = source_hash(_SOLVER, *_DECIDES_RESULTS.split(), salt=metadata.version("highspy"))
SOLVER_VERSION = source_hash(_SOLVER, "**/*.py")
