import re
import shlex
import subprocess
import sys

import pytest

from tests.support import runs

PAGE = (runs.ROOT / "docs" / "getting-started.md").read_text()


def test_the_drawing_is_what_show_prints(knightshift):
    command, drawing = re.search(r"```console\n\$ (.*?)\n(.*?)```", PAGE, re.DOTALL).groups()
    assert knightshift(*shlex.split(command)[1:]).stdout == drawing


@pytest.mark.slow
def test_every_command_works(knightshift, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for line in "".join(re.findall(r"```sh\n(.*?)```", PAGE, re.DOTALL)).splitlines():
        program, *arguments = shlex.split(line)
        if program == "python3":
            checked = subprocess.check_output([sys.executable, *arguments], text=True)
        else:
            result = knightshift(*arguments)
            assert result.exit_code == 0, (line, result.stderr)

    assert runs.results(tmp_path / "runs/classic")["status"].to_pylist() == ["solved"] * 1000
    assert runs.results(tmp_path / "runs/6x6")["board"][0].as_py() in checked
    assert runs.results(tmp_path / "runs/8x8")["upper_bound"].null_count == 0
