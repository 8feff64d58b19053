"""Real processes, stopped in the middle of a run on a private Ray."""

import ipaddress
import os
import re
import resource
import shlex
import signal
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pyarrow.parquet as pq
import pytest

from tests.support import runs, workloads
from tests.support.processes import wait_until


@pytest.fixture
def run(tmp_path):
    return tmp_path / "a run"


@pytest.fixture
def arguments(tmp_path, run):
    return ["solve", workloads.write_input(tmp_path), "-o", str(run), *workloads.FLAGS]


def wait_for_new_part(command, run):
    before = len(runs.part_files(run))
    command.wait_for(lambda: len(runs.part_files(run)) > before, "part")


def addresses_of(processes):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            for connection in process.net_connections("inet"):
                for end in filter(None, (connection.laddr, connection.raddr)):
                    address = ipaddress.ip_address(end.ip)
                    yield getattr(address, "ipv4_mapped", None) or address


def test_ctrl_c_says_how_to_resume_and_the_run_stays_on_loopback(start, arguments, run):
    command = start(*arguments, "--overwrite", "--workers", 2)
    wait_for_new_part(command, run)
    family = command.living_family()
    addresses = set(addresses_of(family))
    for _ in range(3):  # to the whole group, as a terminal does, and impatiently
        os.killpg(command.process.pid, signal.SIGINT)
        time.sleep(0.002)
    stopped = command.finish()

    assert len(family) > 4
    assert addresses
    assert all(address.is_loopback for address in addresses), addresses
    assert (stopped.returncode, stopped.stdout) == (130, "")
    wait_until(lambda: not command.living_family(), "Ray to end")
    resume = shlex.split(stopped.stderr.rpartition("To resume: ")[2])
    assert resume == ["knightshift", *arguments, "--workers", "2"]

    kept = {file: file.read_bytes() for file in runs.part_files(run)}
    again = start(*resume[1:])
    again.wait_for(lambda: again.process.poll() is not None, "end")
    assert (again.finish().returncode, again.living_family()) == (0, [])
    assert all(file.read_bytes() == data for file, data in kept.items())
    assert [s["outcome"] for s in runs.manifest(run)["sessions"]] == ["interrupted", "finished"]
    workloads.assert_as_if_clean(run)


@pytest.mark.parametrize(("stop", "exit_code"), [(signal.SIGTERM, 130), (signal.SIGKILL, -9)])
def test_a_killed_driver_leaves_no_process_and_no_obstacle(
    start, knightshift, arguments, run, stop, exit_code
):
    command = start(*arguments, "--workers", 2)
    wait_for_new_part(command, run)
    command.process.send_signal(signal.SIGSTOP)
    rival = knightshift(*arguments, "--overwrite")
    os.killpg(command.process.pid, stop)
    command.process.send_signal(signal.SIGCONT)

    assert rival.exit_code == 2
    assert f"in use by process {command.process.pid}" in rival.stderr
    assert command.finish().returncode == exit_code
    wait_until(lambda: not command.living_family(), "Ray to end with its driver")
    assert 0 < sum(len(pq.read_table(file)) for file in runs.part_files(run)) < workloads.ROWS

    assert knightshift(*arguments, "--in-process").exit_code == 0
    workloads.assert_as_if_clean(run)


def test_a_kill_while_ray_starts_leaves_no_process_and_no_folder(start, arguments):
    def ray_folder():
        for process in command.living_family():
            with suppress(psutil.Error):
                if found := re.search(
                    r"raylet .*?=(/\S*knightshift-\w+)/", " ".join(process.cmdline())
                ):
                    return Path(found[1])

    command = start(*arguments, "--workers", 2)
    folder = command.wait_for(ray_folder, "raylet")
    assert folder.exists()
    command.process.kill()
    wait_until(lambda: not command.living_family(), "Ray to end with its driver")
    assert not folder.exists()


def test_a_failed_write_stops_the_run_and_shows_no_half_part(start, knightshift, arguments, run):
    def fill_the_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (4_000, 4_000))

    workloads.clean_rows()  # so that nothing is left to compile
    failed = start(*arguments, "--in-process", preexec_fn=fill_the_disk).finish()
    assert failed.returncode == 1
    assert "could not write" in failed.stderr
    assert "To resume: knightshift solve" in failed.stderr
    assert not os.listdir(run / "results")

    assert knightshift(*arguments, "--in-process").exit_code == 0
    workloads.assert_as_if_clean(run)
