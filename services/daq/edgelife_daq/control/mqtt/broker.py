"""Every call to paho. It subscribes, and never publishes."""

import ssl
import time
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion

from edgelife.plant.control import Control
from edgelife_daq.control.link import LinkError, MismatchError
from edgelife_daq.control.security import credentials, tls_context

TIMEOUT_S = 4.0
MAX_PAYLOAD_BYTES = 1_000_000
_MOST_AT_ONCE = 2000
_KEEP_ALIVE_S = 5
_REFUSED_LOGIN = (134, 135)


class Message(NamedTuple):
    topic: str
    payload: bytes
    retained: bool
    """The broker had kept it, from any time in the past."""


class MqttBroker:
    """Its network loop runs only within a call."""

    def __init__(self, control: Control) -> None:
        self._client = client = Client(CallbackAPIVersion.VERSION2, reconnect_on_failure=False)
        self._messages: list[Message] = []
        self._answers: list[Any] = []
        client.on_message = self._take
        client.on_connect = lambda _, __, ___, reason, ____: self._answers.append(reason)
        client.on_subscribe = lambda _, __, ___, reasons, ____: self._answers.extend(reasons)
        client.connect_timeout = TIMEOUT_S
        if login := credentials(control):
            client.username_pw_set(*login)
        if is_tls := control.scheme == "mqtts":
            client.tls_set_context(tls_context(control))
        port = urlsplit(control.url).port or (8883 if is_tls else 1883)
        try:
            client.connect(control.host, port, _KEEP_ALIVE_S)
        except ssl.SSLCertVerificationError as error:
            raise MismatchError(
                f"its certificate is not trusted: {error.verify_message}"
            ) from error
        except (OSError, ValueError) as error:
            raise LinkError(f"no answer: {error}") from error

    def log_in(self) -> None:
        if (answer := self._answer()).is_failure:
            kind = MismatchError if answer.value in _REFUSED_LOGIN else LinkError
            raise kind(f"the broker refused the login: {answer}")

    def subscribe(self, topic: str) -> None:
        try:
            self._client.subscribe(topic)
        except ValueError as error:
            raise MismatchError(f"{topic!r} is no topic") from error
        if self._answer().is_failure:
            raise MismatchError(f"the broker does not let this login read {topic}")

    def messages(self, quiet_s: float = 0) -> list[Message]:
        """Those that have come. It waits until no retained one has come for `quiet_s`."""
        quiet_at_s = time.monotonic() + quiet_s
        while (before := len(self._messages)) < _MOST_AT_ONCE:
            self._wait_for_more(self._messages, quiet_at_s - time.monotonic())
            if len(self._messages) == before:
                break
            if self._messages[-1].retained:
                quiet_at_s = time.monotonic() + quiet_s
        messages, self._messages = self._messages, []
        return messages

    def close(self) -> None:
        self._client.disconnect()
        if connection := self._client.socket():
            connection.close()

    def _take(self, _: Client, __: object, message: MQTTMessage) -> None:
        payload = message.payload if len(message.payload) <= MAX_PAYLOAD_BYTES else b""
        self._messages.append(Message(message.topic, bytes(payload), message.retain))

    def _answer(self) -> Any:
        self._wait_for_more(self._answers, TIMEOUT_S)
        if not self._answers:
            raise LinkError("no answer: the broker is silent")
        return self._answers.pop()

    def _wait_for_more(self, arrivals: list[Any], wait_s: float) -> None:
        before, deadline_s = len(arrivals), time.monotonic() + wait_s
        while True:
            try:
                failure = self._client.loop(max(0.0, deadline_s - time.monotonic()))
            except (OSError, ValueError) as error:
                raise LinkError(f"no answer: {error}") from error
            if failure and not self._answers:
                raise LinkError("the connection to the broker was lost")
            if len(arrivals) > before or time.monotonic() >= deadline_s:
                return
