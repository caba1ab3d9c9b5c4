"""The NI source, through the real `nidaqmx.Task`, against a fake chassis."""

import ctypes.util
import threading
import time
from collections import defaultdict
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest

from edgelife.errors import OutageError, UserError
from edgelife.messages import Block, Gap
from edgelife.messages.signals import BLOCK_BYTES
from edgelife.plant import Machine, load_plant
from edgelife_daq.commissioning import check_machine
from edgelife_daq.ni import driver, feed, remote
from edgelife_daq.sources import feeds_for
from tests.support.command_line import edgelife
from tests.support.fake_chassis import WRAP, Task, fake_chassis
from tests.support.feeds import gathering, only
from tests.support.plants import until

PAPER_LATHE = Path(__file__).parents[3] / "deploy/plants/paper-lathe.yaml"
READ_ERRORS = {
    "overrun": [-200279, -200361, -200010],
    "timed out": [-200284],
    "unreachable": [-200045, -88705, -88708, -88709, -88710, -201003, -200324, -50405, -50808],
    "in use": [-50103, -200022],
    "refused": [-209999],
}
SLEW_NS = 101_000
"""How far the sample clock may be nudged between two blocks."""


@pytest.fixture
def chassis(monkeypatch):
    monkeypatch.setattr(feed, "RETRY_AFTER_S", (0.01,))
    with fake_chassis() as chassis:
        yield chassis


def two_task_rig(chassis, port="cDAQ1Mod1/ai0", **source):
    inputs = {
        "force": {"port": port, "scale": 2, "offset": -1},
        "ring": {"port": "cDAQ1Mod2/ai0", "measure": "iepe_force", "sensitivity_mv": 2},
    }
    channels = {"force": {"rate": 3000, "range": [-9, 9]}, "ring": {"rate": 2000, "range": [-9, 9]}}
    source |= {"kind": "ni", "server": chassis.address, "settle": "1ms", "inputs": inputs}
    return Machine.model_validate({"source": source, "channels": channels})


def assert_every_sample_is_accounted_for(records, machine, chassis):
    """Each is delivered once, at its own index and time, or lies within a gap."""
    timelines = defaultdict(list)
    for record in records:
        timelines[record.task].append(record)
    for timeline in timelines.values():
        for before, after in pairwise(timeline):
            end_ns = before.end_ns if isinstance(before, Block) else before.time_ns
            start_ns = after.time_ns if isinstance(after, Block) else after.start_ns
            assert abs(start_ns - end_ns) <= SLEW_NS
            if isinstance(after, Block) and isinstance(before, Block):
                expected = before.acquisition, before.first + before.samples.shape[1]
                assert (after.acquisition, after.first) == expected
            elif isinstance(after, Block):
                assert after.first == 0
    for block in only(Block, records):
        index = block.first + np.arange(block.samples.shape[1])
        for row, name in enumerate(block.channels):
            wiring = machine.source.inputs[name]
            expected = (index % WRAP + row / 8) * wiring.scale + wiring.offset
            assert np.array_equal(block.samples[row], expected)
    firsts = {block.acquisition: block.time_ns for block in only(Block, records) if not block.first}
    starts = [np.searchsorted(chassis.starts_ns, time_ns) for time_ns in firsts.values()]
    assert len(set(starts)) == len(firsts), "each acquisition is stamped after its own start"


def wait_for_a_new_acquisition(records):
    seen = {block.acquisition for block in only(Block, records)}
    records.until(
        lambda: len({b.task for b in only(Block, records) if b.acquisition not in seen}) == 2
    )


def test_the_papers_rig_runs_as_three_tasks_with_a_common_start(chassis):
    machine = load_plant(PAPER_LATHE).machines["lathe"]
    source = machine.source.model_copy(update={"server": chassis.address, "settle_s": 0.01})
    machine = machine.model_copy(update={"source": source})
    with gathering(machine) as records:
        records.until(lambda: len(records) >= 15)
        assert all(task.buffer >= 10 * task.rate_hz for task in chassis.tasks.values())

    assert {(block.rate_hz, len(block.channels)) for block in records} == {
        (50_000, 13),
        (51_200, 7),
        (1_000_000, 1),
    }
    assert len(chassis.starts_ns) == len({block.time_ns for block in records[:3]}) == 1
    assert all(a.time_ns <= b.time_ns for a, b in pairwise(records))
    assert max(block.data.nbytes for block in records) <= BLOCK_BYTES
    assert_every_sample_is_accounted_for(records, machine, chassis)
    assert not chassis.tasks


def test_blocks_carry_the_rate_that_the_driver_chose(chassis):
    with gathering(two_task_rig(chassis)) as records:
        wait_for_a_new_acquisition(records)
    assert {block.rate_hz for block in records} == {50_000 / 16, 51_200 / 25}


def test_every_read_error_is_a_reported_gap_and_a_recovery(chassis):
    machine = two_task_rig(chassis)
    with gathering(machine) as records:
        wait_for_a_new_acquisition(records)
        for trouble, codes in READ_ERRORS.items():
            for code in codes:
                seen = len(records)
                chassis.read_errors.append(code)
                records.until(
                    lambda n=seen: (
                        len({b.task for b in only(Block, records[n:]) if not b.first}) == 2
                    )
                )
                gaps = only(Gap, records[seen:])
                assert {gap.task for gap in gaps} == {"3000Hz", "2000Hz"}
                assert all(trouble in gap.reason and str(code) in gap.reason for gap in gaps)
    assert_every_sample_is_accounted_for(records, machine, chassis)


def test_an_unplugged_chassis_is_reported_while_away_and_taken_up_again(chassis):
    machine = two_task_rig(chassis)
    with gathering(machine) as records:
        wait_for_a_new_acquisition(records)
        chassis.unplugged = True
        records.until(lambda: len(only(Gap, records)) >= 8)
        chassis.unplugged = False
        records.until(lambda: isinstance(records[-1], Block) and records[-1].first)
    assert_every_sample_is_accounted_for(records, machine, chassis)


def test_a_silent_network_is_a_gap_and_not_a_hang(chassis, monkeypatch):
    machine = two_task_rig(chassis)
    with gathering(machine) as records:
        wait_for_a_new_acquisition(records)
        monkeypatch.setattr(remote, "CALL_DEADLINE_S", 0.5)
        chassis.hang = threading.Event()
        records.until(lambda: only(Gap, records))
        monkeypatch.undo()
        chassis.hang.set()
        records.until(lambda: isinstance(records[-1], Block) and records[-1].first)
    assert_every_sample_is_accounted_for(records, machine, chassis)


def test_a_consumer_that_stalls_past_the_buffer_gets_a_gap(chassis, monkeypatch):
    monkeypatch.setattr(driver, "BUFFER_S", 0.3)
    machine = two_task_rig(chassis)
    stream = feeds_for("lathe", machine)[0](threading.Event())
    records = [next(stream), next(stream)]
    threading.Event().wait(1)
    records += [next(stream) for _ in range(8)]
    stream.close()
    assert "overrun" in only(Gap, records)[0].reason
    assert_every_sample_is_accounted_for(records, machine, chassis)


def test_a_step_in_the_wall_clock_breaks_no_acquisition(chassis, monkeypatch):
    with gathering(two_task_rig(chassis)) as records:
        wait_for_a_new_acquisition(records)
        wall_ns, before = time.time_ns, len(records)
        monkeypatch.setattr(time, "time_ns", lambda: wall_ns() - 600 * 10**9)
        records.until(lambda: len(records) > before + 8)
    assert len({block.acquisition for block in records}) == 1
    assert all(abs(block.time_ns - records[0].time_ns) < 300 * 10**9 for block in records)


def test_a_chassis_on_the_network_is_reserved_but_never_taken_from_another_computer(chassis):
    chassis.reserved_by = "nobody"
    with gathering(two_task_rig(chassis)) as records:
        wait_for_a_new_acquisition(records)
    assert chassis.reserved_by == "this computer"
    chassis.reserved_by = "another"
    (finding,) = check_machine("lathe", two_task_rig(chassis), 0.1)
    assert "in use by another program" in finding.text
    assert chassis.reserved_by == "another"


def test_tasks_left_by_a_killed_service_do_not_hold_the_chassis(chassis):
    chassis.tasks["edgelife-lathe-2"] = Task(["cDAQ1Mod1/ai0"], committed=True)
    with gathering(two_task_rig(chassis)) as records:
        wait_for_a_new_acquisition(records)


def test_a_wrong_device_or_a_held_one_is_the_users_to_mend(chassis):
    def first_record(machine):
        return next(feeds_for("lathe", machine)[0](threading.Event()))

    with pytest.raises(UserError, match=r"machines\.lathe.*Device Specified: cDAQ9Mod1"):
        first_record(two_task_rig(chassis, port="cDAQ9Mod1/ai0"))
    chassis.tasks["LabVIEW"] = Task(["cDAQ1Mod1/ai3"], committed=True)
    with pytest.raises(UserError, match="in use by another program"):
        first_record(two_task_rig(chassis))
    chassis.unplugged = True
    with pytest.raises(OutageError, match="giving up"):
        first_record(two_task_rig(chassis, give_up_after="50ms"))


@pytest.mark.parametrize(
    ("written", "instead", "reason"),
    [
        ("A, rate: 50kHz", "A, rate: 25kHz", "up to 3 rates"),
        ("A, rate: 50kHz, range: [-14,", "A, rate: 1MHz, range: [-14,", "a module has one rate"),
        ("rate: 51.2kHz", "rate: 100kHz", "up to 51200Hz"),
        ("cDAQ1Mod5/ai2", "cDAQ1Mod5/ai3", "ends at ai2"),
        ("cDAQ1Mod5/ai2", "cdaq1mod5/ai1", "Vv_x and Vw_x are both wired"),
        ("ai2, measure: current", "ai2", "measures current"),
        ("sensitivity_mv: 50", "sensitivity_mv: 500", "Micro needs ±50 V"),
        (", range: [-10, 10]", "", "needs `rate` and `range`"),
        ("AE: {port", "EA: {port", "list EA under `channels`"),
    ],
)
def test_an_impossible_task_plan_is_refused_with_the_reason(tmp_path, written, instead, reason):
    plant = tmp_path / "plant.yaml"
    plant.write_text(PAPER_LATHE.read_text("utf-8").replace(written, instead), "utf-8")
    with pytest.raises(UserError, match=reason):
        feeds_for("lathe", load_plant(plant).machines["lathe"])


def test_three_delta_sigma_rates_are_refused():
    machine = load_plant(PAPER_LATHE).machines["lathe"]
    source = machine.source.model_copy(
        update={"modules": machine.source.modules | {"cDAQ1Mod7": "9239"}}
    )
    channels = machine.channels | {
        "AE": machine.channels["AE"].model_copy(update={"rate_hz": 25e3})
    }
    with pytest.raises(UserError, match="delta-sigma modules at up to 2 rates"):
        feeds_for("lathe", machine.model_copy(update={"source": source, "channels": channels}))


def test_with_no_driver_one_line_says_what_to_install(tmp_path):
    if ctypes.util.find_library("nidaqmx") or ctypes.util.find_library("nicaiu"):
        pytest.skip("this needs a computer without NI-DAQmx")
    plant = tmp_path / "plant.yaml"
    plant.write_bytes(PAPER_LATHE.read_bytes())
    lines = edgelife("check", plant, expect=2).stdout.splitlines()
    (failure,) = (line for line in lines if line.startswith("FAIL"))
    assert "python -m nidaqmx installdriver" in failure


def test_a_running_service_records_on_demand_and_the_file_replays(chassis, make_shop):
    source = {
        "kind": "ni",
        "server": chassis.address,
        "inputs": {"force": {"port": "cDAQ1Mod1/ai0"}},
    }
    channels = {"force": {"kind": "force", "rate": 2000, "range": [-10, 10]}}
    chassis.wave = lambda _, index: (
        (index // 4000 % 2) * (5 + np.sin(index)) + np.sin(index / 7) / 99
    )
    machines = {
        "lathe": {"source": source, "channels": channels, "record": {}},
        "bench": {"channels": channels, "tools": {"T1": {"life": "1min"}}},
    }
    shop = make_shop({"machines": machines})
    service = shop.run()
    # Its first window compiles the statistics, which on a busy computer outlasts the recording.
    until(lambda: getattr(shop.statuses().get("lathe"), "estimates", ()), "the first window", 240)
    path = edgelife("record", shop.file, "--machine", "lathe", "--seconds", 7).stdout.strip()
    service.stop()

    assert not chassis.tasks
    edgelife("replay", path, "--plant", shop.file, "--machine", "bench")
    (estimate,) = shop.statuses()["bench"].estimates
    assert 1 < estimate.age_s < 7, "half of the time was in cut"
