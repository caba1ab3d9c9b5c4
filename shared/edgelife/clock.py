"""The clock that sources stamp their records with. Setting the computer's clock does not move it.

It starts at the wall clock's time. The features stage measures by it, and then adds
`wall_ahead_ns` to label its windows with the time that people see.
"""

import sys
import time

if sys.platform == "linux":

    def _uptime_ns() -> int:
        """Unlike Linux's monotonic clock, this goes on while the computer is suspended."""
        return time.clock_gettime_ns(time.CLOCK_BOOTTIME)
else:
    _uptime_ns = time.monotonic_ns

_BOOTED_NS = time.time_ns() - _uptime_ns()


def now_ns() -> int:
    return _BOOTED_NS + _uptime_ns()


def wall_ahead_ns() -> int:
    """How far the wall clock has been set forward since this process started; negative if back."""
    return time.time_ns() - now_ns()
