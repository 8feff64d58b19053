"""An S3 store of the test's own, on loopback, which can be made to fail."""

import logging
import os
import threading
from contextlib import contextmanager

import boto3
import pytest
from moto.server import DomainDispatcherApplication, create_backend_app
from werkzeug import Request, Response
from werkzeug.serving import make_server

ENVIRONMENT = {
    "AWS_ACCESS_KEY_ID": "test",
    "AWS_SECRET_ACCESS_KEY": "test",
    "AWS_DEFAULT_REGION": "us-east-1",
    "AWS_CONFIG_FILE": os.devnull,
    "AWS_EC2_METADATA_DISABLED": "true",
}


def refusal(status, code, **headers):
    body = f"<Error><Code>{code}</Code><Message>{code}</Message></Error>"
    return Response(body, status, headers, content_type="application/xml")


class Store:
    """`intercept` may answer a request in the store's place. The objects outlive `stop`."""

    def __init__(self):
        self.requests, self.intercept, self._port = [], lambda request: None, 0
        self._moto = DomainDispatcherApplication(create_backend_app)

    def start(self):
        self._server = make_server("127.0.0.1", self._port, self._answer, threaded=True)
        self._port = self._server.port
        self.endpoint = f"http://127.0.0.1:{self._port}"
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()

    def stop(self):
        self._server.shutdown()
        self._server.server_close()

    def carry_out(self, request):
        """For an `intercept` that lets a request take effect, and then gives another answer."""
        Response.from_app(self._moto, request.environ, buffered=True)

    def _answer(self, environ, start_response):
        request = Request(environ, populate_request=False)
        self.requests.append((request.method, request.path))
        return (self.intercept(request) or self._moto)(environ, start_response)


@contextmanager
def running_store(bucket):
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    store = Store()
    store.start()
    try:
        with pytest.MonkeyPatch.context() as patch:
            for name, value in ENVIRONMENT.items():
                patch.setenv(name, value)
            boto3.client("s3", endpoint_url=store.endpoint).create_bucket(Bucket=bucket)
            yield store
    finally:
        store.stop()


@contextmanager
def s3_store(bucket):
    """Gives the endpoint."""
    with running_store(bucket) as store:
        yield store.endpoint
