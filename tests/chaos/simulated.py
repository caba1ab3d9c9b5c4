"""Faults for a plant in simulated time, and what must hold in spite of them."""

import sqlite3
from collections import Counter
from contextlib import closing

from edgelife import messages as m
from edgelife import topics
from edgelife_history.export import export_lives
from tests.support.rig import DAY_S, HOUR_S, MACHINE, MINUTE_S, YEAR_S

CLOCK_ERRORS_S = [sign * size for size in (10 * MINUTE_S, DAY_S, YEAR_S) for sign in (1, -1)]
_SLACK_S, _SLACK_SHARE = 1.0, 0.02
"""A restart moves the windows' grid, and with it what is measured of each cut."""


class Faults:
    """Each kind is a method. It lasts for a while, in which the machine mostly goes on."""

    KINDS = (
        *("kill_daq", "kill_daq_for_long", "power_cut", "weekend", "cut_network"),
        *("lose_signals", "lose_sensors", "lose_control"),
        *("wipe_pc", "restore_pc", "second_daq", "replace_pc", "send_twice", "crash_stage"),
        *("set_pc_clock", "boot_with_wrong_clock", "set_server_clock", "set_tablet_clock"),
        *("take_history_away", "restore_history"),
    )

    def __init__(self, rig, rng):
        self._rig, self._rng = rig, rng
        self.applied, self.outages, self.doublings = Counter(), 0, 0
        self.log = []
        self._backups = [rig.pc.back_up()]
        self._history_backup = self._back_up_history()

    def apply(self, kind):
        self.log.append(f"{self._rig.seconds} s: {kind}")
        getattr(self, kind)()
        self.applied[kind] += 1
        self._backups = [*self._backups[-5:], self._rig.pc.back_up()]

    def kill_daq(self, for_s=None, meanwhile=lambda pc: None):
        pc = self._rig.pc
        pc.kill()
        self._wait(for_s)
        meanwhile(pc)
        pc.start()
        self.outages += 1

    def kill_daq_for_long(self):
        self.kill_daq(16 * MINUTE_S)

    def power_cut(self, paused_s=0):
        rig = self._rig
        rig.switch_off()
        rig.paused_s += paused_s
        self._wait(0 if paused_s else None)
        rig.switch_on()
        self.outages += 1

    def weekend(self):
        self.power_cut(62 * HOUR_S)

    def lose_signals(self):
        self._rig.pc.hears_control = False
        self.lose_sensors()
        self._rig.pc.hears_control = True

    def lose_sensors(self):
        self._for_a_while(self._rig.pc, "hears_sensors")
        self.outages += 1

    def lose_control(self):
        self._for_a_while(self._rig.pc, "hears_control")
        self.outages += 1

    def cut_network(self):
        self._for_a_while(self._rig.pc, "connected")

    def wipe_pc(self):
        self.kill_daq(meanwhile=lambda pc: pc.wipe())

    def restore_pc(self):
        self.kill_daq(meanwhile=lambda pc: pc.restore(self._rng.choice(self._backups)))

    def second_daq(self):
        rig = self._rig
        second = rig.add_pc(self._rng.choice([0, *CLOCK_ERRORS_S]))
        self._wait(self._rng.randint(20, 60))
        second.kill()
        rig.pcs.remove(second)
        self.doublings += 1
        self._wait(25)  # so that the next is another alarm

    def replace_pc(self):
        """The new one is started before the old one is stopped."""
        rig, old = self._rig, self._rig.pc
        rig.pc = rig.add_pc(self._rng.choice([0, 0, *CLOCK_ERRORS_S]))
        self._wait(self._rng.randint(1, 4))
        old.kill()
        rig.pcs.remove(old)
        self.outages += 1

    def send_twice(self):
        pc, pc.connected = self._rig.pc, False
        self._wait(3)
        pc.connected = True
        pc.forward(discard=False)

    def crash_stage(self):
        replica = self._rng.choice(self._rig.replicas)
        replica.kill()
        self._wait()
        replica.start()

    def set_pc_clock(self):
        self._rig.pc.clock_error_s = self._another(self._rig.pc.clock_error_s)

    def boot_with_wrong_clock(self):
        self.kill_daq(meanwhile=lambda pc: self.set_pc_clock())

    def set_server_clock(self):
        self._rig.server_error_s = self._another(self._rig.server_error_s)

    def set_tablet_clock(self):
        self._rig.tablet_error_s = self._another(self._rig.tablet_error_s)

    def take_history_away(self):
        self._for_a_while(self._rig, "history_is_up", 130)

    def restore_history(self):
        """It holds its own offsets, and so goes back to them."""
        rig, (copy, offsets) = self._rig, self._history_backup
        self._history_backup = self._back_up_history()
        with closing(copy), closing(sqlite3.connect(rig.plant.state / "history.sqlite")) as live:
            copy.backup(live)
        rig.stored.update(offsets)

    def _back_up_history(self):
        rig, copy = self._rig, sqlite3.connect(":memory:")
        rig.store()
        with closing(sqlite3.connect(rig.plant.state / "history.sqlite")) as live:
            live.backup(copy)
        return copy, dict(rig.stored)

    def _another(self, error_s):
        return 0 if error_s and self._rng.random() < 0.6 else self._rng.choice(CLOCK_ERRORS_S)

    def _for_a_while(self, thing, flag, for_s=None):
        setattr(thing, flag, False)
        self._wait(for_s)
        setattr(thing, flag, True)

    def _wait(self, for_s=None):
        self._rig.run(self._rng.randint(1, 70) if for_s is None else for_s)


def make_corrections(rig, number):
    """An operator's slip, put right, and an edit of the catalogue."""
    if number % 3 == 0:
        edge = rig.estimate("T1").edge.id
        typo = rig.send(m.Inspection, f"typo-{number}", tool="T1", flutes_um=(910.0,), edge=edge)
        rig.send(m.Inspection, f"true-{number}", tool="T1", flutes_um=(91.0,), corrects=typo.id)
    elif number % 3 == 1:
        rig.run_until(lambda: rig.context.tool == "T3" and rig.estimate("T2").age_s > 1)
        slip = rig.send(m.NewEdge, f"slip-{number}", tool="T2", reason="broken")
        rig.send(m.Undo, f"undo-{number}", tool="T2", edge=slip.id)
    else:
        rig.send(m.EditTool, f"price-{number}", tool="T3", changes={"price": float(number)})


def violations(rig, calm, faults):
    """`calm` has seen the same machine for as long, with no fault."""
    lives, true_lives = rig.lives(), calm.lives()
    if lives.keys() != true_lives.keys():
        yield f"other edges: {sorted(lives.keys() ^ true_lives.keys())}"
    export = export_lives(rig.history, rig.plant, lambda *_: True, 10**6)
    learned = {life.name.rpartition("/")[2] for life in export.dataset.lives}
    assert learned <= lives.keys()
    if not learned:
        yield "nothing is left to learn from"
    for name, life in lives.items():
        if (true := true_lives.get(name)) and true.edge.end_s is not None:
            yield from _wrong_age(life, true.cut_s, name in learned)
    for estimate in rig.logs[topics.ESTIMATES]:
        is_doubtful = estimate.edge.unwatched_s >= 1 or not estimate.edge.known_age
        if is_doubtful and not any("signals" in n or "lower bound" in n for n in estimate.notes):
            yield f"no note on the estimate {estimate.seq} of {estimate.edge.id}"
    yield from _wrong_records(rig, lives, faults)


def _wrong_age(life, true_s, is_learned):
    edge, over_s = life.edge, life.cut_s - true_s
    slack_s = _SLACK_S + _SLACK_SHARE * true_s
    said = (
        f"{edge.id} is {life.cut_s:.1f} s old, {edge.unwatched_s:.1f} s unwatched, not {true_s:.1f}"
    )
    if edge.known_age and over_s < -slack_s:
        yield f"too young: {said}"
    if edge.known_age and over_s > edge.unwatched_s + slack_s:
        yield f"too old: {said}"
    if is_learned and (abs(over_s) > slack_s or not edge.known_age):
        yield f"learned from: {said}"


def _wrong_records(rig, lives, faults):
    if dead := rig.logs[topics.DEAD_LETTERS]:
        yield f"dead letters: {dead[0].reason}"
    ids = [event.id for event in rig.logs[topics.EVENTS]]
    if not len(ids) == len(set(ids)) == rig.history.event_count(MACHINE):
        yield "an event is repeated, or is not in the history"
    if (gaps := len(rig.events("gap"))) > faults.outages:
        yield f"{gaps} gap events for {faults.outages} outages"
    if (alarms := len(rig.events("second_daq", "raised"))) != faults.doublings:
        yield f"{alarms} alarms for {faults.doublings} second daq services"
    sent = {each.id: each for each in rig.logs[topics.WINDOWS] if isinstance(each, m.Command)}
    stood = {each.id for name in lives for each in rig.history.readings(MACHINE, name)}
    if stood != {name for name in sent if name.startswith("true-")}:
        yield f"the readings that stand are {sorted(stood)}"
    prices = [each.changes["price"] for each in sent.values() if isinstance(each, m.EditTool)]
    listed = {each.tool: each.settings.price for each in rig.history.catalogue()[MACHINE]}
    if prices and listed["T3"] != prices[-1]:
        yield f"the price of T3 is {listed['T3']}, not {prices[-1]}"
