"""An MTConnect agent's documents, fetched and parsed within bounds."""

import time
from dataclasses import dataclass
from urllib.parse import quote
from xml.etree.ElementTree import Element, ParseError, TreeBuilder, XMLParser

import httpx

MAX_DOCUMENT_BYTES = 20_000_000
TIMEOUT_S = 2.0
_DOCUMENT_DEADLINE_S = 10.0
_MAX_COUNT = 1000


class AgentError(Exception):
    """The agent cannot be followed from where it was left."""


@dataclass(frozen=True, slots=True)
class Observation:
    sequence: int
    item: str
    value: str | None
    """None when it is UNAVAILABLE."""
    instant: str
    """The control's own timestamp. It may be wrong, so it only says what changed together."""


@dataclass(frozen=True, slots=True)
class Page:
    """Some observations, in order, and where the next ones begin."""

    observations: list[Observation]
    instance: str
    next_sequence: int
    last_sequence: int
    buffer_size: int

    @property
    def more(self) -> bool:
        return self.next_sequence <= self.last_sequence


class Agent:
    """Every request raises AgentError if it fails."""

    def __init__(self, url: str, device: str | None):
        # A plant's web proxy seldom reaches its machines.
        self._http = httpx.Client(base_url=url, timeout=TIMEOUT_S, trust_env=False)
        self._device = f"{quote(device, safe='')}/" if device else ""

    def close(self) -> None:
        self._http.close()

    def devices(self) -> list[Element]:
        return self._get("probe").findall("{*}Devices/{*}Device")

    def current(self) -> Page:
        return _page(self._get(f"{self._device}current"))

    def after(self, page: Page) -> Page:
        # Asking for more than the buffer holds is refused as OUT_OF_RANGE.
        count = max(1, min(_MAX_COUNT, page.buffer_size // 2))
        later = _page(self._get(f"{self._device}sample?from={page.next_sequence}&count={count}"))
        if later.instance != page.instance:
            raise AgentError("the agent restarted")
        later.observations[:] = (o for o in later.observations if o.sequence >= page.next_sequence)
        return later

    def _get(self, path: str) -> Element:
        # Entities can only be declared in a DOCTYPE, so without one no document can swell.
        parser = XMLParser(target=_WithoutDoctype())
        deadline_s = time.monotonic() + _DOCUMENT_DEADLINE_S
        try:
            with self._http.stream("GET", path, headers={"Accept-Encoding": "identity"}) as reply:
                for chunk in reply.iter_raw():
                    if reply.num_bytes_downloaded > MAX_DOCUMENT_BYTES:
                        raise AgentError(f"its answer is over {MAX_DOCUMENT_BYTES} bytes")
                    if time.monotonic() > deadline_s:
                        raise AgentError(f"its answer took over {_DOCUMENT_DEADLINE_S:.0f} s")
                    parser.feed(chunk)
            document: Element = parser.close()
        except httpx.HTTPError as error:
            raise AgentError(f"no answer: {error}") from error
        except (ParseError, LookupError, ValueError) as error:
            raise AgentError(f"its answer (HTTP {reply.status_code}) is not XML") from error
        return _unless_refused(document)


class _WithoutDoctype(TreeBuilder):
    def doctype(self, name: str, public_id: str, system: str) -> None:
        raise AgentError("its answer is a web page, or other XML with a DOCTYPE")


def _unless_refused(document: Element) -> Element:
    """Agents differ in the HTTP status of a refusal, so only the body counts."""
    if _name(document) == "MTConnectError":
        errors = document.findall("{*}Errors/*") or document.findall("{*}Error")
        codes = [error.get("errorCode") or _name(error) for error in errors]
        raise AgentError(f"the agent answered {', '.join(codes)[:200]}")
    if not _name(document).startswith("MTConnect"):
        raise AgentError("its answer is not an MTConnect document")
    return document


def _page(document: Element) -> Page:
    try:
        header = document.findall("{*}Header")[0].attrib
        observations = [
            Observation(
                int(element.attrib["sequence"]),
                element.attrib["dataItemId"],
                None if (text := (element.text or "").strip()) == "UNAVAILABLE" else text,
                element.get("timestamp", ""),
            )
            for element in document.iterfind(".//*[@dataItemId]")
        ]
        return Page(
            sorted(observations, key=lambda observation: observation.sequence),
            header["instanceId"][:40],
            int(header["nextSequence"]),
            int(header["lastSequence"]),
            int(header["bufferSize"]),
        )
    except (LookupError, ValueError) as error:
        raise AgentError("its answer lacks a header or a sequence number") from error


def _name(element: Element) -> str:
    return element.tag.rpartition("}")[2]
