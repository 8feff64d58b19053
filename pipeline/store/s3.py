"""The clients of an S3 store. Arrow's moves the data; boto3's makes the conditional requests.

boto3 is slow to import, so each function that needs it imports it. A path is bucket/key.
"""

import base64
import hashlib
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import Any, NamedTuple

from pyarrow import fs

from pipeline.errors import UsageError
from pipeline.settings.execution import endpoint_url
from pipeline.store.outages import transient_cause

CONNECT_SECONDS, REQUEST_SECONDS = 5, 30
MOST_KEYS = 1000  # that one request removes

_OTHER_REGION = re.compile(r"the bucket is located in '([\w-]+)'")


@dataclass(frozen=True)
class S3Access:
    """For a library that has an S3 client of its own. Without keys, access is anonymous."""

    endpoint: str | None  # None for AWS itself
    region: str
    access_key: str | None = field(default=None, repr=False)
    secret_key: str | None = field(default=None, repr=False)
    session_token: str | None = field(default=None, repr=False)


class S3Object(NamedTuple):
    data: bytes
    etag: str
    modified: float  # Unix time, by the store's clock


class ConditionFailed(OSError):
    """The object is not as the request expected it, and has been left alone."""


class Unsupported(OSError):
    """The store does not know a request, or one of its headers."""


class Bucket:
    """Nothing here waits out an outage. Get one from `bucket`."""

    def __init__(self, name: str, endpoint: str | None) -> None:
        self._name, self._endpoint = name, endpoint

    @cached_property
    def filesystem(self) -> fs.S3FileSystem:
        """Arrow's client, in the bucket's own region."""
        region = os.environ.get("AWS_REGION") or os.environ.get("AWS_DEFAULT_REGION")
        found = self._in_region(
            region if region or self._endpoint else fs.resolve_s3_region(self._name)
        )
        try:
            found.get_file_info(self._name)
        except OSError as error:
            if other := _OTHER_REGION.search(str(error)):
                return self._in_region(other[1])
            if transient_cause(error):  # otherwise a policy may allow only the bucket's keys
                raise
        return found

    def access(self) -> S3Access:
        with _as_os_errors():
            found = self._session.get_credentials()
            keys = found.get_frozen_credentials()[:3] if found else ()
        return S3Access(self._endpoint, self._region, *keys)

    def get(self, path: str) -> S3Object | None:
        try:
            with _as_os_errors():
                reply = self._client.get_object(Bucket=self._name, Key=_key(path))
                data = reply["Body"].read()
        except ConditionFailed:
            return None
        return S3Object(data, reply["ETag"], reply["LastModified"].timestamp())

    def put_if(self, path: str, data: bytes, etag: str | None) -> str:
        """Replace the object of this ETag, or make one where there is none. Gives the new ETag."""
        condition = {"IfMatch": etag} if etag else {"IfNoneMatch": "*"}
        with _as_os_errors():
            reply = self._client.put_object(
                Bucket=self._name, Key=_key(path), Body=data, **condition
            )
        return str(reply["ETag"])

    def etags(self, prefix: str) -> dict[str, str]:
        """Of every object whose path begins so."""
        with _as_os_errors():
            pages = self._client.get_paginator("list_objects_v2").paginate(
                Bucket=self._name, Prefix=_key(prefix)
            )
            objects = (each for page in pages for each in page.get("Contents", ()))
            return {f"{self._name}/{each['Key']}": each["ETag"] for each in objects}

    def remove_if(self, etags: Mapping[str, str | None]) -> None:
        """Remove up to MOST_KEYS objects, but none that has another ETag than the one given."""
        objects = [
            {"Key": _key(path)} | ({"ETag": etag} if etag else {}) for path, etag in etags.items()
        ]
        with _as_os_errors():
            reply = self._client.delete_objects(
                Bucket=self._name, Delete={"Objects": objects, "Quiet": True}
            )
        for error in reply.get("Errors", ()):
            if error["Code"] not in _NOT_AS_EXPECTED:
                raise OSError(f"cannot remove key '{error['Key']}': {error.get('Message')}")

    def _in_region(self, region: str | None) -> fs.S3FileSystem:
        return fs.S3FileSystem(
            endpoint_override=self._endpoint,
            region=region,
            connect_timeout=CONNECT_SECONDS,
            request_timeout=REQUEST_SECONDS,
            allow_delayed_open=True,  # or even a tiny object is an upload of three requests
            retry_strategy=fs.AwsStandardS3RetryStrategy(max_attempts=1),  # `with_retries` retries
        )

    @property
    def _region(self) -> str:
        return self.filesystem.region or "us-east-1"

    @cached_property
    def _session(self) -> Any:
        import boto3

        return boto3.Session()

    @cached_property
    def _client(self) -> Any:
        from botocore import UNSIGNED
        from botocore.config import Config

        config = Config(
            signature_version=None if self._session.get_credentials() else UNSIGNED,
            ignore_configured_endpoint_urls=True,  # that choice has been made
            s3={"addressing_style": "path" if self._endpoint else "auto"},  # as Arrow's
            connect_timeout=CONNECT_SECONDS,
            read_timeout=REQUEST_SECONDS,
            retries={"total_max_attempts": 1},
            request_checksum_calculation="when_required",  # many stores know only MD5
        )
        client = self._session.client(
            "s3", self._region, endpoint_url=self._endpoint, config=config
        )
        client.meta.events.register("before-sign.s3.DeleteObjects", _add_md5)
        return client


@cache
def bucket(name: str, endpoint: str | None) -> Bucket:
    return Bucket(name, endpoint)


def configured_endpoint() -> str | None:
    """The store that the user's environment or AWS config file names, which Arrow would miss."""
    return _endpoint_under(frozenset(each for each in os.environ.items() if "AWS_" in each[0]))


@cache
def _endpoint_under(_environment: frozenset[tuple[str, str]]) -> str | None:
    from botocore.configprovider import ConfiguredEndpointProvider
    from botocore.exceptions import BotoCoreError
    from botocore.session import Session

    try:
        session = Session()
        if session.get_config_variable("ignore_configured_endpoint_urls"):
            return None
        settings = session.full_config, session.get_scoped_config()
        found = ConfiguredEndpointProvider(*settings, "s3").provide()
        return endpoint_url(found, "the endpoint in your AWS settings") if found else None
    except BotoCoreError as error:
        raise UsageError(f"cannot read your AWS settings: {error}") from None


_NOT_AS_EXPECTED = ("PreconditionFailed", "NoSuchKey")


@contextmanager
def _as_os_errors() -> Iterator[None]:
    """Worded as Arrow words them, so that `transient_cause` serves both clients."""
    from botocore import exceptions

    try:
        yield
    except exceptions.ClientError as error:
        code, reply = error.response["Error"].get("Code"), error.response["ResponseMetadata"]
        if code in _NOT_AS_EXPECTED:
            raise ConditionFailed(code) from None
        if (status := reply["HTTPStatusCode"]) == 501:
            raise Unsupported(f"it does not know this form of {error.operation_name}") from None
        raise OSError(
            f"AWS Error UNKNOWN (HTTP status {status}) during {error.operation_name} operation: "
            f"ExceptionName: {code} Message: {error.response['Error'].get('Message')}"
        ) from None
    except (exceptions.ConnectionError, exceptions.HTTPClientError) as error:
        raise OSError(f"AWS Error NETWORK_CONNECTION: {error}") from None
    except exceptions.BotoCoreError as error:
        raise OSError(f"AWS Error: {error}") from None


def _add_md5(request: Any, **_: object) -> None:
    digest = hashlib.md5(request.body, usedforsecurity=False).digest()
    request.headers["Content-MD5"] = base64.b64encode(digest).decode()


def _key(path: str) -> str:
    return path.partition("/")[2]
