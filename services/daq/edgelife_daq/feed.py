"""What the daq service asks of a source."""

import threading
from collections.abc import Callable, Iterator

from edgelife.messages import Record

Feed = Callable[[threading.Event], Iterator[Record]]
"""Yields one machine's records in time order, with `seq` left at 0, until the event is set.

Each feed has a thread of its own, so it may block, but it must notice the event within about a
second. It recovers from passing trouble by itself and reports what was lost as a `Gap`. It raises
UserError for a mistake in the plant file; that, or any other exception, ends the service.
"""
