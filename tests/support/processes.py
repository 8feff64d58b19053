"""The command as a real process."""

import os
import subprocess
import sys
import time
from contextlib import suppress

import psutil

PATIENCE = 180  # seconds; a bound on a hang, not a measure of speed


def wait_until(condition, what):
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.02)
    return result


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


class Command:
    """`knightshift ...` in the background. Every process that it starts is remembered."""

    def __init__(self, *arguments, env=None, program=(sys.executable, "-m", "pipeline"), **options):
        self.process = subprocess.Popen(
            [*program, *map(str, arguments)],
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            env={**os.environ, **(env or {})},
            start_new_session=True,
            **options,
        )
        self.family = {psutil.Process(self.process.pid)}

    def living_family(self):
        for process in list(self.family):
            with suppress(psutil.NoSuchProcess):
                self.family |= set(process.children())
        return list(filter(is_alive, self.family))

    def wait_for(self, condition, what):
        def is_met():
            self.living_family()
            met = condition()
            assert met or self.process.poll() is None, f"no {what}: {self.finish().stderr}"
            return met

        return wait_until(is_met, what)

    def finish(self):
        stdout, stderr = self.process.communicate(timeout=PATIENCE)
        assert "Traceback" not in stderr, stderr
        return subprocess.CompletedProcess(
            self.process.args, self.process.returncode, stdout, stderr
        )

    def kill_family(self):
        for process in self.living_family():
            with suppress(psutil.NoSuchProcess):
                process.kill()
        if not self.process.stdout.closed:
            self.process.communicate()
