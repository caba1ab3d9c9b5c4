"""An S3-compatible server on loopback."""

import os
import secrets

import fsspec
import pytest


@pytest.fixture
def s3_location(monkeypatch):
    """A URL in an empty bucket, for this process and those that it starts."""
    moto = pytest.importorskip("moto.server", reason='install the "dev" extra')
    s3fs = pytest.importorskip("s3fs", reason='install the "s3" extra')
    server = moto.ThreadedMotoServer("127.0.0.1", port=0, verbose=False)
    server.start()
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    for name, value in {
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{server.get_host_and_port()[1]}",
        "AWS_ACCESS_KEY_ID": "dummy",
        "AWS_SECRET_ACCESS_KEY": "dummy",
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
        server.stop()
