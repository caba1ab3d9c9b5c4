import pytest
from msgspec.structs import replace

from edgelife.messages import SECOND_NS, Acknowledge, Inspection, LifeCounter, Undo
from tests.support.floor import Floor


def later(command, **fields):
    return replace(command, time_ns=command.time_ns + 90 * SECOND_NS, **fields)


@pytest.mark.parametrize("change", [{"flutes_um": (130.0,)}, {"removed": True}, {"at_ns": 5}])
def test_a_form_that_is_corrected_after_a_lost_reply_is_told_that_it_was_not_saved(lathe, change):
    sent = lathe.command(Inspection, tool="T1", flutes_um=(310.0,))
    floor = Floor().feed(lathe.cut(5), sent, corrected := later(sent, **change))
    assert floor.status.receipt(sent).refusal == ""
    assert "another command was taken under the id" in floor.status.receipt(corrected).refusal


def test_an_id_that_is_used_for_another_kind_of_command_is_refused(lathe):
    floor = Floor().feed(lathe.cut(5), change := lathe.new_edge(), lathe.cut(30))
    floor.feed(replace(lathe.command(Undo, tool="T1"), id=change.id))
    assert (floor.estimate().age_s, "another command" in floor.refusal) == (30, True)


def test_a_command_sent_again_counts_once_and_is_told_that_it_was_taken(lathe):
    floor = Floor().feed(lathe.cut(50), sent := lathe.new_edge(at_ns=lathe.now_ns), lathe.cut(90))
    floor.restart()
    for again in (later(sent), replace(later(sent, at_ns=lathe.now_ns), time_ns=lathe.now_ns + 1)):
        assert floor.feed(again).status.receipt(again).refusal == ""
    assert floor.estimate().age_s == 90


def test_a_retried_inspection_is_not_given_its_old_refusal(lathe):
    sent = lathe.command(Inspection, tool="T1", flutes_um=(90.0,), removed=True)
    floor = Floor().feed(lathe.cut(5), sent, lathe.new_edge())
    assert floor.status.receipt(again := later(sent)) is None
    assert floor.feed(again).status.receipt(again).refusal == ""
    assert "no such edge" in floor.status.receipt(sent).refusal


def test_a_refused_acknowledgement_is_not_called_done_when_it_is_sent_again(lathe):
    floor = Floor().feed(lathe.cut(5), sent := lathe.command(Acknowledge, alarm="none"))
    assert "there is no alarm" in floor.feed(later(sent)).status.receipt(later(sent)).refusal


def test_a_controls_counters_crowd_out_no_ones_receipt(lathe):
    floor = Floor().feed(sent := lathe.new_edge())
    floor.feed([lathe.command(LifeCounter, tool="T1", unit="s", used=0.0) for _ in range(50)])
    assert floor.status.receipt(sent)
