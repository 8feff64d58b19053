"""Hosts on one machine: each has its own network, processes, name and home, and no route out."""

import os
import subprocess
from contextlib import contextmanager, suppress

import psutil

from tests.support.processes import Command, is_alive, wait_until

NETWORK = "10.77.0"


def _run(command, *prefix):
    subprocess.run([*prefix, "sh", "-ec", command], check=True)


def make_switch():
    """The bridge that joins the hosts. It is made only in an empty network namespace."""
    is_online = any(interface.isup for interface in psutil.net_if_stats().values())
    assert not is_online, "run this with `make drill`"
    _run("ip link set lo up; ip link add switch type bridge")
    _run(f"ip addr add {NETWORK}.1/24 dev switch; ip link set switch up")


class Host:
    """All hosts have their home at one path, and each sees only its own there."""

    _numbers = iter(range(2, 255))

    def __init__(self, name, home):
        number = next(self._numbers)
        self.ip, self.home, self._port = f"{NETWORK}.{number}", home, f"port{number}"
        self._commands = []
        namespaces = "--net", "--uts", "--pid", "--mount-proc", "--kill-child"
        self._unshare = subprocess.Popen(["unshare", *namespaces, "sh", "-c", "sleep 1d & wait"])
        [self._init] = wait_until(psutil.Process(self._unshare.pid).children, name)
        wait_until(self._init.children, name)
        self._enter = "nsenter", "--all", f"--target={self._init.pid}", f"--wd={os.getcwd()}"
        _run(f"ip link add {self._port} type veth peer name eth0 netns {self._init.pid}")
        _run(f"ip link set {self._port} master switch up")
        _run(
            f"hostname {name}; mount -t tmpfs home {home}; mount -t tmpfs shm /dev/shm;"
            f"ip link set lo up; ip addr add {self.ip}/24 dev eth0; ip link set eth0 up",
            *self._enter,
        )

    def start(self, *words, **environment):
        environment = {"HOME": self.home, "TMPDIR": self.home, **environment}
        self._commands.append(Command(*words, program=self._enter, env=environment))
        return self._commands[-1]

    def running_task(self):
        """Its process, if there is one just now."""
        with suppress(psutil.NoSuchProcess):
            processes = (each for command in self._commands for each in command.living_family())
            return next((each for each in processes if "ray::knightshift" in each.name()), None)

    def pause_in_a_task(self):
        """So that a fault cannot fall between two tasks. Gives the paused process."""

        def try_to_pause():
            if process := self.running_task():
                process.suspend()
                if self.running_task() == process:
                    return process
                process.resume()
            return None

        return wait_until(try_to_pause, "a task")

    @contextmanager
    def link_cut(self):
        """Silently: packets vanish, and no connection is told."""
        _run(f"ip link set {self._port} nomaster")
        yield
        _run(f"ip link set {self._port} master switch")

    def power_off(self):
        self._unshare.kill()
        self._unshare.wait()
        wait_until(lambda: not is_alive(self._init), "the host to end")
        for command in self._commands:
            command.kill_family()
