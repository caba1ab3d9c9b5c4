import time

import pytest
from sqlalchemy import func, select

from edgelife.messages import SECOND_NS
from edgelife_history import retention, schema
from edgelife_history.retention import Retention

DAY_S = 86_400
YEAR_NS = 365 * DAY_S * SECOND_NS


class Service:
    """One start of the history service, whose timer begins anywhere."""

    def __init__(self, history, plant):
        self._timer_s = 1234.5
        self._retention = Retention(history.database, plant.history, lambda: self._timer_s)
        self.run(days=0)

    def run(self, days):
        self._timer_s += days * DAY_S
        for _ in range(100):
            if not self._retention.forget():
                return


def kept(history):
    with history.database.reading() as connection:
        return [
            connection.scalar(select(func.count()).select_from(table))
            for table in (schema.WINDOWS, schema.ESTIMATES)
        ]


def work(history, past, windows):
    for _ in range(windows):
        past.cut(1)
        past.estimate(60)
    history.write(past.records, {})


def test_only_old_windows_and_estimates_are_forgotten(history, plant, past, monkeypatch):
    monkeypatch.setattr(retention, "_FORGOTTEN_AT_ONCE", 2)
    service = Service(history, plant)
    past.change("a")
    work(history, past, 5)
    past.inspect(90)
    past.alarm()
    history.write(past.records, {})
    service.run(days=29)
    assert kept(history) == [5, 5]
    work(history, past, 2)
    service.run(days=2)
    assert kept(history) == [7, 2]
    Service(history, plant).run(days=60)
    assert kept(history) == [2, 0]
    assert history.readings("lathe", "a")
    assert history.events(None, 5)


def test_a_start_with_the_clock_a_year_ahead_deletes_nothing(history, plant, past, monkeypatch):
    past.now_ns = now_ns = time.time_ns()
    work(history, past, 3)
    monkeypatch.setattr(time, "time_ns", lambda: now_ns + YEAR_NS)
    monkeypatch.setattr(time, "time", lambda: (now_ns + YEAR_NS) / SECOND_NS)
    past.now_ns += YEAR_NS
    work(history, past, 1)
    Retention(history.database, plant.history).forget()
    Service(history, plant).run(days=1)
    assert kept(history) == [4, 4]


@pytest.mark.parametrize("history_settings", ["sqlite"], indirect=True)
def test_two_replicas_age_rows_no_faster_than_one(history, plant, past):
    replicas = Service(history, plant), Service(history, plant)
    work(history, past, 1)
    for _ in range(2):
        for each in replicas:
            each.run(days=10)
    assert kept(history) == [1, 1]
