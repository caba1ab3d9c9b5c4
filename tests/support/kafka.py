"""One real broker for the whole test run. Each plant has a name, and so topics, of its own."""

import pytest

from deploy.kafka.local import Cluster, free_ports, missing_programs

QUICK_START = {"group.min.session.timeout.ms": 1000, "log.index.size.max.bytes": 2**16}


def require_java():
    if missing := missing_programs():
        pytest.skip(f"Kafka needs Java 17 and Maven; install {' and '.join(missing)}")


@pytest.fixture(scope="session")
def kafka(tmp_path_factory):
    """The cluster; `kafka.brokers` is its address."""
    require_java()
    with Cluster(tmp_path_factory.mktemp("kafka"), free_ports(1), QUICK_START) as cluster:
        yield cluster
