"""Wires the history service into a process."""

from contextlib import closing

from edgelife.host.process import Process
from edgelife_history.chores import chores
from edgelife_history.hosting import HistoryStore
from edgelife_history.store import History


async def start(process: Process) -> None:
    history = open_history(process)
    process.keep_results(HistoryStore(history, process.link, process.plant))
    process.supervisor.chore(chores(history, process.plant))


def open_history(process: Process) -> History:
    """It opens even while the database is away, and closes with the process."""
    return process.stack.enter_context(closing(History(process.plant, patient=True)))
