"""Records as bytes: a version byte and MessagePack, but CloudEvents JSON for events."""

import operator
from datetime import UTC, datetime
from functools import cache, reduce
from typing import Any, Literal
from urllib.parse import quote

import msgspec

from edgelife.errors import BadRecordError
from edgelife.messages import Event, Record
from edgelife.topics import EVENTS, MAX_MESSAGE_BYTES, Topic

VERSION = 1
CLOUD_EVENT_TYPE = "application/cloudevents+json"

_VERSION_BYTE = bytes([VERSION])
_encoder = msgspec.msgpack.Encoder()


class _CloudEvent(msgspec.Struct, kw_only=True):
    specversion: Literal["1.0"] = "1.0"
    id: str
    source: str
    type: str
    subject: str
    time: datetime
    datacontenttype: str = "application/json"
    edgelifeversion: int = VERSION
    data: dict[str, Any]


def encode(record: Record) -> bytes:
    if isinstance(record, Event):
        return msgspec.json.encode(_as_cloud_event(record))
    return _VERSION_BYTE + _encoder.encode(record)


def decode(topic: Topic, payload: bytes) -> Record:
    """Raises BadRecordError unless `payload` is a record that `topic` carries."""
    if not 0 < len(payload) <= MAX_MESSAGE_BYTES:
        raise BadRecordError(f"a record has 1 to {MAX_MESSAGE_BYTES} bytes, not {len(payload)}")
    try:
        if topic is EVENTS:
            return _from_cloud_event(msgspec.json.decode(payload, type=_CloudEvent))
        _check_version(payload[0])
        return _decoder(topic).decode(memoryview(payload)[1:])
    except (ValueError, TypeError, RecursionError) as error:
        raise BadRecordError(f"not a record of {topic.name}: {error}") from error


def _check_version(version: int) -> None:
    if version != VERSION:
        raise BadRecordError(f"wire version {version}, but this release reads version {VERSION}")


@cache
def _decoder(topic: Topic) -> msgspec.msgpack.Decoder[Record]:
    return msgspec.msgpack.Decoder(reduce(operator.or_, topic.carries))


def _as_cloud_event(event: Event) -> _CloudEvent:
    return _CloudEvent(
        id=_attribute(event.id),
        source=f"/edgelife/{quote(event.plant, safe='')}/{quote(event.machine, safe='')}",
        type=f"edgelife.{event.kind}.{event.action}",
        subject=_attribute(event.tool or event.machine),
        time=datetime.fromtimestamp(event.time_ns / 1e9, UTC),
        data=msgspec.structs.asdict(event),
    )


def _attribute(text: str) -> str:
    """CloudEvents bars control characters here, and a tool's name is whatever its control says."""
    return "".join(each if each.isprintable() else quote(each) for each in text)


def _from_cloud_event(envelope: _CloudEvent) -> Event:
    _check_version(envelope.edgelifeversion)
    fields = [envelope.data.get(field.name, field.default) for field in _EVENT_FIELDS]
    return msgspec.convert(["Event", *fields], Event)


_EVENT_FIELDS = msgspec.structs.fields(Event)
