"""Only the user's own settings choose a store, and no password in them is shown or stored."""

import json
import shutil

import pytest

import pipeline
from pipeline.store.locations import Location
from pipeline.store.manifest import read_manifest
from tests.support import runs
from tests.support.s3 import ENVIRONMENT, running_store

WITH_PASSWORD = "http://me:hunter2@127.0.0.1:9"


@pytest.fixture
def aws_config(tmp_path, monkeypatch):
    for name in ("AWS_ENDPOINT_URL", "AWS_ENDPOINT_URL_S3", "AWS_PROFILE"):
        monkeypatch.delenv(name, raising=False)
    for name, value in (ENVIRONMENT | {"AWS_CONFIG_FILE": str(tmp_path / "config")}).items():
        monkeypatch.setenv(name, value)
    return tmp_path / "config"


def test_a_flag_comes_before_the_environment_and_that_before_the_profile(aws_config, monkeypatch):
    def endpoint(flag=None):
        return Location.of("s3://bucket/key", flag).s3_endpoint

    aws_config.write_text(
        "[default]\nendpoint_url = http://127.0.0.1:1\n[profile aws]\n"
        "[profile lab]\nservices = lab\n[services lab]\ns3 =\n  endpoint_url = http://127.0.0.1:2\n"
    )
    assert endpoint() == "http://127.0.0.1:1"
    monkeypatch.setenv("AWS_PROFILE", "aws")
    assert endpoint() is None
    monkeypatch.setenv("AWS_PROFILE", "lab")
    assert endpoint() == "http://127.0.0.1:2"
    monkeypatch.setenv("AWS_ENDPOINT_URL", "http://127.0.0.1:3")
    assert endpoint() == "http://127.0.0.1:3"
    assert endpoint("127.0.0.1:4") == "https://127.0.0.1:4"


def test_a_retry_asks_the_users_store_and_never_the_one_in_a_manifest(tmp_path, monkeypatch):
    options = {"goal": "guarini", "in_process": True}
    with running_store("theirs") as named, running_store("theirs") as own:  # of the same objects
        Location.of("s3://theirs/in.txt", named.endpoint).write_bytes(b"1*1/***/0*0\n")
        pipeline.solve("s3://theirs/in.txt", tmp_path / "a", s3_endpoint=named.endpoint, **options)
        runs.part_files(tmp_path / "a")[0].unlink()
        named.requests.clear()
        monkeypatch.setenv("AWS_ENDPOINT_URL", own.endpoint)
        assert pipeline.retry(tmp_path / "a", tmp_path / "b", **options).statuses["solved"] == 1
    assert not named.requests


def test_other_libraries_get_our_endpoint_region_and_keys():
    with running_store("lent") as store:
        access = Location.of("s3://lent/table", store.endpoint).s3_access()
    assert (access.endpoint, access.region) == (store.endpoint, "us-east-1")
    assert (access.access_key, access.secret_key) == ("test", "test")
    assert "test" not in repr(access)


@pytest.mark.parametrize(
    "way", ["flag", "no scheme", "query", "config", "environment", "profile", "address"]
)
def test_a_password_is_refused_and_not_shown(way, aws_config, knightshift, tmp_path, monkeypatch):
    (tmp_path / "k.toml").write_text(f's3-endpoint = "{WITH_PASSWORD}"')
    local, remote = ["-o", tmp_path / "out"], ["-o", "s3://bucket/out"]
    if way == "environment":
        monkeypatch.setenv("AWS_ENDPOINT_URL", WITH_PASSWORD)
    if way == "profile":
        aws_config.write_text(f"[default]\nendpoint_url = {WITH_PASSWORD}\n")
    flags = {
        "flag": [*local, "--s3-endpoint", WITH_PASSWORD],
        "no scheme": [*local, "--s3-endpoint", "me:hunter2/x@127.0.0.1:9"],
        "query": [*local, "--s3-endpoint", "http://127.0.0.1:9/?password=hunter2"],
        "config": [*local, "--config", tmp_path / "k.toml"],
        "address": ["-o", "s3://me:hunter2/x@bucket/out", "--s3-endpoint", "http://127.0.0.1:9"],
    }
    done = knightshift("generate", "-n", 1, "--storage-timeout", 0, *flags.get(way, remote))
    assert done.exit_code == 2
    assert "password" in done.stderr
    assert "hunter2" not in done.output
    assert not (tmp_path / "out").exists()


def test_a_password_that_an_earlier_release_stored_is_not_read(tmp_path):
    run = shutil.copytree(runs.ROOT / "tests/fixtures/mixed-run-v2", tmp_path / "run")
    manifest = runs.manifest(run)
    manifest["settings"]["s3_endpoint"] = WITH_PASSWORD
    (run / "manifest.json").write_text(json.dumps(manifest))
    assert b"hunter2" not in read_manifest(Location.of(run)).to_json()
