"""Every call to asyncua. Its errors leave here as LinkError or MismatchError."""

import asyncio
import logging
from collections.abc import Coroutine, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from asyncua import Client, ua
from asyncua.crypto import security_policies, uacrypto
from cryptography import x509

from edgelife.plant.control import Control
from edgelife.plant.hosting import Tls
from edgelife_daq.control.items import as_text
from edgelife_daq.control.link import LinkError, MismatchError
from edgelife_daq.control.security import credentials

TIMEOUT_S = 4.0
OBJECTS = "i=85"
_NODES_AT_ONCE = 100
_MOST_CHILDREN = 2000
_MAX_MESSAGE_BYTES = 20_000_000
_SERVER_STATE = "i=2259"
_REFUSALS = ("UserAccess", "IdentityToken", "Certificate", "SecurityChecks", "SecurityPolicy",
             "SecurityMode", "UserSignature")  # fmt: skip

Result = TypeVar("Result")

logging.getLogger("asyncua").setLevel(logging.CRITICAL + 1)  # the feed reports an outage, once


class Session:
    """It has an event loop of its own, which runs only within a call."""

    def __init__(self, control: Control) -> None:
        self._runner = asyncio.Runner(loop_factory=asyncio.new_event_loop)
        self._client: Client | None = None
        try:
            self._run(self._connect(control))
        except BaseException:
            self.close()
            raise

    def read(self, nodes: Sequence[str]) -> list[str | None]:
        """None for a node that is missing, or whose status is not good."""
        return [_text(each) for each in self._read(nodes)]

    def exist(self, nodes: Sequence[str]) -> list[bool]:
        missing = ("BadNodeIdUnknown", "BadNodeIdInvalid", "BadAttributeIdInvalid")
        return [each.StatusCode.name not in missing for each in self._read(nodes)]

    def check_running(self) -> None:
        if self.read([_SERVER_STATE]) not in (["0"], [None]):
            raise LinkError("the server is not in its running state")

    def children(self, node: str | None) -> dict[str, str]:
        """Their ids by their browse names, whatever the namespace."""
        if node is None:
            return {}
        assert self._client
        found = self._run(self._client.get_node(node).get_children_descriptions())
        return {it.BrowseName.Name: _plain_id(it.NodeId) for it in found[:_MOST_CHILDREN]}

    def below(self, node: str | None, path: str) -> str | None:
        for name in path.split("/"):
            node = self.children(node).get(name)
        return node

    def node_id(self, name: str) -> str:
        """`nsu=URI;` may stand for a namespace's index, which can change at a restart."""
        if name.startswith("nsu="):
            assert self._client
            uri, _, rest = name[4:].partition(";")
            uris = self._run(self._client.get_namespace_array())
            if uri not in uris:
                raise MismatchError(f"the server has no namespace {uri!r}")
            name = f"ns={uris.index(uri)};{rest}"
        try:
            return _plain_id(ua.NodeId.from_string(name))
        except ua.UaError as error:
            raise MismatchError(f"{name!r} is no node id; write one like ns=2;s=Name") from error

    def close(self) -> None:
        if self._client:
            with suppress(LinkError, MismatchError):
                self._run(asyncio.wait_for(self._client.disconnect(), 1))
            self._client.disconnect_socket()
        self._runner.close()

    async def _connect(self, control: Control) -> None:
        client = self._client = Client(control.url, timeout=TIMEOUT_S, watchdog_intervall=30)
        client.name = client.description = "edgelife"
        client.session_timeout = 30_000  # a control has few sessions, and keeps those that died
        client.max_messagesize = _MAX_MESSAGE_BYTES
        if login := credentials(control):
            client.set_user(login[0])
            client.set_password(login[1])
        if control.tls:
            await _secure(client, control.tls)
        try:
            await client.connect()
        except ua.UaStatusCodeError as error:
            if control.tls and "Internal" in type(error).__name__:  # it could not decrypt
                raise MismatchError("`ca` does not seem to be the server's certificate") from error
            raise

    def _read(self, nodes: Sequence[str]) -> list[ua.DataValue]:
        assert self._client
        values: list[ua.DataValue] = []
        for start in range(0, len(nodes), _NODES_AT_ONCE):
            batch = [self._client.get_node(it) for it in nodes[start : start + _NODES_AT_ONCE]]
            values += self._run(self._client.read_attributes(batch))
        if len(values) != len(nodes):
            raise LinkError("the server answered for other nodes than were asked for")
        return values

    def _run(self, call: Coroutine[Any, Any, Result]) -> Result:
        try:
            return self._runner.run(asyncio.wait_for(call, 3 * TIMEOUT_S))
        except MismatchError:
            raise
        except Exception as error:  # asyncua raises many kinds, and plain Exception too
            said = f"{type(error).__name__} {error}"[:300].strip()
            if any(each in said for each in _REFUSALS) or "No matching endpoints" in said:
                raise MismatchError(f"the server refused the login or the TLS: {said}") from error
            raise LinkError(f"no answer: {said}") from error


async def _secure(client: Client, tls: Tls) -> None:
    """Only the holder of the certificate in `ca` can read what is then sent."""
    try:
        own, key, server = map(_pem_or_der, (tls.certificate, tls.key, tls.ca))
        certificate = await uacrypto.load_certificate(own.path_or_content, own.extension)
        names = certificate.extensions.get_extension_for_class(x509.SubjectAlternativeName).value
        client.application_uri = names.get_values_for_type(x509.UniformResourceIdentifier)[0]
        policy = security_policies.SecurityPolicyBasic256Sha256
        await client.set_security(policy, own, key, server_certificate=server)
    except (OSError, ValueError, TypeError, IndexError, x509.ExtensionNotFound) as error:
        cure = "the key must have no password, and `certificate` must name a URI"
        raise MismatchError(f"a file under `tls` does not load ({error}); {cure}") from error


def _pem_or_der(path: Path | None) -> uacrypto.CertProperties:
    """asyncua would go by the end of the file's name."""
    content = path.read_bytes() if path else b""
    return uacrypto.CertProperties(content, "pem" if b"-----BEGIN" in content else "der")


def _text(value: ua.DataValue) -> str | None:
    if value.Value is None or not value.StatusCode.is_good():
        return None
    held = value.Value.Value
    if isinstance(held, ua.EUInformation):
        held = held.DisplayName
    return as_text(held.Text if isinstance(held, ua.LocalizedText) else held)


def _plain_id(node: ua.NodeId) -> str:
    return str(ua.NodeId(node.Identifier, node.NamespaceIndex).to_string())
