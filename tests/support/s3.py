"""An S3-compatible server on loopback."""

import os
import secrets
from contextlib import contextmanager

import fsspec
import pytest

KEY = "only-for-tests"


@contextmanager
def empty_bucket(monkeypatch, port):
    """A URL on the server at this port, for this process and those that it starts."""
    s3fs = pytest.importorskip("s3fs", reason='install the "s3" extra')
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    for name, value in {
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{port}",
        "AWS_ACCESS_KEY_ID": KEY,
        "AWS_SECRET_ACCESS_KEY": KEY,
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
    }.items():
        monkeypatch.setenv(name, value)
    try:
        bucket = f"plant-{secrets.token_hex(4)}"
        fsspec.filesystem("s3").mkdir(bucket)
        yield f"s3://{bucket}/models"
    finally:
        s3fs.S3FileSystem.clear_instance_cache()


@pytest.fixture
def s3_location(monkeypatch):
    moto = pytest.importorskip("moto.server", reason='install the "dev" extra')
    server = moto.ThreadedMotoServer("127.0.0.1", port=0, verbose=False)
    server.start()
    try:
        with empty_bucket(monkeypatch, server.get_host_and_port()[1]) as location:
            yield location
    finally:
        server.stop()
