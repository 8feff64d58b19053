import pytest

from pipeline import UsageError
from pipeline.settings.search import SolveSettings

DOTS = ".".join("a" * 200_000)


def load(folder, text):
    (folder / "k.toml").write_text(text)
    return SolveSettings.load(folder / "k.toml")


@pytest.mark.parametrize(
    "text",
    [
        f"timeout.{DOTS[:3001]} = 1",
        f"{DOTS} = 1",
        DOTS,
        f"[{DOTS}]",
        f"[[ {DOTS} ]]",
        f'goal = {{b = ",", {DOTS} = 1}}',
        " . ".join(["'a'", '"\\""'] * 20_000) + " = 1",
        "\n".join(f"k{n}.{DOTS[:31]} = 1" for n in range(20_000)),
    ],
    ids=["short", "long", "alone", "table", "tables", "inline", "quoted", "many"],
)
def test_keys_with_many_dots_are_refused_unparsed(tmp_path, text):
    with pytest.raises(UsageError, match=r"k\.toml: line \d+ has a key with dots"):
        load(tmp_path, text)


@pytest.mark.parametrize("depth", [150, 300, 450, 100_000])
@pytest.mark.parametrize("marks", [("[", "]"), ("{a.a=", "}")])
def test_a_deeply_nested_value_is_a_message(tmp_path, depth, marks):
    with pytest.raises(UsageError, match=r"k\.toml: "):
        load(tmp_path, f"timeout = {marks[0] * depth}1{marks[1] * depth}")


def test_dots_in_comments_and_values_are_no_keys(tmp_path):
    text = f"# {'.' * 999}, since 1.2.3.4\nboard-column = '{DOTS[:999]}'\ntimeout = 1.5"
    assert load(tmp_path, text).timeout == 1.5
