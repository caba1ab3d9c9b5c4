"""Faults for a running plant. Each one ends by itself, and they may overlap."""

import heapq
import itertools
import signal
import sqlite3
import time
from collections import Counter

from tests.chaos.live import CLOCK_ERRORS_S, Computer
from tests.chaos.workload import BYSTANDERS

_FREEZE_S = 13
"""Longer than a session, so that the replica wakes to find its partitions gone."""


class Faults:
    """`computer` acquires from the live lathe. The `stages` have processes of their own."""

    def __init__(self, rng, shop, computer, stages=(), replicas=1, cluster=None, postgres=None):
        self._rng, self._shop, self._computer = rng, shop, computer
        self._cluster, self._postgres = cluster, postgres
        self._running = {
            slot: self._start(slot) for slot in itertools.product(stages, range(replicas))
        }
        self._busy, self._endings, self._order = set(), [], itertools.count()
        self.applied = Counter()

    def wait_until_ready(self):
        for (stage, _), service in self._running.items():
            service.logged("the board is at" if stage == "fleet" else f"{stage} is ready")
        self._computer.service.logged("daq is ready")

    def apply(self, kind):
        """False if whatever it would strike is already struck."""
        done = getattr(self, f"_{kind}")() is not False
        self.applied[kind] += done
        return done

    def end_due(self, everything=False):
        while self._endings and (everything or self._endings[0][0] <= time.monotonic()):
            _, _, struck, ending = heapq.heappop(self._endings)
            ending()
            self._busy -= set(struck)

    def unexpected_exits(self):
        return [
            f"{slot} exited by itself: {service.log[-1500:]}"
            for slot, service in [*self._running.items(), ("computer", self._computer.service)]
            if slot not in self._busy and service.process.poll() is not None
        ]

    def _kill(self):
        return self._strike_replica(signal.SIGKILL, self._rng.uniform(0, 3))

    def _leave(self):
        return self._strike_replica(signal.SIGTERM, self._rng.uniform(3, 8))

    def _freeze(self):
        return self._strike_replica(signal.SIGSTOP, _FREEZE_S)

    def _kill_broker(self):
        return self._kill_nodes([self._rng.choice(self._cluster.nodes)])

    def _kill_all_brokers(self):
        return self._kill_nodes(self._cluster.nodes)

    def _stop_database(self):
        if "database" in self._busy:
            return False
        self._postgres.stop()
        return self._end_later(["database"], self._rng.uniform(2, 8), self._postgres.start)

    def _kill_live_daq(self, meanwhile=lambda: None):
        if "computer" in self._busy:
            return False
        self._computer.service.kill()
        meanwhile()
        return self._end_later(["computer"], self._rng.uniform(2, 8), self._computer.start)

    def _restore_state(self):
        return self._kill_live_daq(self._computer.restore)

    def _set_clock(self):
        self._computer.set_clock(self._rng.choice(CLOCK_ERRORS_S))

    def _second_daq(self):
        if "second" in self._busy:
            return False
        second = Computer(self._shop, "daq,features")
        second.set_clock(self._rng.choice(CLOCK_ERRORS_S))
        return self._end_later(["second"], 40, second.service.kill)

    def _lock_history(self):
        """The computer counts as struck too, or a restore would pull the file from under it."""
        if self._busy & {"database", "computer"}:
            return False
        other = sqlite3.connect(self._shop.plant.state / "history.sqlite", timeout=60)
        other.execute("BEGIN EXCLUSIVE")
        return self._end_later(["database", "computer"], self._rng.uniform(4, 20), other.close)

    def _strike_replica(self, number, for_s):
        if not (free := [slot for slot in self._running if slot not in self._busy]):
            return False
        slot = self._rng.choice(free)
        service = self._running[slot]
        service.process.send_signal(number)

        def ending():
            if number == signal.SIGSTOP:
                service.process.send_signal(signal.SIGCONT)
            else:
                service.kill()
                self._running[slot] = self._start(slot)

        return self._end_later([slot], for_s, ending)

    def _kill_nodes(self, nodes):
        if "brokers" in self._busy:
            return False
        for node in nodes:
            node.kill()
        return self._end_later(
            ["brokers"], self._rng.uniform(2, 6), lambda: [n.start() for n in nodes]
        )

    def _end_later(self, struck, after_s, ending):
        self._busy |= set(struck)
        heapq.heappush(
            self._endings, (time.monotonic() + after_s, next(self._order), struck, ending)
        )

    def _start(self, slot):
        stage, replica = slot
        flags = ["--machine", BYSTANDERS[replica]] if stage == "daq" else []
        return self._shop.run(stage, *flags)
