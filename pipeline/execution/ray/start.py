"""Starting a private Ray, or joining a cluster. All use of Ray's private API is in this file."""

import importlib
import logging
import os
import re
import secrets
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any
from unittest.mock import patch
from urllib.parse import urlsplit

from pipeline.errors import KnightshiftError, UsageError

CONNECT_SECONDS = 5
LONGEST_TEMPORARY_FOLDER = 16  # with all that Ray adds, a socket's path must fit in 107 bytes
SMALLEST_OBJECT_STORE = 200 * 2**20

_AGENT = re.compile(r"^ray::\w+Agent|/agent(/main)?\.py$")
_ALWAYS = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",  # or `uv run` uploads the folder and builds a new venv
    "RAY_DISABLE_FAILURE_SIGNAL_HANDLER": "1",  # or SIGTERM prints a stack trace
}


@contextmanager
def loopback_only() -> Iterator[None]:
    """Ray nodes started in this block listen on 127.0.0.1 alone, and call nobody."""
    with _environment({**_ALWAYS, "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}):
        from ray._private import node, ray_constants

        # The API server probes cloud metadata addresses. The monitors only cost time to start.
        unwanted: dict[str, Any] = dict.fromkeys(
            ("start_api_server", "start_monitor", "start_log_monitor"), lambda *_, **__: None
        )
        with (
            patch.object(ray_constants, "ENABLE_RAY_CLUSTER", False),  # if imported already
            patch.multiple(node.Node, **unwanted),
        ):
            yield


@contextmanager
def private_ray(cpus: int, shared_bytes: int) -> Iterator[None]:
    """A Ray for this process alone, of which no process or file is left afterwards."""
    with ExitStack() as stack:
        folder = tempfile.mkdtemp(prefix="knightshift-", dir=_short_temporary_folder())
        sweep_up = stack.enter_context(_sweeper(folder))
        stack.callback(shutil.rmtree, folder, ignore_errors=True)
        # Ray would otherwise keep a token in the home folder, which may not be writable.
        stack.enter_context(_environment({"RAY_AUTH_TOKEN": secrets.token_hex()}))
        stack.enter_context(loopback_only())
        stack.enter_context(_in_process_groups_of_their_own())
        stack.callback(_kill_private_ray, folder)
        try:
            _init(
                address="local",
                num_cpus=cpus,
                num_gpus=0,
                include_dashboard=False,
                object_store_memory=SMALLEST_OBJECT_STORE + shared_bytes,
                _temp_dir=folder,
                _system_config={"enable_metrics_collection": False, **_priority(cpus)},
            )
        except Exception as error:
            raise KnightshiftError(
                f"Ray could not start: {error}\n--in-process works without it."
            ) from error
        sweep_up(p.pid for p in _processes_of(folder) if _is_lasting(p))
        yield


@contextmanager
def joined_cluster(address: str) -> Iterator[None]:
    if address != "auto":
        _check_reachable(address)
    # One try: what answers but is no Ray would otherwise be asked again for many minutes.
    patience = {"RAY_gcs_server_port_wait_time_s": "1", "RAY_py_gcs_connect_timeout_s": "10"}
    with _environment({**_ALWAYS, **patience}):
        import ray

        try:
            try:
                _init(address=address)
            except Exception as error:
                raise UsageError(
                    f"cannot join the Ray cluster at {address}: {_gist(error)}\n"
                    "Give the head node's own port (6379 unless changed), and run this command "
                    "on one of the cluster's nodes."
                ) from error
            yield
        finally:
            ray.shutdown()


def is_running() -> bool:
    """Whether the caller of the API has started Ray already."""
    return "ray" in sys.modules and sys.modules["ray"].is_initialized()


def machine_size() -> tuple[int, int]:
    """CPUs and bytes of memory, within any limits of a container or an affinity mask."""
    with _environment({**_ALWAYS, "RAY_DISABLE_DOCKER_CPU_WARNING": "1"}):
        from ray._common.utils import get_system_memory
        from ray._private.utils import get_num_cpus

        cpus = int(get_num_cpus(override_docker_cpu_warning=True))
    if hasattr(os, "sched_getaffinity"):
        cpus = min(cpus, len(os.sched_getaffinity(0)))
    return max(cpus, 1), int(get_system_memory())


def _init(**options: Any) -> None:
    import ray
    from ray._private import ray_constants

    tokens = importlib.import_module("ray._raylet").AuthenticationTokenLoader.instance()
    tokens.reset_cache()  # it may hold an earlier Ray's
    # As a "client", it keeps the working directory off the workers' path, where a user's own
    # solver.py or numpy.py would come first; unless this package is being run from there.
    job = ray.job_config.JobConfig(_client_job=os.getcwd() != str(Path(__file__).parents[3]))
    on_sigterm = signal.getsignal(signal.SIGTERM)
    with (
        patch.object(ray_constants, "RAY_ENABLE_UV_RUN_RUNTIME_ENV", False),
        patch("ray._private.utils.set_sigterm_handler"),  # Ray's would skip all cleaning up
        patch("ray._private.worker.listen_error_messages"),  # it prints to standard output
    ):
        ray.init(job_config=job, log_to_driver=False, logging_level=logging.CRITICAL, **options)
    if threading.current_thread() is threading.main_thread() and on_sigterm is not None:
        signal.signal(signal.SIGTERM, on_sigterm)


def _priority(cpus: int) -> dict[str, int]:
    """Ray's workers yield to every other process, though a board's timeout runs on meanwhile."""
    return {"worker_niceness": 0} if cpus <= machine_size()[0] else {}


@contextmanager
def _in_process_groups_of_their_own() -> Iterator[None]:
    """A signal to the command's group must not end Ray while the driver is still talking to it."""
    from ray._private import services

    with patch.object(services, "ConsolePopen", partial(services.ConsolePopen, process_group=0)):
        yield


def _psutil() -> Any:
    import ray  # noqa: F401  (it brings its own psutil)

    return importlib.import_module("psutil")


def _processes_of(folder: str) -> set[Any]:
    """The children of this process that work in the folder, and their descendants."""
    psutil, found = _psutil(), set()
    for child in psutil.Process().children():
        with suppress(psutil.Error):
            if any(f"{folder}/" in word for word in child.cmdline()):
                found |= {child, *child.children(recursive=True)}
    return found


def _is_lasting(process: Any) -> bool:
    """Whether it lives as long as Ray does. A worker's process id may pass to a stranger."""
    with suppress(_psutil().Error):
        return process.ppid() == os.getpid() or any(map(_AGENT.search, process.cmdline()[:3]))
    return False


@contextmanager
def _sweeper(folder: str) -> Iterator[Callable[[Iterable[int]], None]]:
    """If this process is killed outright, Ray's agents linger for a minute and its folder for ever.

    A shell that waits for the end of its input removes them. Gives a function that names processes.
    """
    script = 'read pids; read _; kill -9 $pids; sleep 1; rm -rf "$0"'
    with subprocess.Popen(
        ["/bin/sh", "-c", script, folder],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        text=True,
        start_new_session=True,
    ) as shell:
        try:
            yield lambda pids: print(*pids, file=shell.stdin, flush=True)
        finally:
            shell.kill()


def _kill_private_ray(folder: str) -> None:
    """Nothing in it is worth a graceful end, which takes over a second."""
    import ray
    from ray._private import worker

    psutil, ours = _psutil(), _processes_of(folder)
    worker._global_node = None  # so that shutdown only disconnects
    try:
        ray.shutdown()
    finally:
        for process in ours:
            with suppress(psutil.Error):
                process.kill()
        _wait_until_dead(psutil, ours)


def _wait_until_dead(psutil: Any, processes: set[Any]) -> None:
    """An orphan's zombie is for init to collect, which in a container may be never."""
    for _ in range(100):
        _, alive = psutil.wait_procs(processes, timeout=0.02)
        with suppress(psutil.Error):
            if all(p.status() == psutil.STATUS_ZOMBIE and p.ppid() != os.getpid() for p in alive):
                return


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


def _gist(error: Exception) -> str:
    """Some of Ray's messages hold a whole traceback."""
    text = str(error).strip() or type(error).__name__
    return text.splitlines()[-1] if "Traceback" in text else text


def _short_temporary_folder() -> str:
    preferred = os.environ.get("RAY_TMPDIR") or tempfile.gettempdir()
    fits = len(os.fsencode(preferred)) <= LONGEST_TEMPORARY_FOLDER
    return preferred if fits and os.path.isdir(preferred) else "/tmp"


@contextmanager
def _environment(values: Mapping[str, str]) -> Iterator[None]:
    before = {name: os.environ.get(name) for name in values}
    os.environ.update(values)
    try:
        yield
    finally:
        for name, value in before.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value
