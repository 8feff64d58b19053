import gzip
import subprocess
import sys

import pytest

from tests.support.inputs import BOARDS
from tests.support.runs import CLASSIC_GOAL, reference

SEVEN = BOARDS[0]
UNSOLVED = "Unsolvable in less than 11 move(s).\n"


def judge_input(boards, empty="*"):
    rows = "".join(f"{board}/" for board in boards).replace("/", "\n").replace("*", empty)
    return f"{len(boards)}\n{rows}"


@pytest.fixture(scope="module")
def graded_boards():
    rows = reference("classic_by_length")
    return [row["board"] for row in rows], [int(row["true_length"]) for row in rows]


def test_scoi_at_every_length(knightshift, graded_boards):
    boards, lengths = graded_boards
    result = knightshift("judge", "scoi", input=judge_input(boards))
    assert result.stdout_bytes == b"".join(b"%d\n" % (n if n <= 15 else -1) for n in lengths)
    assert (result.exit_code, result.stderr) == (0, "")


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text.encode(),
        lambda text: text.replace(" \n", "\n").encode(),
        lambda text: text.replace("\n", " \n").encode(),
        lambda text: text.replace("\n", "\r\n\r\n").encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: text.encode() + b"\x1a",
        lambda text: gzip.compress(text.rstrip("\n").encode()),
    ],
)
def test_uva_however_it_is_saved(knightshift, graded_boards, saved):
    boards, lengths = graded_boards
    result = knightshift("judge", "uva", input=saved(judge_input(boards, " ")))
    assert result.stdout == "".join(
        f"Solvable in {n} move(s).\n" if n <= 10 else UNSOLVED for n in lengths
    )


def test_no_boards(knightshift):
    result = knightshift("judge", "scoi", input="0\n")
    assert (result.exit_code, result.stdout) == (0, "")


@pytest.mark.parametrize(
    ("problem", "text", "cause"),
    [
        ("scoi", "", "line 1: expected the number of boards, but found nothing"),
        ("scoi", "\n-1\n", "line 2: expected the number of boards, but found '-1'"),
        ("scoi", judge_input([SEVEN, SEVEN.replace("01001", "01x01")]), "line 10: 'x' is not"),
        ("scoi", judge_input([SEVEN.replace("01001", "0100")]), "line 5: the row has 4 squares"),
        ("scoi", judge_input([BOARDS[2][:-1]]), "line 6: the row has 4 squares"),
        ("uva", judge_input([SEVEN.replace("01001", "010011")], " "), "line 5: the row has 6"),
        ("uva", judge_input([SEVEN.replace("01001", "0100")], " "), "line 5: the row has 4"),
        ("scoi", judge_input([SEVEN, SEVEN.replace("*", "1")]), "line 7: from here to line 11"),
        ("scoi", "2" + judge_input([SEVEN])[1:], "line 1: 2 boards announced"),
        ("scoi", "1" + judge_input([SEVEN, SEVEN])[1:], "line 7: this is board 2"),
        ("scoi", judge_input([SEVEN[:-6]]), "line 2: the input ends after 4"),
    ],
)
def test_malformed_input_gets_a_line_number_and_no_answer(knightshift, problem, text, cause):
    result = knightshift("judge", problem, input=text)
    assert (result.exit_code, result.stdout) == (2, "")
    assert f"standard input, {cause}" in result.stderr


def test_words_may_share_a_line_as_scanf_reads_them(knightshift):
    text = f"2 {CLASSIC_GOAL}\n{SEVEN}".replace("/", " ")
    assert knightshift("judge", "scoi", input=text).stdout == "0\n7\n"


def test_judge_and_show_load_no_ray_no_arrow_and_no_table(tmp_path):
    (tmp_path / "in.txt").write_text(judge_input([CLASSIC_GOAL, SEVEN]))
    code = f"""
import sys
import solver.search.searcher
from pipeline.cli import knightshift
del solver.search.searcher.load_table
knightshift(["judge", "scoi", sys.argv[1]], standalone_mode=False)
knightshift(["show", "{SEVEN}"], standalone_mode=False)
assert not {{"ray", "pyarrow"}} & set(sys.modules)
"""
    output = subprocess.check_output([sys.executable, "-c", code, tmp_path / "in.txt"], text=True)
    assert output.startswith("0\n7\nSolved in 7 moves")
