"""A version byte and MessagePack, and the way from each earlier version to the present one."""

from collections.abc import Callable, Sequence
from numbers import Integral, Real
from typing import Any, Generic, TypeVar

import msgspec

Contents = TypeVar("Contents")
Upgrade = Callable[[Any], Any]
"""Turns one version into the next, as plain lists and dicts.

It names no class, so a class can be renamed without losing what a plant has stored.
"""


def plain_number(value: object) -> object:
    """An encoder's hook. NumPy's numbers slip out of any calculation, and must stop no stage."""
    if isinstance(value, Real):
        return int(value) if isinstance(value, Integral) else float(value)
    raise NotImplementedError(f"a {type(value).__name__} cannot be stored")


_encoder = msgspec.msgpack.Encoder(enc_hook=plain_number)


class UnknownVersionError(ValueError):
    pass


class Versioned(Generic[Contents]):
    """`upgrades[0]` turns version 1 into version 2, and so on up to the present one."""

    def __init__(self, contents: type[Contents], upgrades: Sequence[Upgrade] = ()) -> None:
        self.version = 1 + len(upgrades)
        self._version_byte = bytes([self.version])
        self._decoder = msgspec.msgpack.Decoder(contents)
        self._upgrades = upgrades

    def encode(self, contents: Contents) -> bytes:
        return self._version_byte + _encoder.encode(contents)

    def decode(self, payload: bytes) -> Contents:
        """Raises UnknownVersionError, or another ValueError if the payload is malformed."""
        version, body = payload[0], memoryview(payload)[1:]
        if version == self.version:
            return self._decoder.decode(body)
        if not 1 <= version < self.version:
            raise UnknownVersionError(
                f"version {version}, but this release reads up to version {self.version}"
            )
        plain = msgspec.msgpack.decode(body)
        for upgrade in self._upgrades[version - 1 :]:
            plain = upgrade(plain)
        return self._decoder.decode(_encoder.encode(plain))
