"""The settings that say where work is done."""

import re
from dataclasses import dataclass

from pipeline.errors import UsageError
from pipeline.settings.options import Options, option

STORAGE_TIMEOUT = 600.0

_ENDPOINT = re.compile(r"(https?://)?([\w.-]+|\[[\w:.]+\])(:[0-9]+)?(/[\w./~%-]*)?", re.IGNORECASE)


def endpoint_url(text: str, source: str = "--s3-endpoint") -> str:
    """With its scheme. A faulty one is not shown, since it may hold a secret."""
    if not (found := _ENDPOINT.fullmatch(text.strip())):
        raise UsageError(
            f"{source} must be of the form https://HOST:PORT, with no user name, password or "
            "query; give the keys in the usual AWS places"
        )
    return found[0] if found[1] else f"https://{found[0]}"


@dataclass(frozen=True, kw_only=True)
class StorageSettings(Options):
    s3_endpoint: str | None = option(
        None, "An S3-compatible store; the usual AWS settings apply.", metavar="URL"
    )
    storage_timeout: float = option(
        STORAGE_TIMEOUT, "How long a failing S3 store is tried again.", metavar="SECONDS"
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.s3_endpoint:
            endpoint_url(self.s3_endpoint)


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
