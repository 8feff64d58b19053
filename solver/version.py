"""Hashes of the source, which tell whether two builds can be mixed."""

import hashlib
import re
from importlib import metadata
from pathlib import Path

_SOLVER = Path(__file__).parent
# All the rest may change a board's row, so a new module counts until it is listed here.
_NO_SAY_IN_RESULTS = (
    "__init__.py api.py analysis/*.py certificates/* host.py version.py "
    "board/spellings.py heuristics/trial.py jit/cache.py search/kept.py"
)
# Strings are matched so that a # within one is kept.
_DOCSTRING_STRING_OR_COMMENT = re.compile(
    r"""^ *"{3}(?s:.*?)"{3}|(?P<string>(?P<quote>"{3}|"|')(?s:\\.|.)*?(?P=quote))|#.*""",
    re.MULTILINE,
)


def source_hash(package: Path, *patterns: str) -> str:
    """Of every byte, comments included: for compiled code, where a false match would be fatal."""
    digest = hashlib.sha256()
    for source in sorted(file for pattern in patterns for file in package.glob(pattern)):
        digest.update(source.read_bytes().replace(b"\r\n", b"\n"))
    return digest.hexdigest()[:12]


def search_version(package: Path) -> str:
    """A hash of the code that can change a result, without its comments and docstrings."""
    left_out = {file for pattern in _NO_SAY_IN_RESULTS.split() for file in package.glob(pattern)}
    sources = sorted(set(package.rglob("*.py")) - left_out)
    code = [bare_code(source.read_text(encoding="utf-8")) for source in sources]
    # Another HiGHS may return other dual values, and so change a count of nodes.
    return hashlib.sha256(repr((code, metadata.version("highspy"))).encode()).hexdigest()[:12]


def bare_code(source: str) -> str:
    """Python's own parser would add a fifth of a second to each command."""
    lines = _DOCSTRING_STRING_OR_COMMENT.sub(r"\g<string>", source).splitlines()
    return "\n".join(filter(None, map(str.rstrip, lines)))


SEARCH_VERSION = search_version(_SOLVER)
SOLVER_VERSION = source_hash(_SOLVER, "**/*.py")
