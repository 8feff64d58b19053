import pytest
from click.shell_completion import BashComplete

from pipeline.cli import knightshift


@pytest.mark.parametrize(
    ("line", "offers"),
    [
        ("re", ["plain,retry", "plain,report"]),
        ("solve bo", ["file,bo"]),
        ("solve a.csv -o ru", ["dir,ru"]),
        ("solve --config c", ["file,c"]),
        ("retry ru", ["dir,ru"]),
        ("show --goal g", ["plain,guarini"]),
        ("solve --heuristic f", ["plain,flow"]),
        ("dataset --goal 6", ["plain,6x6"]),
    ],
)
def test_the_shell_is_offered_commands_paths_and_goals(monkeypatch, line, offers):
    monkeypatch.setenv("COMP_WORDS", f"knightshift {line}")
    monkeypatch.setenv("COMP_CWORD", str(len(line.split())))
    completer = BashComplete(knightshift, {}, "knightshift", "_KNIGHTSHIFT_COMPLETE")
    assert completer.complete().splitlines() == offers
