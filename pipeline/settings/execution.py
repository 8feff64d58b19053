"""The settings that say where work is done."""

from dataclasses import dataclass

from pipeline.errors import UsageError
from pipeline.settings.options import Options, option

STORAGE_TIMEOUT = 600.0


@dataclass(frozen=True, kw_only=True)
class StorageSettings(Options):
    s3_endpoint: str | None = option(
        None, "An S3-compatible store; the usual AWS settings apply.", metavar="URL"
    )
    storage_timeout: float = option(
        STORAGE_TIMEOUT, "How long a failing S3 store is tried again.", metavar="SECONDS"
    )


@dataclass(frozen=True, kw_only=True)
class ExecutionSettings(StorageSettings):
    """Where the work is done. None of these changes a result."""

    workers: int | None = option(
        None, "Boards searched at once.  [default: every CPU]", minimum=1, maximum=100_000
    )
    address: str | None = option(
        None,
        "An existing Ray cluster, or auto; RAY_ADDRESS counts too.  [default: a private local Ray]",
        metavar="HOST:PORT",
    )
    wait_for_workers: float = option(
        300.0, "How long to wait for a cluster that has no usable worker.", metavar="SECONDS"
    )
    in_process: bool = option(False, "Work in this process, without Ray.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.in_process and self.address:
            raise UsageError("--in-process uses no cluster, so it cannot go with --address")

    def names_a_place(self) -> bool:
        """Whether a setting says where to work, or speaks of workers or their tasks."""
        waits = self.wait_for_workers != ExecutionSettings.wait_for_workers
        task_timeout = getattr(self, "task_timeout", None)  # which only Ray can enforce
        return bool(self.in_process or self.workers or self.address or waits or task_timeout)
