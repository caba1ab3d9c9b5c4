from datetime import datetime, time
from zoneinfo import ZoneInfo

import pytest

from edgelife.errors import UserError
from edgelife.plant import load_plant
from edgelife.shifts import next_shift
from edgelife_history.delivering import webhooks

HOOK = "history: {webhooks: {mes: {url: 'http://127.0.0.1:1', %s}}}"


@pytest.mark.parametrize(
    ("line", "cure"),
    [
        ("history: {url: 'postgresql://u:hunter2@db/x'}", "leave the password out"),
        ("history: {url: 'mysql://db/x'}", "postgresql://USER@HOST"),
        (HOOK % "secret: hunter2", "secrets come from the environment"),
        (HOOK % "secret: '${S}', events: [change_now]", "change_now.raised"),
        ("shifts: [6, 14]", "such as 06:00"),
        ("history: {notify: {al: {url: 'mailto://al:hunter2@x'}}}", "secrets come from the env"),
    ],
)
def test_a_mistake_is_refused_with_its_line_and_cure(tmp_path, line, cure):
    (path := tmp_path / "plant.yaml").write_text(f"machines: {{lathe: }}\n{line}\n")
    with pytest.raises(UserError, match=f"line 2.*{cure}") as refusal:
        load_plant(path)
    assert "hunter2" not in str(refusal.value)


@pytest.mark.parametrize(
    ("now", "start", "hours"),
    [
        ("2026-06-10T23:30+02:00", "2026-06-11T06:00+02:00", 8),
        ("2026-06-10T14:00+02:00", "2026-06-10T22:00+02:00", 8),
        ("2026-03-28T15:00+01:00", "2026-03-28T22:00+01:00", 7),
        ("2026-10-24T15:00+02:00", "2026-10-24T22:00+02:00", 9),
    ],
)
def test_the_next_shift_follows_the_plants_clocks(now, start, hours):
    shifts = [time(22), time(6), time(14)]
    begins, ends, _ = next_shift(datetime.fromisoformat(now), shifts, ZoneInfo("Europe/Berlin"))
    assert begins == datetime.fromisoformat(start)
    assert (ends - begins).total_seconds() == 3600 * hours


@pytest.mark.parametrize(
    ("header", "wait_s"), [("120", 120), ("", 0), ("soon", 0), ("99999", 3600)]
)
def test_a_receiver_may_ask_for_a_pause_of_up_to_an_hour(header, wait_s, monkeypatch):
    monkeypatch.setattr(webhooks.time, "time", lambda: 1e9)
    assert webhooks.asked_pause_s(header) == wait_s
    assert webhooks.asked_pause_s("Sun, 09 Sep 2001 01:47:40 GMT") == 60
