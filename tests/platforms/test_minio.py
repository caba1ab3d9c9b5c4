"""The registry on a real object store."""

import os
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from urllib.request import urlopen

import pytest

from deploy.kafka.local import free_ports
from edgelife.bundle import save_bundle
from edgelife.errors import OutageError, UserError
from edgelife.registry import Registry
from tests.integration.test_registry import clock, life_s
from tests.support.command_line import edgelife
from tests.support.plants import until
from tests.support.s3 import KEY, empty_bucket


@pytest.fixture(scope="module")
def port(tmp_path_factory):
    assert shutil.which("minio"), "run `make platforms`"
    folder, (port,) = tmp_path_factory.mktemp("minio"), free_ports(1)
    settings = {"MINIO_ROOT_USER": KEY, "MINIO_ROOT_PASSWORD": KEY, "HOME": str(folder)}
    quiet = {"MINIO_UPDATE": "off", "MINIO_BROWSER": "off"}
    command = ["minio", "server", "--quiet", "--address", f"127.0.0.1:{port}", folder / "data"]

    def is_ready():
        with suppress(OSError), urlopen(f"http://127.0.0.1:{port}/minio/health/cluster", timeout=5):
            return True
        return False

    with subprocess.Popen(command, env=os.environ | settings | quiet) as server:
        try:
            until(is_ready, "MinIO")
            yield port
        finally:
            server.kill()


@pytest.fixture
def location(port, monkeypatch):
    with empty_bucket(monkeypatch, port) as location:
        yield location


def test_a_bundle_can_be_published_twice_and_promoted_and_rolled_back(location, tmp_path):
    save_bundle(clock(7), file := tmp_path / "bundle")
    edgelife("models", "publish", location, "rougher", file, "--promote")
    edgelife("models", "publish", location, "rougher", file, "--override", "again")
    registry = Registry(location)
    assert registry.active("rougher") == "2"
    assert registry.rollback("rougher", "Ana") == "1"
    assert [life_s(registry, version) for version in "12"] == [7, 7]


def test_publishers_that_race_each_get_a_version_of_their_own(location):
    registry = Registry(location)
    with ThreadPoolExecutor(8) as jobs:
        versions = list(jobs.map(lambda n: registry.publish("rougher", clock(n), "job"), range(24)))
    assert [life_s(registry, version) for version in versions] == list(range(24))
    assert len(registry.versions("rougher")) == 24


def test_of_promotions_that_race_against_one_active_version_only_one_counts(location):
    registry = Registry(location)
    versions = [registry.publish("rougher", clock(n), "job") for n in range(8)]

    def promote(version):
        with suppress(UserError):
            registry.promote("rougher", version, "job", as_of=0)
            return version
        return None

    with ThreadPoolExecutor(8) as jobs:
        winners = list(filter(None, jobs.map(promote, versions)))
    assert winners == [each.version for each in registry.decisions("rougher")]
    assert len(winners) == 1


def test_a_bucket_that_does_not_exist_is_named(location):
    with pytest.raises(OutageError, match="s3://no-such-bucket"):
        Registry("s3://no-such-bucket/models").publish("rougher", clock(1), "Ana")
