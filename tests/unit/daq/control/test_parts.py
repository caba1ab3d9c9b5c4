import pytest

from tests.support.controls import Bench
from tests.support.mtconnect_agent import LATHE

ROLES = ("tool", "execution", "program", "parts")


def run(bench, seconds=60, end="READY", **at_the_end):
    bench.show(5, execution="ACTIVE", tool=1).show(seconds / 2, tool=2)
    return bench.show(seconds / 2, execution=end, **at_the_end).context().parts


@pytest.mark.parametrize(
    ("readings", "parts"),
    [
        ([7, 8, 12], [7, 8, 12]),
        ([7, 400_007, 7, 8], [7, 7, 7, 8]),
        ([7, 400_007, 8], [7, 7, 8]),
        ([7, 0, 7, 8], [7, 7, 7, 8]),
        ([7, 0, 1, 2], [7, 7, 8, 9]),
        ([7, None, -1, 9], [7, None, None, 9]),
        ([7, None, 907], [7, None, 907]),
        ([70, None, 5, 6], [70, None, 0, 1]),
    ],
)
def test_only_parts_that_were_made_are_counted(readings, parts):
    bench = Bench("parts").start()
    assert [bench.show(1, parts=each).context().parts for each in readings] == parts


def test_a_discrete_count_adds_up():
    probe = LATHE.replace(b'type="PART_COUNT"', b'type="PART_COUNT" discrete="true"')
    bench = Bench(probe=probe).start(parts=1)
    assert [bench.show(1, parts=each).context().parts for each in (1, 1, 5)] == [1, 2, 7]
    assert bench.show(1).context().parts == 7


def test_repeats_count_while_the_counter_is_dead_but_trials_and_pauses_do_not():
    bench = Bench(*ROLES).start(parts=0, program="O1")
    assert [run(bench, seconds) for seconds in (10, 25, 60, 61, 8, 59)] == [0, 0, 0, 2, 2, 4]
    assert [run(bench, 30, "FEED_HOLD"), run(bench, 30)] == [4, 5]


@pytest.mark.parametrize("late", [False, True])
def test_a_counter_that_works_is_not_counted_twice(late):
    bench = Bench(*ROLES).start(parts=0, program="O1")
    for made in range(1, 9):
        run(bench, **({} if late else {"parts": made}))
        bench.show(0.2, parts=made)
    assert bench.context().parts == 8


def test_a_counter_that_stops_and_comes_back_loses_no_part():
    bench = Bench(*ROLES).start(parts=0, program="O1")
    for reading in (1, 2, 2, 2, 2, 2, 2, 8, 9):
        run(bench, parts=reading)
    assert bench.context().parts == 9


def test_a_bar_fed_program_that_never_ends_is_counted_by_its_tools():
    bench = Bench("tool", "execution").start(execution="ACTIVE")
    for tool in [9, *[1, 2, 1, 3] * 20]:
        bench.show(5, tool=tool)
    assert bench.context().parts == 20


def test_repeats_cannot_vouch_for_an_outage():
    bench = Bench(*ROLES).start(parts=0, program="O1")
    assert [run(bench) for _ in range(3)] == [0, 2, 3]
    assert bench.start("no answer", parts=0, program="O1", execution="READY").context().parts == 0
