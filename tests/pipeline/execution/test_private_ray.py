"""The Ray that a command starts for itself."""

import os
import subprocess
import sys

import pytest
import ray
from ray._private.authentication.authentication_utils import is_token_auth_enabled

from pipeline.execution.ray import start

pytestmark = pytest.mark.slow

WRITE = """
import sys, ray._raylet
client = ray._raylet.GcsClient(address=sys.argv[1])
client.internal_kv_put(sys.argv[2].encode(), b"", True, timeout=5)
"""
ONE_TRY = {"RAY_py_gcs_connect_timeout_s": "5", "RAY_nums_py_gcs_reconnect_retry": "1"}


def test_it_has_the_usable_cpus_and_serves_only_those_with_its_token(tmp_path, monkeypatch):
    def write(key, environment):
        command = [sys.executable, "-c", WRITE, ray.get_runtime_context().gcs_address, key]
        environment = {**environment, **ONE_TRY, "HOME": str(tmp_path)}
        return subprocess.run(command, env=environment, capture_output=True).returncode

    monkeypatch.setenv("RAY_AUTH_MODE", "disabled")
    monkeypatch.setenv("SLURM_CPUS_PER_TASK", "1")
    with start.private_ray(None, 2000, 0) as connect:
        connect()
        assert ray.cluster_resources()["CPU"] == 1
        assert ray.get(ray.remote(lambda: 7).remote()) == 7
        assert write("ours", os.environ) == 0
        stranger = {name: text for name, text in os.environ.items() if "RAY_AUTH" not in name}
        assert write("a stranger's", stranger) != 0
        assert not ray.experimental.internal_kv._internal_kv_exists("a stranger's")
        assert ray.experimental.internal_kv._internal_kv_exists("ours")
    assert not is_token_auth_enabled()
