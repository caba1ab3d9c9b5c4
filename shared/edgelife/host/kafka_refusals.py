"""Finds out why no broker would take a connection. aiokafka says only that none did."""

import asyncio
import os
import ssl
from collections.abc import Mapping
from contextlib import closing
from typing import Any

from aiokafka.conn import collect_hosts, create_conn
from aiokafka.errors import KafkaError, SaslAuthenticationFailed, UnsupportedSaslMechanismError
from aiokafka.protocol.metadata import MetadataRequest

Settings = Mapping[str, Any]
"""The arguments that every client of a plant is made with."""

_ANSWER_MS = 5000


async def why_refused(settings: Settings) -> str:
    """Connects once more to each bootstrap broker. Empty if one of them now answers."""
    hosts = sorted(collect_hosts(settings["bootstrap_servers"]))
    causes = await asyncio.gather(*(_knock(settings, host, port) for host, port, _ in hosts))
    return "; ".join(causes) if all(causes) else ""


async def _knock(settings: Settings, host: str, port: int) -> str:
    security = {
        name: value
        for name, value in settings.items()
        if name.startswith(("security", "ssl", "sasl"))
    }
    try:
        connection = await create_conn(host, port, request_timeout_ms=_ANSWER_MS, **security)
        with closing(connection):
            await connection.send(MetadataRequest([]))
    except (KafkaError, OSError) as error:
        return f"Kafka at {host}:{port} {_in_words(error, settings)}"
    return ""


def _in_words(error: Exception, settings: Settings) -> str:
    match error:
        case SaslAuthenticationFailed():
            return (
                f"refused the user {settings['sasl_plain_username']} or its password, by "
                f"{settings['sasl_mechanism']}; check kafka.sasl"
            )
        case UnsupportedSaslMechanismError():
            return f"does not offer {settings['sasl_mechanism']}; check kafka.sasl.mechanism"
        case ssl.SSLCertVerificationError():
            return (
                f"has a certificate that is not trusted ({error.verify_message}); kafka.tls.ca "
                "must have signed it, for the name in kafka.brokers"
            )
        case TimeoutError():
            return "did not answer in time"
        case KafkaError() | ssl.SSLError() | ConnectionResetError():
            return f"hung up; {_likely_mismatch(settings['security_protocol'])}"
        case OSError(errno=int(code)) if code > 0:
            return f"cannot be reached: {os.strerror(code)}"
    return f"cannot be reached: {error}"


def _likely_mismatch(protocol: str) -> str:
    """A broker gives no reason for hanging up, so this goes by what was not offered to it."""
    wants = ["kafka.tls"]
    if protocol.endswith("SSL"):
        wants = ["a client certificate that it trusts (kafka.tls.certificate)", "no kafka.tls"]
    wants.append("no kafka.sasl" if protocol.startswith("SASL") else "kafka.sasl")
    return f"unless it is restarting, it wants {', or '.join(wants)}"
