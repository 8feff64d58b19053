import gzip
import os
import threading

import pytest

from tests.support.inputs import BOARDS, read_boards
from tests.support.runs import assert_verified, results, write_boards


@pytest.mark.parametrize("kind", ["text", "parquet"])
def test_standard_input_is_solved_and_known_again(knightshift, tmp_path, kind):
    data = gzip.compress("\n".join(BOARDS).encode())
    if kind == "parquet":
        data = write_boards(tmp_path / "a.parquet", BOARDS).read_bytes()
    command = "solve", "-", "-o", tmp_path / "run", "--in-process"
    assert [knightshift(*command, input=data).exit_code for _ in range(2)] == [0, 0]
    assert results(tmp_path / "run")["board"].to_pylist() == BOARDS
    assert_verified(tmp_path / "run")
    other = knightshift(*command, input=BOARDS[0])
    assert (other.exit_code, "standard input" in other.stderr) == (2, True)


def test_a_named_pipe(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=pipe.write_text, args=["\n".join(BOARDS)], daemon=True).start()
    assert read_boards(pipe) == BOARDS
