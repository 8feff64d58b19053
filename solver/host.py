"""What the solver and the pipeline ask of the machine: a cache, CPUs, memory and safe writes."""

import math
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

import platformdirs
import psutil

_CGROUPS, _OWN_CGROUPS = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")


def cache_folder() -> Path:
    chosen = os.environ.get("KNIGHTSHIFT_CACHE") or platformdirs.user_cache_dir("knightshift")
    return Path(os.path.abspath(os.path.expanduser(chosen)))


def usable_cpus() -> int:
    """The CPUs that this process may use, under its affinity, a cgroup's quota and Slurm."""
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    limits = [allowed or 1, _slurm("CPUS_PER_TASK"), _slurm("CPUS_ON_NODE")]
    for group in _cgroups("cpu"):
        match _numbers_in(group, "cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us"):
            case [quota, period]:
                limits.append(math.ceil(quota / period))
    return min(filter(None, limits))


def machine_memory() -> int:
    """The bytes that this process may use, under a container's, systemd's or Slurm's limit."""
    slurms = _slurm("MEM_PER_NODE") or _slurm("MEM_PER_CPU") * _slurm("CPUS_ON_NODE")
    limits = [psutil.virtual_memory().total, slurms * 2**20]
    for group in _cgroups("memory"):
        limits += _numbers_in(group, "memory.max", "memory.limit_in_bytes")
    return min(filter(None, limits))


def _slurm(name: str) -> int:
    """0 if it is not set. Not every site enforces Slurm's limits through cgroups."""
    text = os.environ.get(f"SLURM_{name}", "")
    return int(text) if text.isdecimal() else 0


def _cgroups(controller: str) -> Iterator[Path]:
    """This process's group and all above it, in version 1 or 2: any of them may set a limit."""
    for line in _OWN_CGROUPS.read_text().splitlines() if _OWN_CGROUPS.exists() else ():
        _, controllers, path = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            root, group = _CGROUPS / (controllers and controller), Path(path.lstrip("/"))
            yield from (root / folder for folder in (group, *group.parents))


def _numbers_in(group: Path, *names: str) -> list[int]:
    """Of those files that exist. The words for no limit, max and -1, are left out."""
    words = []
    for name in names:
        with suppress(OSError):
            words += (group / name).read_text().split()
    return [int(word) for word in words if word.isdecimal()]


@contextmanager
def atomic_write(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` whole or not at all, even after a power cut."""
    draft = Path(path).with_name(f".{uuid.uuid4().hex}.draft")
    try:
        with draft.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:
        if error.errno and error.filename in (None, str(draft)):
            raise OSError(error.errno, error.strerror, os.fspath(path)) from None
        raise
    finally:
        with suppress(OSError):
            draft.unlink()
