import pytest

from solver import host

MIB = 2**20


@pytest.fixture
def cgroups(tmp_path, monkeypatch):
    for name in "MEM_PER_NODE", "MEM_PER_CPU", "CPUS_ON_NODE":
        monkeypatch.delenv(f"SLURM_{name}", raising=False)
    monkeypatch.setattr(host, "_CGROUPS", tmp_path)
    monkeypatch.setattr(host, "_OWN_CGROUPS", tmp_path / "own")
    return tmp_path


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
    for name, text in {"own": own, **limits}.items():
        (cgroups / name).parent.mkdir(parents=True, exist_ok=True)
        (cgroups / name).write_text(f"{text}\n")
    assert host.machine_memory() == 99 * MIB


def test_slurms_limits_count(cgroups, monkeypatch):
    monkeypatch.setenv("SLURM_MEM_PER_CPU", "30")
    monkeypatch.setenv("SLURM_CPUS_ON_NODE", "4")
    assert host.machine_memory() == 120 * MIB
    monkeypatch.setenv("SLURM_MEM_PER_NODE", "200")
    assert host.machine_memory() == 200 * MIB


def test_a_failed_write_leaves_the_old_file_and_names_it(tmp_path):
    def write():
        with host.atomic_write(tmp_path / "file") as file:
            file.write(b"new")
            raise OSError(28, "No space left on device")

    (tmp_path / "file").write_bytes(b"old")
    with pytest.raises(OSError, match=r"No space left.*/file"):
        write()
    assert [each.read_bytes() for each in tmp_path.iterdir()] == [b"old"]
