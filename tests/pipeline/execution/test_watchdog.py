"""When an attempt is taken for stuck, on a clock of the test's own."""

from types import SimpleNamespace

import pytest

from pipeline.execution import watchdog
from pipeline.execution.attempts import Attempt, History
from pipeline.execution.pools import Pool, WorkerMonitor
from pipeline.execution.tasks import Task, TaskReport
from pipeline.execution.watchdog import Stuck, Watchdog
from pipeline.settings.execution import ExecutionSettings

STARTED = TaskReport("node", "host", 1, started=1.0)


class Scene:
    """A pool of one worker."""

    def __init__(self, monkeypatch):
        self.now, self.monitor = 0.0, WorkerMonitor(Pool(), ExecutionSettings(), None)
        monkeypatch.setattr(watchdog, "time", SimpleNamespace(monotonic=lambda: self.now))
        self.watchdog = Watchdog(self.monitor)

    def submit(self, **options):
        attempt = Attempt(Task(0, None, 1.0), **options)
        self.watchdog.watch(attempt)
        return attempt

    def start(self, **options):
        attempt = self.submit(**options)
        self.monitor.note_report(STARTED)
        self.watchdog.hear(attempt, STARTED)
        attempt.report = STARTED
        return attempt

    def wait(self, seconds=1000, beating=(), listening=1):
        """The first verdict, and after how many seconds it came."""
        for second in range(1, seconds + 1):
            self.now += 1
            self.watchdog.tick(listening)
            for attempt in beating:
                self.watchdog.hear(attempt, None)
            for attempt, verdict in self.watchdog.stuck():
                self.watchdog.forget(attempt)
                return verdict, second
        return None


@pytest.fixture
def scene(monkeypatch):
    return Scene(monkeypatch)


@pytest.mark.parametrize(("age", "patience"), [(1, 6), (100, 51)])
def test_silence_is_borne_in_proportion_to_the_task(scene, age, patience):
    assert scene.wait(age, beating=[scene.start()]) is None
    assert scene.wait() == (Stuck.SILENT, patience)


def test_work_that_met_silence_before_gets_longer(scene):
    scene.start(history=History(silences=1))
    assert scene.wait() == (Stuck.SILENT, 21)


def test_a_worker_that_comes_back_teaches_patience(scene):
    slow = scene.start()
    assert scene.wait(4) is scene.wait(1, beating=[slow]) is None
    assert scene.wait() == (Stuck.SILENT, 11)


def test_a_driver_that_does_not_listen_blames_nobody(scene):
    scene.start()
    assert scene.wait(listening=0) is None


def test_a_task_is_unclaimed_only_while_there_is_room_for_it(scene):
    running = scene.start()
    scene.submit()
    assert scene.wait(beating=[running]) is None
    scene.watchdog.forget(running)
    assert scene.wait() == (Stuck.UNCLAIMED, 11)


def test_a_short_task_timeout_does_not_blame_the_work_for_a_stopped_worker(scene):
    assert scene.wait(beating=[scene.start(timeout=2)]) == (Stuck.OVERDUE, 3)
    scene.start(timeout=2)
    assert scene.wait() == (Stuck.SILENT, 3)
    scene.start(timeout=2, history=History(silences=1))
    assert scene.wait() == (Stuck.OVERDUE, 3)
