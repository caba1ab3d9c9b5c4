"""Posts one webhook's events, signed as the Standard Webhooks specification lays down."""

import asyncio
import hmac
import logging
import time
from base64 import b64decode, b64encode
from email.utils import mktime_tz, parsedate_tz
from hashlib import sha256

import httpx
from prometheus_client import Counter, Gauge

from edgelife.errors import UserError
from edgelife.plant.history import Webhook
from edgelife.wire import CLOUD_EVENT_TYPE
from edgelife_history import outbox
from edgelife_history.database import Database
from edgelife_history.outbox import Delivery

ANSWER_WITHIN_S = 10
_AT_ONCE = 8
_LONGEST_QUIET_S = 3600
_SHORTEST_KEY_BYTES = 24

ATTEMPTS = Counter("edgelife_webhook_attempts", "Posts of an event", ["webhook", "result"])
WAITING = Gauge("edgelife_webhook_waiting", "Events not yet delivered", ["webhook"])
OLDEST = Gauge("edgelife_webhook_oldest_seconds", "The longest wait of an event", ["webhook"])

log = logging.getLogger(__name__)


class Courier:
    """Raises UserError at once if the webhook's address or secret is missing or malformed."""

    def __init__(self, database: Database, plant: str, name: str, webhook: Webhook) -> None:
        self._database, self._plant, self._name = database, plant, name
        self._url = _url(name, webhook)
        self._key = _signing_key(name, webhook)
        self._quiet_until_s = 0.0
        for result in ("delivered", "failed"):
            ATTEMPTS.labels(name, result)

    async def deliver(self, client: httpx.AsyncClient) -> bool:
        """Tries a few of the deliveries that are due. True if any was taken."""
        name, database = self._name, self._database
        most = _AT_ONCE if time.time() >= self._quiet_until_s else 0
        due = await asyncio.to_thread(outbox.claim, database, name, most, ANSWER_WITHIN_S + 5)
        errors = await asyncio.gather(*(self._post(client, each) for each in due))
        if due:
            await asyncio.to_thread(outbox.settle, database, due, errors)
        waiting, oldest_s = await asyncio.to_thread(outbox.backlog, database, name)
        WAITING.labels(name).set(waiting)
        OLDEST.labels(name).set(oldest_s)
        for error in errors:
            ATTEMPTS.labels(name, "failed" if error else "delivered").inc()
        if any(errors):
            log.warning("webhook %s: %s; events waiting: %d", name, max(errors), waiting)
        return "" in errors

    async def _post(self, client: httpx.AsyncClient, delivery: Delivery) -> str:
        """Why it failed, without the address, which may be a secret."""
        body = delivery.cloud_event
        request = client.stream("POST", self._url, content=body, headers=self._headers(delivery))
        try:
            async with asyncio.timeout(ANSWER_WITHIN_S), request as answer:
                if answer.status_code in (429, 503):
                    self._quiet_until_s = retry_time_s(answer.headers.get("retry-after", ""))
                return "" if answer.is_success else f"the answer was HTTP {answer.status_code}"
        except TimeoutError:
            return f"no answer within {ANSWER_WITHIN_S} s"
        except (httpx.HTTPError, OSError) as error:
            return f"{type(error).__name__}: {error}"

    def _headers(self, delivery: Delivery) -> dict[str, str]:
        # An event's own id is unique only for its machine, and need not be fit for a header.
        identity = "\0".join((self._plant, delivery.machine, delivery.event))
        message_id = f"msg_{sha256(identity.encode()).hexdigest()[:32]}"
        timestamp = str(int(time.time()))
        signed = f"{message_id}.{timestamp}.".encode() + delivery.cloud_event
        signature = b64encode(hmac.digest(self._key, signed, "sha256")).decode()
        return {
            "content-type": CLOUD_EVENT_TYPE,
            "webhook-id": message_id,
            "webhook-timestamp": timestamp,
            "webhook-signature": f"v1,{signature}",
        }


def retry_time_s(retry_after: str) -> float:
    """The header holds seconds or a date. A work order waits an hour at most on its word."""
    now_s = time.time()
    try:
        asked_s = now_s + int(retry_after)
    except (ValueError, OverflowError):
        date = parsedate_tz(retry_after)
        asked_s = mktime_tz(date) if date else now_s
    return min(asked_s, now_s + _LONGEST_QUIET_S)


def try_webhook(name: str, webhook: Webhook) -> str:
    """Sends nothing, since a receiver would take it for a work order."""
    _url(name, webhook)
    _signing_key(name, webhook)
    return "its address and secret are well formed; nothing was sent"


def _url(name: str, webhook: Webhook) -> httpx.URL:
    try:
        url = httpx.URL(webhook.address())
    except httpx.InvalidURL:
        url = httpx.URL()
    if url.scheme not in ("http", "https") or not url.host or (url.port or 0) > 65535:
        raise UserError(f"history.webhooks.{name}.url is not an http or https address")
    return url


def _signing_key(name: str, webhook: Webhook) -> bytes:
    try:
        key = b64decode(webhook.secret.reveal().removeprefix("whsec_"), validate=True)
    except ValueError:
        key = b""
    if len(key) < _SHORTEST_KEY_BYTES:
        raise UserError(
            f"history.webhooks.{name}.secret: {webhook.secret.root} must hold at least "
            f"{_SHORTEST_KEY_BYTES} bytes in base64; make one with: openssl rand -base64 32"
        )
    return key
