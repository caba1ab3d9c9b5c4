import pytest

from edgelife.plant import Machine
from edgelife_daq.control.choosing import choose
from edgelife_daq.control.feeding import by_motion, by_rate
from edgelife_daq.control.mtconnect.link import AgentLink
from tests.support.controls import URL, Bench, Probe
from tests.support.mtconnect_agent import LATHE


@pytest.mark.parametrize(
    ("codes", "feeding"),
    [("G03,G17,G80", True), ("G00,G17,G80", False), ("G0 G81", True), ("G17", None), (None, None)],
)
def test_the_active_g_codes_tell_feeding_from_rapid(codes, feeding):
    assert by_motion(codes) is feeding


@pytest.mark.parametrize(
    ("mm_min", "rpm", "feeding"),
    [(0, 900, False), (180, 900, True), (30_000, 900, False), (12_000, 15_000, True)],
)
def test_a_feed_rate_tells_feeding_from_rapid(mm_min, rpm, feeding):
    assert by_rate(mm_min, rpm) is feeding


def test_each_tool_is_fed_for_the_seconds_that_were_counted_while_it_was_in_use():
    bench, timer = Bench("tool", "execution", "cutting_time").start(execution="ACTIVE"), 0
    bench.show(cutting_time=timer)
    for tool, seconds in [(1, 3), (2, 7)] * 20:  # with no pause for the turret
        bench.show(tool=tool)
        for _ in range(seconds):
            bench.wait(0.8).show(0.2, cutting_time=(timer := timer + 1))
        bench.wait(0.6)
    assert (bench.seconds("1"), bench.seconds("2")) == pytest.approx((60, 140), abs=2)


def test_a_timer_that_jumps_feeds_nothing():
    bench = Bench("tool", "cutting_time").start(tool=1, cutting_time=100)
    assert not bench.show(1, cutting_time=90_000).wait(3).seconds("1")


def test_a_timer_that_never_moves_gives_way_to_the_next_sign():
    bench = Bench("tool", "execution", "cutting_time", "feed")
    bench.start(tool=1, execution="ACTIVE", cutting_time=5, feed=200).wait(100, poll_s=1)
    assert bench.seconds("1") == pytest.approx(40)


def test_a_tool_that_runs_part_after_part_and_never_feeds_or_turns_ages_by_running():
    bench = Bench("tool", "execution", "parts", "feed", "speed").start(execution="ACTIVE")
    said = []
    for part in range(6):
        bench.show(5, tool=1, feed=200, speed=900, parts=part).show(5, tool=2, feed=0, speed=0)
        said.append((bench.context().running, bench.context().feeding))
    assert said == [(False, False)] * 4 + [(True, None)] * 2


def test_sensors_decide_what_is_cut_unless_the_plant_file_names_a_sign():
    def first_path(**items):
        settings = {"source": {"kind": "simulator"}, "control": {"url": URL, "items": items}}
        machine = Machine.model_validate(settings)
        return choose(AgentLink(Probe(LATHE), machine.control), machine.control, machine)[""]

    assert not first_path().feed_tells
    assert not first_path().channels
    assert "feeding" in first_path(feeding="indexed").roles
