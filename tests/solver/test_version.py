import ast
import io
import re
import shutil
import tokenize
from pathlib import Path

import pytest

import solver
from solver.version import SEARCH_VERSION, bare_code, search_version

SOLVER = Path(solver.__file__).parent


@pytest.fixture
def copy(tmp_path):
    return shutil.copytree(SOLVER, tmp_path / "solver", ignore=shutil.ignore_patterns("*.pyc"))


@pytest.mark.parametrize(
    "module", ["board/puzzle.py", "results.py", "jit/vectors.py", "routes/planner.py", "new.py"]
)
def test_it_changes_with_any_code_that_can_change_a_result(copy, module):
    with (copy / module).open("a") as file:
        file.write("LIMIT = 1\n")
    assert search_version(copy) != SEARCH_VERSION


def test_it_stays_when_comments_and_docstrings_change(copy):
    for file in copy.rglob("*.py"):
        text = re.sub(r'(?m)^( *""")(?=\w)', r"\1Reworded.\n\n", file.read_text())
        file.write_text("# It's new.\n\n" + text.replace("  # ", '  # "Reworded '), newline="\r\n")
    assert search_version(copy) == SEARCH_VERSION


def test_bare_code_loses_nothing_but_comments_and_docstrings():
    for file in SOLVER.rglob("*.py"):
        lines = file.read_bytes().splitlines()
        for node in ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.Expr) and isinstance(getattr(node.value, "value", 0), str):
                for number in range(node.lineno - 1, node.end_lineno):
                    lines[number] = b""
        # A body that was only a docstring is now empty, so tokens are compared and not trees.
        assert _tokens(bare_code(file.read_text())) == _tokens(b"\n".join(lines).decode()), file


def _tokens(source):
    tokens = tokenize.generate_tokens(io.StringIO(source).readline)
    return [each.string for each in tokens if each.string.strip() and each.type != tokenize.COMMENT]
