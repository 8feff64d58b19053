"""Joining a cluster, or a private Ray that is started for this process alone."""

import importlib
import logging
import os
import re
import secrets
import signal
import socket
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any
from unittest.mock import patch
from urllib.parse import urlsplit

from pipeline.errors import KnightshiftError, UsageError
from pipeline.execution.job import WORKER_MEMORY
from pipeline.execution.ray import head
from pipeline.execution.ray.head import ON_LOOPBACK, QUIET_RAY, environment, loopback_only
from solver.host import usable_cpus

NEWEST_TESTED = "2.61.*"
CONNECT_SECONDS = 5
LONGEST_TEMPORARY_FOLDER = 16  # with all that Ray adds, a socket's path must fit in 107 bytes

# It waits for the end of its input, which comes however this process ends.
_CLEANER = 'read group; read _; kill -9 -$group; rm -rf "$0" || { sleep 1; rm -rf "$0"; }'


class NotPrivate(KnightshiftError):
    """The installed Ray lacks what keeps it from listening on the network, or from calling out."""


@contextmanager
def private_ray(
    workers: int | None, memory: int, shared_bytes: int
) -> Iterator[Callable[[], None]]:
    """Sets it starting, and gives the function that waits for it and connects.

    Of this Ray no process or file is left afterwards. Its workers have `memory` MiB in all. It has
    a process group of its own, so that Ctrl-C does not end it before the driver.
    """
    folder = tempfile.mkdtemp(prefix="knightshift-", dir=_short_temporary_folder())
    detached: dict[str, Any] = {"stdin": subprocess.PIPE, "text": True, "start_new_session": True}
    cpus = usable_cpus()
    workers = max(1, min(workers or cpus, memory // WORKER_MEMORY))
    arguments = map(str, [folder, workers, cpus, memory, shared_bytes])
    with ExitStack() as stack:
        cleaner = subprocess.Popen(
            ["/bin/sh", "-c", _CLEANER, folder], stderr=subprocess.DEVNULL, **detached
        )
        stack.enter_context(cleaner)
        stack.callback(_reread_environment)  # for a Ray that the caller starts afterwards
        # Ray would otherwise keep a token in the home folder, which may not be writable.
        token = {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": secrets.token_hex()}
        stack.enter_context(environment(ON_LOOPBACK | token))
        command = [sys.executable, "-P", head.__file__, *arguments]
        node = subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, **detached
        )
        stack.enter_context(node)
        print(node.pid, file=cleaner.stdin, flush=True)
        stack.callback(cleaner.communicate)
        yield lambda: stack.enter_context(_joined_private(node))


@contextmanager
def _joined_private(node: "subprocess.Popen[str]") -> Iterator[None]:
    import ray  # here, while the node starts

    assert node.stdout
    outcome, _, detail = node.stdout.readline().rstrip().partition(" ")
    if outcome == "unsafe":
        raise NotPrivate(
            f"Ray {ray.__version__} cannot be kept on this machine ({detail}), so none is "
            f"started. Install 'ray=={NEWEST_TESTED}', join a cluster with --address, or use "
            "--in-process."
        )
    with ExitStack() as stack:
        try:
            if outcome != "started":
                raise RuntimeError(detail or "its process ended")
            stack.enter_context(loopback_only())
            stack.enter_context(_connected(detail))
        except Exception as error:
            raise KnightshiftError(
                f"Ray could not start: {error}\n--in-process works without it."
            ) from error
        yield


@contextmanager
def joined_cluster(address: str) -> Iterator[None]:
    if address != "auto":
        _check_reachable(address)
    # One try: what answers but is no Ray would otherwise be asked again for many minutes.
    one_try = {"RAY_gcs_server_port_wait_time_s": "1", "RAY_py_gcs_connect_timeout_s": "10"}
    with environment(QUIET_RAY | one_try), ExitStack() as stack:
        try:
            stack.enter_context(_connected(address))
        except Exception as error:
            raise UsageError(
                f"cannot join the Ray cluster at {address}: {_why_not(error)}"
            ) from error
        yield


def is_running() -> bool:
    """Whether the caller of the API has started Ray already."""
    return "ray" in sys.modules and sys.modules["ray"].is_initialized()


@contextmanager
def _connected(address: str) -> Iterator[None]:
    import ray

    _reread_environment()
    # As a "client", it keeps the working directory off the workers' path, where a user's own
    # solver.py or numpy.py would come first; unless this package is being run from there.
    job = ray.job_config.JobConfig(_client_job=os.getcwd() != str(Path(__file__).parents[3]))
    on_sigterm = signal.getsignal(signal.SIGTERM)
    try:
        with (
            patch("ray._private.ray_constants.RAY_ENABLE_UV_RUN_RUNTIME_ENV", False),
            patch("ray._private.worker.listen_error_messages"),  # it would print into --json
        ):
            try:
                ray.init(address, job_config=job, log_to_driver=False, logging_level=logging.FATAL)
            except SystemExit:  # Ray's answer to SIGTERM
                raise KeyboardInterrupt from None
        if threading.current_thread() is threading.main_thread() and on_sigterm is not None:
            signal.signal(signal.SIGTERM, on_sigterm)  # Ray's would skip all cleaning up
        yield
    finally:
        ray.shutdown()


def _reread_environment() -> None:
    """Ray keeps the token and the mode of authentication that it first saw."""
    native = importlib.import_module("ray._raylet")
    native.AuthenticationTokenLoader.instance().reset_cache()
    native.Config.initialize("")


def _check_reachable(address: str) -> None:
    if "://" in address:
        raise UsageError(
            f"the Ray address {address} is not HOST:PORT. Run this command on one of the "
            "cluster's nodes, or send it there with `ray job submit`."
        )
    try:
        parts = urlsplit(f"//{address}")
        if not parts.hostname or parts.port is None:
            raise ValueError("an address is HOST:PORT, or auto")
        socket.create_connection((parts.hostname, parts.port), CONNECT_SECONDS).close()
    except (OSError, ValueError) as error:
        raise UsageError(f"no Ray cluster answers at {address}: {error}") from None


def _why_not(error: Exception) -> str:
    text = str(error).strip() or type(error).__name__
    if len(sides := re.findall(r"Ray: (\S+)\s+Python: (\S+)", text)) == 2:
        theirs, ours = (f"Ray {ray} on Python {python}" for ray, python in sides)
        return f"it runs {theirs}, and this command {ours}. Install the cluster's versions here."
    cause = text.splitlines()[-1] if "Traceback" in text else text
    if "token" in cause.lower():
        return cause  # which has the remedy
    return (
        f"{cause}\nGive the head node's own port (6379 unless changed), and run this command on "
        "one of the cluster's nodes."
    )


def _short_temporary_folder() -> str:
    preferred = os.environ.get("RAY_TMPDIR") or tempfile.gettempdir()
    fits = len(os.fsencode(preferred)) <= LONGEST_TEMPORARY_FOLDER
    return preferred if fits and os.path.isdir(preferred) else "/tmp"
