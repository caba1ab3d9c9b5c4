import time

import pytest

from edgelife.errors import UserError
from edgelife.messages import SECOND_NS
from edgelife.plant import Plant
from edgelife_cli.typed_times import moment_ns

MADRID = Plant.model_validate({"timezone": "Europe/Madrid", "machines": {"lathe": {}}})


@pytest.mark.parametrize("text", ["2027-01-02 14:30", "2027-01-02T13:30Z", "2.1.2027 2:30 pm"])
def test_a_time_is_read_as_in_a_sheet(text):
    assert moment_ns(text, MADRID) == 1798896600 * SECOND_NS


def test_a_time_of_day_keeps_its_own_offset():
    assert moment_ns("14:30+02:00", MADRID) // SECOND_NS % 86_400 == 12.5 * 3600


@pytest.mark.parametrize(
    ("text", "cause"),
    [("2027-01-02", "no time of day"), ("2026-10-25 02:30", "change of the clocks")],
)
def test_a_time_that_could_be_two_is_refused(text, cause):
    with pytest.raises(UserError, match=cause):
        moment_ns(text, MADRID)


def test_a_wall_clock_time_is_not_taken_for_utc_where_no_zone_is_set(monkeypatch):
    plant = Plant.model_validate({"machines": {"lathe": {}}})
    chicago = time.struct_time((2027, 1, 2, 9, 0, 0, 5, 2, 0, "CST", -6 * 3600))
    monkeypatch.setattr(time, "localtime", lambda *_: chicago)
    assert moment_ns("5min ago", plant)
    with pytest.raises(UserError, match="timezone"):
        moment_ns("09:00", plant)
