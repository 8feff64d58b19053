"""Tasks on Ray Core. A coroutine for each one forwards its news, so none is ever polled."""

import asyncio
import pickle
import queue
import threading
import time
import uuid
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

import numpy as np
import ray
from ray import cloudpickle, exceptions
from ray.exceptions import RayError
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from pipeline.execution.job import Job
from pipeline.execution.pools import Event, Loss, Pool
from pipeline.execution.ray.task import make_task
from pipeline.execution.tasks import Task
from pipeline.store import outages

ANSWER_SECONDS = 30
NODES_SECONDS = 1.0  # between looks at the cluster's nodes
SHARED_FROM_BYTES = 2**16

_pickle: Callable[..., bytes] = cloudpickle.dumps
_nodes: Callable[[], list[dict[str, Any]]] = ray.nodes

_NODE_LOSSES = (exceptions.NodeDiedError, exceptions.ObjectLostError, exceptions.TaskCancelledError)


class RayLink:
    """What all the jobs on one Ray have in common."""

    def __init__(self) -> None:
        self.function = ray.remote(make_task())
        self.loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self.loop.run_forever, daemon=True)
        self._thread.start()
        self._shared: dict[tuple[int, int], tuple[Any, Any]] = {}

    def share(self, job: Job) -> list[Any]:
        """The job's pickle, then its large arrays. One that a job has had before is not resent."""
        arrays = []

        def keep_in_pickle(buffer: pickle.PickleBuffer) -> bool:
            array = np.frombuffer(buffer.raw(), np.uint8)
            if array.nbytes < SHARED_FROM_BYTES:
                return True
            arrays.append(array)
            return False

        pickled = _pickle(job, protocol=5, buffer_callback=keep_in_pickle)
        # Holding an array keeps its address from being used for another.
        shared = {}
        for array in arrays:
            address = array.ctypes.data, array.nbytes
            shared[address] = self._shared.get(address) or (array, ray.put(array))
        self._shared = shared or self._shared
        references = [shared[array.ctypes.data, array.nbytes][1] for array in arrays]
        return [pickled if len(pickled) < SHARED_FROM_BYTES else ray.put(pickled), *references]

    def cpus(self) -> int:
        return int(sum(node["Resources"].get("CPU", 0) for node in _living_nodes()))

    def close(self) -> None:
        async def cancel_all() -> None:
            tasks = asyncio.all_tasks() - {asyncio.current_task()}
            for task in tasks:
                task.cancel()
            await asyncio.gather(*filter(None, tasks), return_exceptions=True)

        asyncio.run_coroutine_threadsafe(cancel_all(), self.loop).result()
        self.loop.call_soon_threadsafe(self.loop.stop)
        self._thread.join()
        self._shared.clear()


class RayPool(Pool):
    def __init__(self, link: RayLink, job: Job, mode: str, task_memory: int) -> None:
        """A task asks for `task_memory` MiB."""
        super().__init__()
        self.mode, self._link, self._memory = mode, link, task_memory * 2**20
        self._function = self._with_options()
        self._job = [uuid.uuid4().hex, *link.share(job)]
        self._events: queue.SimpleQueue[Event] = queue.SimpleQueue()
        self._streams: dict[int, Any] = {}
        self._running_on: dict[int, str] = {}  # the node of each task that has been heard from
        self._slots: dict[str, int] = {}  # by node
        self._all_slots, self._counted = 0, float("-inf")

    def slots(self, nodes: Collection[str] | None = None) -> int:
        self._watch_nodes()
        return self._all_slots if nodes is None else sum(self._slots.get(n, 0) for n in nodes)

    def cpus(self) -> int:
        return self._link.cpus()

    @contextmanager
    def reserving(self, slots: int) -> Iterator[None]:
        # A group for each, as a group is met whole or not at all. They end with the driver.
        with ExitStack() as groups:
            for _ in range(slots):
                group = ray.util.placement_group([{"CPU": 1, "memory": self._memory}])
                groups.callback(ray.util.remove_placement_group, group)
            yield

    def submit(self, task: Task, nodes: Collection[str] = ()) -> None:
        function = self._function
        if nodes:
            among = {"ray.io/node-id": f"in({','.join(sorted(nodes))})"}
            function = self._with_options(label_selector=among)
        pickled = _pickle((task, outages.current_timeout()))
        stream = function.remote(task.heartbeat, pickled, *self._job)
        self._streams[task.attempt] = stream
        forward = self._forward(task.attempt, stream, is_confined=bool(nodes))
        asyncio.run_coroutine_threadsafe(forward, self._link.loop)

    def next_event(self, timeout: float) -> Event | None:
        self._watch_nodes()
        try:
            return self._events.get(timeout=timeout)
        except queue.Empty:
            return None

    def kill(self, attempt: int) -> None:
        if (stream := self._streams.pop(attempt, None)) is not None:
            ray.cancel(stream, force=True)

    def is_alive(self, node: str) -> bool:
        return any(each["NodeID"] == node for each in _living_nodes())

    def _with_options(self, **more: Any) -> Any:
        # Ray's own retries would hide a second start from the driver.
        return self._link.function.options(
            num_cpus=1, memory=self._memory, max_retries=0, enable_task_events=False, **more
        )

    def _watch_nodes(self) -> None:
        if time.monotonic() > self._counted + NODES_SECONDS:
            before = self._slots
            self._slots = {n["NodeID"]: self._slots_of(n["Resources"]) for n in _living_nodes()}
            self._all_slots, self._counted = sum(self._slots.values()), time.monotonic()
            if before.keys() - self._slots.keys():
                self._take_back_tasks()

    def _take_back_tasks(self) -> None:
        """Ray waits for minutes on a node that was cut off, with all like tasks queued behind.

        To Ray, a task that asks for one byte less is of another kind, with a queue of its own.
        """
        self._memory -= 1
        self._function = self._with_options()
        for attempt in list(self._streams):
            if self._running_on.get(attempt) not in self._slots:
                self._events.put((attempt, Loss("node_lost", "a node has left the cluster")))
                self.kill(attempt)

    def _slots_of(self, resources: dict[str, float]) -> int:
        return int(min(resources.get("CPU", 0), resources.get("memory", 0) // self._memory))

    async def _forward(self, attempt: int, stream: Any, is_confined: bool) -> None:
        try:
            async for reference in stream:
                news = await reference
                if isinstance(news, str):
                    news = Loss("failed", news)
                elif news is not None:
                    self._running_on[attempt] = news.node
                self._events.put((attempt, news))
        except Exception as error:
            self._events.put((attempt, _loss(error, is_confined)))
        finally:
            self._streams.pop(attempt, None)
            self._running_on.pop(attempt, None)


def ask_nodes(question: Callable[[], Any], nodes: Iterable[str]) -> dict[str, Any]:
    """Each node's answer. One that has gone, or is slow, is left out."""
    ask = ray.remote(num_cpus=0, max_retries=0)(question)
    asked = {
        ask.options(scheduling_strategy=NodeAffinitySchedulingStrategy(node, False)).remote(): node
        for node in nodes
    }
    answers = {}
    for ready in ray.wait(list(asked), num_returns=len(asked), timeout=ANSWER_SECONDS)[0]:
        with suppress(RayError):
            answers[asked[ready]] = ray.get(ready)
    return answers


def _living_nodes() -> list[dict[str, Any]]:
    return [node for node in _nodes() if node["Alive"]]


def _loss(error: Exception, is_confined: bool) -> Loss:
    if is_confined and isinstance(error, exceptions.TaskUnschedulableError):
        return Loss("node_lost", "the node that it was sent to has left the cluster")
    if isinstance(error, exceptions.OutOfMemoryError):
        return Loss("crashed", "Ray killed it, as the node ran out of memory", was_for_memory=True)
    if isinstance(error, exceptions.WorkerCrashedError):
        return Loss("crashed", "the worker process died")
    if isinstance(error, _NODE_LOSSES):
        return Loss("node_lost", str(error).strip().partition("\n")[0])
    return Loss("failed", f"Ray could not run a task: {str(error).strip()}")
