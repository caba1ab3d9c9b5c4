"""Puts the wall clock of any Python process that has this folder on its path out by some seconds.

They are read from the file that EDGELIFE_CLOCK_ERROR names, so a test can set a running clock.
"""

import os
import time
from pathlib import Path

_time_ns, _error = time.time_ns, Path(os.environ["EDGELIFE_CLOCK_ERROR"])
time.time_ns = lambda: _time_ns() + int(_error.read_text()) * 10**9
time.time = lambda: time.time_ns() / 1e9
