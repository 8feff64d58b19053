"""What a task costs the driver, and a projection of how many cores one driver can feed.

Real Ray workers run tasks that only sleep, through the executor that `solve` uses. A driver
feels the rate of tasks, so few workers with short tasks load it as many with long ones would.
docs/scaling.md gives the method.

    python -m benchmarks.driver_load
"""

import random
import tempfile
import time
from collections.abc import Iterator
from dataclasses import asdict, dataclass

import click
import numpy as np
import pyarrow as pa

from pipeline.execution.job import Job, Numbers, Output
from pipeline.execution.planner import LONGEST_SLICE, TASKS_A_SECOND
from pipeline.execution.runtime import Runtime
from pipeline.execution.tasks import REPORTS_A_SECOND
from pipeline.settings.execution import ExecutionSettings
from pipeline.store.locations import Location
from pipeline.store.manifest import Manifest
from pipeline.store.output import OutputFolder
from pipeline.store.task_log import read_tasks
from pipeline.terminal import print_json
from solver.board.puzzle import GOALS

TARGET_CORES = 1000
_MOST_STARTING_ROUNDS = 20
_OFFERED_RATES = (50, 100, 200)  # tasks a second, if there were no gaps; then no sleep at all

# On TARGET_CORES: the usual task, and the shortest, as at a run's start and end.
TASK_LENGTHS = (LONGEST_SLICE, TARGET_CORES / TASKS_A_SECOND)


class Sleep(Job):
    """One row is one task, which writes and publishes a part as any other does."""

    schema = pa.schema({"row": pa.int64()})
    max_rows, fixed_parts = 1, True

    def __init__(self, seconds: float) -> None:
        self.seconds = seconds

    def work(self, rows: range, first: int, start_until: float) -> Iterator[Output]:
        # Uneven, or all workers would end at the same moment for ever.
        time.sleep(self.seconds * random.Random(first).uniform(0.5, 1.5))
        yield Output(len(rows))


@dataclass(frozen=True)
class Measurement:
    """Measured."""

    sleep_seconds: float
    workers: int
    tasks: int
    tasks_per_second: float
    driver_cpu_seconds: float  # for one task, over all of the driver's threads
    gap_median: float  # seconds from a worker's end of one task to its start of the next
    gap_mean: float
    gap_p95: float


@dataclass(frozen=True)
class Projection:
    """Derived, for tasks of one length."""

    task_seconds: float
    needed_rate: float  # tasks and progress reports a second, on TARGET_CORES
    use: float  # of TARGET_CORES
    most_cores: int  # at the best rate that any trial reached


@dataclass(frozen=True)
class DriverLoad:
    trials: list[Measurement]
    projections: list[Projection]


def measure_driver_load(workers: int = 64, seconds: float = 10.0) -> DriverLoad:
    """Four trials of at least `seconds` each. A worker needs about 100 MB."""
    with Runtime(ExecutionSettings(workers=workers, address="local")) as runtime:
        workers = _start_workers(runtime)
        loads = [*((workers / rate, rate) for rate in _OFFERED_RATES), (0, max(_OFFERED_RATES))]
        trials = [
            _trial(runtime, sleep, max(round(seconds * rate), 4 * workers)) for sleep, rate in loads
        ]
    return DriverLoad(trials, [project(length, trials) for length in TASK_LENGTHS])


def project(task_seconds: float, trials: list[Measurement]) -> Projection:
    """Each progress report is charged as a whole task, though a task sends two messages."""
    needed = TARGET_CORES / task_seconds + REPORTS_A_SECOND
    by_rate = sorted(trials, key=lambda trial: trial.tasks_per_second)
    # A gap speaks only for a load that its trial really reached.
    gap = next((each for each in by_rate if each.tasks_per_second >= needed), by_rate[-1]).gap_mean
    most_cores = max(by_rate[-1].tasks_per_second - REPORTS_A_SECOND, 0) * task_seconds
    use = min(task_seconds / (task_seconds + gap), most_cores / TARGET_CORES)
    return Projection(task_seconds, needed, use, int(most_cores))


def _start_workers(runtime: Runtime) -> int:
    """Ray starts a process only while tasks wait, so keep them waiting until all are there."""
    slots = runtime.pool(Sleep(0)).slots()  # fewer than were asked for, if memory is short
    for _ in range(_MOST_STARTING_ROUNDS):
        if _trial(runtime, slots / 16, 3 * slots).workers >= slots:
            break
    return slots


def _trial(runtime: Runtime, sleep: float, tasks: int) -> Measurement:
    manifest = Manifest(kind="sleep", goal=GOALS["classic"], settings={})
    with tempfile.TemporaryDirectory() as scratch:
        location = Location.of(scratch)
        with OutputFolder(location, manifest, fixed=(), entries=["parts"]) as folder:
            began = time.process_time()
            job, rows = Sleep(sleep), Numbers(tasks)
            runtime.fill(folder, location / "parts", job, rows)
            cpu_seconds = time.process_time() - began
            folder.finish({})
        log = read_tasks(location).sort_by([("worker", "ascending"), ("started", "ascending")])
    worker, started, ended = (log[name].to_numpy() for name in ("worker", "started", "ended"))
    gaps = (started[1:] - ended[:-1])[worker[1:] == worker[:-1]]
    steady = np.sort(started)[len(set(worker)) - 1 :]  # the first tasks all start at once
    return Measurement(
        sleep_seconds=sleep,
        workers=len(set(worker)),
        tasks=len(log),
        tasks_per_second=float((len(steady) - 1) / (steady[-1] - steady[0])),
        driver_cpu_seconds=cpu_seconds / len(log),
        gap_median=float(np.median(gaps)),
        gap_mean=float(gaps.mean()),
        gap_p95=float(np.quantile(gaps, 0.95)),
    )


def tables(load: DriverLoad) -> str:
    """In Markdown. docs/scaling.md has the main columns."""
    lines = [
        "| Mean sleep | Workers | Tasks | Tasks a second | Driver CPU a task "
        "| Gap: median | mean | 95th percentile |",
        "|---:" * 8 + "|",
    ]
    for trial in load.trials:
        costs = trial.driver_cpu_seconds, trial.gap_median, trial.gap_mean, trial.gap_p95
        lines.append(
            f"| {trial.sleep_seconds:.2f} s | {trial.workers} | {trial.tasks:,} "
            f"| {trial.tasks_per_second:.0f} | {' | '.join(f'{1e3 * s:.1f} ms' for s in costs)} |"
        )
    lines += [
        "",
        f"| Task length | Rate needed | Use of {TARGET_CORES:,} cores | Most cores |",
        "|---:" * 4 + "|",
        *(
            f"| {each.task_seconds:g} s | {each.needed_rate:.0f} | {each.use:.1%} "
            f"| {each.most_cores:,} |"
            for each in load.projections
        ),
    ]
    return "\n".join(lines)


@click.command(help=__doc__.partition("\n")[0])
@click.option("--workers", type=click.IntRange(1), default=64, show_default=True)
@click.option("--seconds", type=click.FloatRange(0), default=10.0, help="For each trial.")
@click.option("--json", "as_json", is_flag=True)
def main(workers: int, seconds: float, as_json: bool) -> None:
    load = measure_driver_load(workers, seconds)
    if as_json:
        print_json(asdict(load))
    else:
        click.echo(tables(load))


if __name__ == "__main__":
    main()
