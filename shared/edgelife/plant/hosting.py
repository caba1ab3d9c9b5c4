"""How services reach the broker, and how they are watched."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from edgelife.plant.values import Expanded, LocalPath, Port, Secret, Section


class Tls(Section):
    ca: LocalPath | None = None
    """Without one, the system's authorities are trusted."""
    certificate: LocalPath | None = None
    key: LocalPath | None = None


class Sasl(Section):
    mechanism: Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"] = "SCRAM-SHA-512"
    username: Expanded
    password: Secret


def _joined(brokers: object) -> object:
    return ",".join(map(str, brokers)) if isinstance(brokers, list) else brokers


class Kafka(Section):
    brokers: Annotated[Expanded, BeforeValidator(_joined)]
    partitions: int = Field(6, ge=1, le=1000)
    """Used when the topics are created. It bounds the replicas that a stage can use."""
    replication: int | None = Field(None, ge=1)
    """By default three, or as many as there are brokers."""
    tls: Tls | None = None
    sasl: Sasl | None = None


class Metrics(Section):
    host: Expanded = "127.0.0.1"
    port: Port | None = None
    """By default each service has its own; 0 takes any that is free."""
