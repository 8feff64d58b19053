from dataclasses import dataclass

import numpy as np
import pytest

from pipeline import UsageError
from pipeline.settings.options import MAX_CONFIG_BYTES, Options, gather, option
from pipeline.settings.search import Settings
from pipeline.store.locations import Location
from pipeline.terminal import plain


def test_flags_win_over_the_file_and_the_file_over_the_defaults(tmp_path):
    (config := tmp_path / "c.toml").write_text("max-length = 15\nmax_nodes = 9\ntimeout = 5")
    settings = Settings.load(config, timeout=0, max_nodes=None, workers=np.int64(3))
    assert settings == Settings(max_length=15, max_nodes=9, timeout=0.0, workers=3)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_config_as_windows_saves_it(tmp_path, encoding):
    (config := tmp_path / "c.toml").write_bytes('goal = "6x6"\r\n'.encode(encoding))
    assert Settings.load(config).goal == "6x6"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("timout = 5", "no setting 'timout'; did you mean timeout"),
        ("overwrite = true", "--overwrite is a flag only"),
        ("workers = 0", "--workers must be at least 1, not 0"),
        ("workers = true", "--workers must be a whole number"),
        ("workers = 1.5", "--workers must be a whole number"),
        ('timeout = "60"', "--timeout must be a number"),
        ("timeout = nan", "--timeout must be at least 0, not nan"),
        ("timeout = inf", "--timeout must be at most"),
        ("max-length = 9999999999", "--max-length must be at most"),
        ('heuristic = "best"', "--heuristic must be one of auto, exact"),
        ("max-length = 1\nmax_length = 2", "set twice"),
        ("[solve]\nworkers = 1", "no setting 'solve'"),
        ("workers = ", "not valid TOML"),
        pytest.param("#" * (MAX_CONFIG_BYTES + 1), "at most 1,048,576 bytes", id="huge"),
    ],
)
def test_a_bad_config_is_refused_with_its_name_and_the_cause(tmp_path, text, message):
    (config := tmp_path / "c.toml").write_text(text)
    with pytest.raises(UsageError, match=f"c.toml: .*{message}"):
        Settings.load(config)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"config": "/no/such.toml"}, "cannot read the config file"),
        ({"goal": "11/11"}, "no empty square"),
        ({"in_process": True, "address": "auto"}, "cannot go with --address"),
        ({"worker": 2}, "did you mean workers"),
    ],
)
def test_bad_arguments(given, message):
    with pytest.raises(UsageError, match=message):
        Settings.load(**given)


def test_a_command_may_add_settings_and_make_others_repeatable(tmp_path):
    @dataclass(frozen=True, kw_only=True)
    class Own(Options):
        workers: tuple[int, ...] = option((1,), "", minimum=1)

    (config := tmp_path / "c.toml").write_text("workers = [1, 2]\ntimeout = 3")
    assert gather(config, {"workers": ()}, Own, Settings) == [{"workers": (1, 2)}, {"timeout": 3}]


def test_locations_mean_the_same_in_any_working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert Location.of("a/../b/") == Location.of(f"file://{tmp_path}/b")
    assert str(Location.of("S3://bucket//run/") / "results") == "s3://bucket/run/results"
    for wrong in ("", "s3://", "ftp://host/file"):
        with pytest.raises(UsageError):
            Location.of(wrong)


def test_a_users_text_cannot_drive_the_terminal():
    assert plain("骑士\x1b[2J\r\u202e") == "骑士\\x1b[2J\\r\\u202e"
