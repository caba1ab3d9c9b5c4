"""The connection to NI's gRPC device server."""

from collections.abc import Callable
from typing import Any

import grpc

DEFAULT_PORT = 31763
CALL_DEADLINE_S = 15.0
_MAX_REPLY_BYTES = 16 * 2**20  # gRPC's own 4 MB is close to a block in float64


class _Deadline(grpc.UnaryUnaryClientInterceptor):  # type: ignore[misc]
    """nidaqmx sets no deadline, so a pulled cable would hang a call for ever."""

    def intercept_unary_unary(self, proceed: Callable[..., Any], call: Any, request: Any) -> Any:
        return proceed(call._replace(timeout=CALL_DEADLINE_S), request)


def connect(server: str) -> Any:
    """A channel, to be used in a `with`. It connects at its first call."""
    address = server if server.rpartition(":")[2].isdigit() else f"{server}:{DEFAULT_PORT}"
    options = {
        "grpc.max_receive_message_length": _MAX_REPLY_BYTES,
        "grpc.enable_http_proxy": 0,
        # A shared connection would carry its back-off of up to two minutes into each new attempt.
        "grpc.use_local_subchannel_pool": 1,
    }
    return grpc.intercept_channel(grpc.insecure_channel(address, [*options.items()]), _Deadline())
