"""The program that holds a private Ray. It prints one line, and stays until its input ends.

The line is `started ADDRESS`, `unsafe CAUSE` or `failed CAUSE`.
"""

import os
import signal
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any
from unittest.mock import patch

SMALLEST_OBJECT_STORE = 200 * 2**20

QUIET_RAY = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",  # or `uv run` uploads the folder and builds a new venv
    "RAY_DISABLE_FAILURE_SIGNAL_HANDLER": "1",  # or SIGTERM prints a stack trace
    "RAY_ACCEL_ENV_VAR_OVERRIDE_ON_ZERO": "0",  # or Ray 2.55 warns about GPUs
}
ON_LOOPBACK = QUIET_RAY | {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}


@contextmanager
def environment(values: Mapping[str, str]) -> Iterator[None]:
    before = {name: os.environ[name] for name in values if name in os.environ}
    os.environ.update(values)
    try:
        yield
    finally:
        for name in values:
            os.environ.pop(name, None)
        os.environ.update(before)


@contextmanager
def loopback_only() -> Iterator[None]:
    """Ray nodes started in this block listen on 127.0.0.1 alone, and call nobody."""
    with (
        environment(ON_LOOPBACK),
        patch("ray._private.ray_constants.ENABLE_RAY_CLUSTER", False),  # if imported already
        patch("ray._private.node.Node.start_api_server"),  # it probes cloud metadata addresses
    ):
        yield


def _check_stays_on_loopback() -> None:
    """Ray promises none of this, so a later version may lack it."""
    from ray._private import ray_constants

    if ray_constants.ENABLE_RAY_CLUSTER:
        raise AttributeError("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER has no effect")
    with loopback_only():
        pass


def _start(folder: str, workers: int, cpus: int, memory: int, shared_bytes: int) -> str:
    from ray._private.node import Node
    from ray._private.parameter import RayParams

    # Ray's workers yield to every other process, though a board's timeout runs on meanwhile.
    priority = {"worker_niceness": 0} if workers <= cpus else {}
    parameters: dict[str, Any] = {
        "node_ip_address": "127.0.0.1",
        "num_cpus": workers,
        "num_gpus": 0,
        "include_dashboard": False,
        "no_monitor": True,
        "include_log_monitor": False,
        "object_store_memory": SMALLEST_OBJECT_STORE + shared_bytes,
        "memory": memory * 2**20,
        "temp_dir": folder,
        "_system_config": {"enable_metrics_collection": False, **priority},
    }
    return str(Node(RayParams(**parameters), head=True, shutdown_at_exit=False).gcs_address)


def _answer() -> str:
    try:
        _check_stays_on_loopback()
    except (ImportError, AttributeError) as error:
        return f"unsafe {error}"
    try:
        with loopback_only():
            return f"started {_start(sys.argv[1], *map(int, sys.argv[2:]))}"
    except Exception as error:
        return f"failed {error}"


if __name__ == "__main__":
    os.environ.update(RAY_process_group_cleanup_enabled="0")  # so that workers stay in this group
    driver, sys.stdout = sys.stdout, sys.stderr
    try:
        print(*_answer().split(), file=driver, flush=True)
        sys.stdin.read()
    finally:
        os.killpg(0, signal.SIGKILL)
