import os

import pytest

from solver import host

MIB = 2**20


@pytest.fixture
def cgroups(tmp_path, monkeypatch):
    for name in "MEM_PER_NODE", "MEM_PER_CPU", "CPUS_ON_NODE", "CPUS_PER_TASK":
        monkeypatch.delenv(f"SLURM_{name}", raising=False)
    monkeypatch.setattr(host, "_CGROUPS", tmp_path)
    monkeypatch.setattr(host, "_OWN_CGROUPS", tmp_path / "own")
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(48)), raising=False)
    return tmp_path


def write_files(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(f"{text}\n")


@pytest.mark.parametrize(
    ("own", "limits"),
    [
        ("0::/", {"memory.max": 99 * MIB}),
        (
            "0::/a.slice/b.scope",
            {"a.slice/b.scope/memory.max": "max", "a.slice/memory.max": 99 * MIB},
        ),
        ("5:cpu:/\n4:memory:/slurm/job", {"memory/slurm/job/memory.limit_in_bytes": 99 * MIB}),
    ],
)
def test_a_limit_on_the_group_or_above_it_counts(cgroups, own, limits):
    write_files(cgroups, {"own": own, **limits})
    assert host.machine_memory() == 99 * MIB


def test_slurms_limits_count(cgroups, monkeypatch):
    monkeypatch.setenv("SLURM_MEM_PER_CPU", "30")
    monkeypatch.setenv("SLURM_CPUS_ON_NODE", "4")
    assert host.machine_memory() == 120 * MIB
    monkeypatch.setenv("SLURM_MEM_PER_NODE", "200")
    assert host.machine_memory() == 200 * MIB


def version_1(group, quota):
    return {f"cpu/{group}/cpu.cfs_quota_us": quota, f"cpu/{group}/cpu.cfs_period_us": 100_000}


@pytest.mark.parametrize(
    ("own", "limits", "cpus"),
    [
        ("0::/", {"cpu.max": "max 100000"}, 48),
        ("0::/", {"cpu.max": "6400000 100000"}, 48),
        ("0::/", {"cpu.max": "10000 100000"}, 1),
        ("0::/a/b", {"a/b/cpu.max": "800000 100000", "a/cpu.max": "250000 100000"}, 3),
        ("3:cpu,cpuacct:/a/b", version_1("a/b", -1) | version_1("a", 400_000), 4),
        ("4:cpuset:/other\n3:cpu,cpuacct:/", version_1("other", 100_000), 48),
    ],
)
def test_cpus_are_the_least_of_the_affinity_and_every_quota(cgroups, own, limits, cpus):
    write_files(cgroups, {"own": own, **limits})
    assert host.usable_cpus() == cpus


def test_slurms_cpus_count(cgroups, monkeypatch):
    monkeypatch.setenv("SLURM_CPUS_ON_NODE", "16")
    assert host.usable_cpus() == 16
    monkeypatch.setenv("SLURM_CPUS_PER_TASK", "4")
    assert host.usable_cpus() == 4


def test_a_failed_write_leaves_the_old_file_and_names_it(tmp_path):
    def write():
        with host.atomic_write(tmp_path / "file") as file:
            file.write(b"new")
            raise OSError(28, "No space left on device")

    (tmp_path / "file").write_bytes(b"old")
    with pytest.raises(OSError, match=r"No space left.*/file"):
        write()
    assert [each.read_bytes() for each in tmp_path.iterdir()] == [b"old"]
