"""A dataset's folder is its owner's to add to, to edit and to share."""

import shutil
import socket

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import yaml

import pipeline
from tests.support.runs import ROOT

OPTIONS = {"goal": "guarini", "lengths": "1..16", "per_length": 9, "in_process": True}


def contents(folder):
    files = (file for file in folder.rglob("*") if file.is_file() and file.name != "manifest.json")
    return {str(file.relative_to(folder)): file.read_bytes() for file in files}


def front_matter(folder):
    return yaml.safe_load((folder / "README.md").read_text().split("---\n")[1])


@pytest.fixture
def edited(tmp_path):
    pipeline.dataset(tmp_path, **OPTIONS)
    for name in "mine", "train-00007":
        pq.write_table(pa.table({"mine": [1]}), tmp_path / f"data/{name}.parquet")
    (tmp_path / "data/notes.txt").write_text("mine")
    with (tmp_path / "README.md").open("a") as card:
        card.write("\nlicense: ask me\nThanks to all.\n")
    return tmp_path


def test_the_same_command_keeps_the_users_files_and_edits_even_while_it_mends(edited):
    before = contents(edited)
    pipeline.dataset(edited, **OPTIONS)
    assert contents(edited) == before
    (edited / "data/train-00000.parquet").write_bytes(b"PAR1")
    (edited / "data/test-00000.parquet").unlink()
    pipeline.dataset(edited, **OPTIONS)
    assert contents(edited) == before


def test_a_file_whose_rows_were_edited_is_not_replaced(edited):
    pq.write_table(pq.read_table(file := edited / "data/train-00000.parquet")[:5], file)
    before, manifest = contents(edited), (edited / "manifest.json").read_text()
    with pytest.raises(pipeline.UsageError, match=r"train-00000.parquet has 5 rows.*move it away"):
        pipeline.dataset(edited, **OPTIONS)
    assert (contents(edited), (edited / "manifest.json").read_text()) == (before, manifest)


@pytest.mark.parametrize("line", ['license: "unknown"\n', "license:\n- mit\n- other\n"])
@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_a_new_licence_changes_only_the_licence(edited, line, end):
    fresh = (card := edited / "README.md").read_text()
    card.write_text(fresh.replace('license: "unknown"\n', line), newline=end)
    for licence in "mit", "no":
        pipeline.dataset(edited, license=licence, **OPTIONS)
        expected = fresh.replace('"unknown"', f'"{licence}"')
        expected = expected.replace(" -o DIR", f" --license {licence} -o DIR")
        assert card.read_bytes() == expected.replace("\n", end).encode()
        assert front_matter(edited)["license"] == licence


def test_a_card_of_the_users_own_is_left_as_it_is(edited, capsys):
    (edited / "README.md").write_text("Mine.\n")
    pipeline.dataset(edited, license="mit", **OPTIONS)
    assert (edited / "README.md").read_text() == "Mine.\n"
    assert "no line for the licence" in capsys.readouterr().err


def test_a_damaged_dataset_of_another_version_is_not_mixed_with_new_rows(tmp_path):
    folder = shutil.copytree(ROOT / "tests/fixtures/dataset-v2", tmp_path / "old")
    (folder / "data/test-00000.parquet").unlink()
    before = contents(folder)
    options = OPTIONS | {"lengths": "0..16", "per_length": 2, "effort": True}
    with pytest.raises(pipeline.UsageError, match="--overwrite makes a new dataset"):
        pipeline.dataset(folder, **options)
    assert contents(folder) == before


def test_nothing_in_it_names_the_machine_or_escapes_from_the_card(tmp_path, monkeypatch):
    monkeypatch.setattr(socket, "gethostname", lambda: "secret-host")
    (private := tmp_path / "secret-folder").mkdir()
    column = "x\n```\n# Injected"
    pq.write_table(pa.table({column: ["1*1/***/0*0", "bad"]}), private / "boards.parquet")
    options = {"goal": "guarini", "board_column": column, "license": "no", "in_process": True}
    pipeline.dataset(folder := tmp_path / "out", boards=private / "boards.parquet", **options)
    for file in filter(lambda file: file.is_file(), folder.rglob("*")):
        text = str(pq.read_table(file)) if file.suffix == ".parquet" else file.read_text()
        assert not any(word in text for word in ("secret", str(tmp_path))), file
    assert "Injected" not in (folder / "README.md").read_text()
    assert front_matter(folder)["license"] == "no"
    moved = private.rename(tmp_path / "elsewhere")
    assert pipeline.dataset(folder, boards=moved / "boards.parquet", **options).rows == 1
