import sqlite3
from contextlib import closing

import pytest

from edgelife.errors import UserError
from edgelife.host.spool_log import try_state
from tests.support.command_line import edgelife
from tests.support.floor import Lathe
from tests.support.hosting import host

PAGE = 32768


def overwritten(path):
    path.write_bytes(b"not a database" * 5000)


def cut_short(path):
    path.write_bytes(path.read_bytes()[: 2 * PAGE])


def pages_garbled(path):
    whole = path.read_bytes()
    path.write_bytes(whole[:PAGE] + b"\xff" * (len(whole) - PAGE))


def table_dropped(path):
    with closing(sqlite3.connect(path)) as db:
        db.execute("DROP TABLE snapshots")


@pytest.fixture
def shop(make_shop):
    shop, lathe = make_shop({"machines": {"lathe": {"tools": {"T1": {"life": "20s"}}}}}), Lathe()
    shop.send([lathe.new_edge(), *lathe.cut(5)])
    host(shop.plant)
    assert "sound" in try_state(shop.plant)
    return shop


@pytest.mark.parametrize("damage", [overwritten, cut_short, pages_garbled, table_dropped])
def test_a_damaged_spool_is_named_with_its_cure(shop, damage):
    damage(shop.plant.state / "spool.db")
    for use in (lambda: host(shop.plant), shop.statuses, lambda: try_state(shop.plant)):
        with pytest.raises(UserError, match=r"spool\.db is damaged.*backup"):
            use()


def test_a_garbled_snapshot_is_named(shop):
    with closing(sqlite3.connect(shop.plant.state / "spool.db")) as db, db:
        db.execute("UPDATE snapshots SET state = substr(state, 1, 20) WHERE stage = 'rul'")
    with pytest.raises(UserError, match="rul stage's saved state is damaged"):
        host(shop.plant)


def test_check_fails_on_a_damaged_spool(shop):
    pages_garbled(shop.plant.state / "spool.db")
    assert "spool.db is damaged" in edgelife("check", shop.file, expect=2).stdout
