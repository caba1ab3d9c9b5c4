"""Host time for samples that are counted by another crystal."""

from edgelife.messages import SECOND_NS

# Crystals differ by up to 100 parts in a million, so both limits outrun any drift.
_MOST_FORWARD = 200e-6
_MOST_BACK = 1000e-6


class SampleClock:
    """Follows the host's clock without a jump, though each read arrives late by a varying time.

    A read never arrives before its last sample was taken, so an early one proves the clock fast,
    while a late one proves little. Yielding more to the first keeps the clock with the promptest
    reads, and a backlog barely moves it.
    """

    def __init__(self, start_ns: int, rate_hz: float):
        self.next_ns = start_ns
        """The time of the next sample."""
        self._period_ns = SECOND_NS / rate_hz

    def advance(self, samples: int, arrived_ns: int) -> None:
        span_ns = samples * self._period_ns
        late_ns = arrived_ns - self.next_ns - span_ns
        nudge_ns = min(max(late_ns, -_MOST_BACK * span_ns), _MOST_FORWARD * span_ns)
        self.next_ns += round(span_ns + nudge_ns)
