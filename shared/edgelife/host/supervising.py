"""Runs a process's jobs side by side, and stops them in order."""

import asyncio
import logging
import signal
import threading
from collections.abc import Callable, Coroutine
from contextlib import ExitStack
from typing import Any

log = logging.getLogger(__name__)

_GRACE_S = 20.0

Job = Coroutine[Any, Any, None]


class Supervisor:
    """Jobs watch `stop` and finish their work. Chores serve them, and are then cancelled."""

    def __init__(self) -> None:
        self.stop = asyncio.Event()
        self._stop_threads = threading.Event()
        self._jobs: set[asyncio.Task[None]] = set()
        self._chores: set[asyncio.Task[None]] = set()
        self._waiting = False

    def job(self, job: Job) -> asyncio.Task[None]:
        self._jobs.add(task := self._watched(job))
        return task

    def blocking_job(self, job: Callable[[threading.Event], None]) -> asyncio.Task[None]:
        return self.job(asyncio.to_thread(job, self._stop_threads))

    def stay(self) -> None:
        """Keeps the process up until it is stopped, even once its jobs are done."""

        async def stopped() -> None:
            await self.stop.wait()

        self.job(stopped())

    def chore(self, chore: Job) -> None:
        self._chores.add(self._watched(chore))

    async def wait(self) -> None:
        """Until the jobs are done, a signal comes, or anything fails. A second signal kills."""
        loop = asyncio.get_running_loop()
        self._waiting = True
        with ExitStack() as handlers:
            for each in (signal.SIGINT, signal.SIGTERM):
                before = signal.signal(each, lambda *_: loop.call_soon_threadsafe(self.stop.set))
                handlers.callback(signal.signal, each, before)
            if not all(job.done() for job in self._jobs):
                await self.stop.wait()

    async def shut_down(self) -> None:
        """Raises the first failure, if there was one."""
        self.stop.set()
        self._stop_threads.set()
        tasks = [*self._jobs, *self._chores]
        if self._jobs and (await asyncio.wait(self._jobs, timeout=_GRACE_S))[1]:
            log.warning("stopping without a last checkpoint; the next start replays from the last")
        self._jobs, self._chores = set(), set()
        for task in tasks:
            task.cancel()
        for result in await asyncio.gather(*tasks, return_exceptions=True):
            if isinstance(result, Exception):
                raise result

    def _watched(self, job: Job) -> asyncio.Task[None]:
        task = asyncio.create_task(job)
        task.add_done_callback(self._ended)
        return task

    def _ended(self, task: asyncio.Task[None]) -> None:
        failed = not task.cancelled() and task.exception()
        if failed or (self._waiting and all(job.done() for job in self._jobs)):
            self.stop.set()
