"""Services in the test's own process, built as `edgelife run` builds them."""

import asyncio
import time

from edgelife.host.process import running
from edgelife_cli import services


def host(plant, names=services.CHAIN, meanwhile=None):
    """Runs the services while the coroutine `meanwhile(process)` does, or else until done."""

    async def then_stop(process):
        await meanwhile(process)
        process.supervisor.stop.set()

    async def main():
        async with running(plant) as process:
            process.until_done = meanwhile is None
            await services.start(process, names)
            if meanwhile:
                process.supervisor.chore(then_stop(process))

    asyncio.run(main())


async def eventually(condition, what, patience_s=90):
    """The first true value of a condition, which may block."""
    deadline_s = time.monotonic() + patience_s
    while not (value := await asyncio.to_thread(condition)):
        assert time.monotonic() < deadline_s, f"gave up waiting for {what}"
        await asyncio.sleep(0.05)
    return value
