"""The board on a running chain: real services in processes of their own, and a real browser."""

import re

import httpx
import pytest
from playwright.sync_api import expect

from tests.support.mtconnect_agent import LATHE, mtconnect_agent
from tests.support.plants import until
from tests.support.statuses import certificate_in

TOKEN = "operator-0123456789"


@pytest.fixture
def agent():
    """A lathe with no load to report, in the middle of a cut."""
    devices = re.sub(rb"<DataItem id=.(z|over)?load.*?/>", b"", LATHE)
    with mtconnect_agent(devices) as agent:
        agent.observe(tool=4, asset="A7", execution="ACTIVE", rpm=900, feed=2, program="O1200")
        yield agent


def lathe(head_start):
    """Its one tool is counted out after a minute of cutting."""
    return {
        "source": {"kind": "simulator", "life": "1h", "head_start": head_start, "block": "0.5s"},
        "channels": {"force_x": {"kind": "force", "unit": "N", "rate": "500Hz"}},
        "load": "force_x",
        "tools": {"T4": {"life": "60s", "limit": "250um"}},
    }


def board_of(service):
    return service.logged(r"the board is at (\S+)")[1]


def read(board, path):
    return httpx.get(f"{board}api/{path}", trust_env=False, timeout=60).json()


def freshness(board):
    return {row["name"]: row["freshness"] for row in read(board, "machines")["rows"]}


def test_an_operator_acknowledges_inspects_and_changes_an_edge(
    make_shop, postgres, agent, page, tmp_path, monkeypatch
):
    """As a plant is deployed: a control alone, Kafka, PostgreSQL, and HTTPS with a token."""
    monkeypatch.setenv("CELL_TOKEN", TOKEN)
    tokens = [{"name": "cell-3", "role": "operator", "token": "${CELL_TOKEN}"}]
    secure = {name: str(path) for name, path in certificate_in(tmp_path).items()}
    control = {"url": agent.url, "items": {"sister": "asset"}}
    settings = {
        "machines": {"lathe-12": {"control": control, "tools": {"T4": {"life": "1h"}}}},
        "history": {"url": postgres.new_database()},
        "board": {"port": 0, "tokens": tokens} | secure,
    }
    chain = make_shop(settings, on_kafka=True).run()
    assert board_of(chain).startswith("https://")
    page.goto(board_of(chain))
    page.get_by_label("Access token").fill(TOKEN)
    page.get_by_role("button", name="Sign in").click()
    expect(page.locator("a.edge-row")).to_contain_text("lathe-12 T4/A7")

    page.get_by_role("link", name="Tools").click()
    page.get_by_role("button", name="Edit lathe-12 T4").click()
    page.get_by_label("Count, minutes").fill("0.05")
    page.get_by_label("Your name").fill("night shift")
    page.get_by_role("button", name="Save tool").click()
    expect(page.locator(".event-row")).to_contain_text("by night shift (cell-3)")

    page.get_by_role("link", name="Edges").click()
    alarm = page.locator(".alarm", has_text="Change at the next stop")
    expect(alarm).to_contain_text("lathe-12, T4/A7: ")
    page.locator("a.edge-row", has_text="Change now").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("lathe-12 T4/A7")

    alarm.get_by_role("button", name="Acknowledge").click()
    expect(alarm).to_contain_text("acknowledged by night shift")

    page.get_by_role("button", name="Inspection").click()
    page.get_by_label("Flute 1").fill("243")
    page.get_by_role("button", name="Save inspection").click()
    expect(page.locator(".inspection-row")).to_contain_text("243 µm")
    expect(page.get_by_role("img", name="Flank wear").locator(".diamond")).to_have_count(1)

    agent.observe(execution="READY", rpm=0)
    page.get_by_role("button", name="New edge").click()
    page.get_by_label("Worn").check()
    page.get_by_role("button", name="Start new edge").click()
    expect(alarm).to_have_count(0)
    expect(page.locator(".life-row")).to_contain_text(["In use", "Worn"])
    expect(page.get_by_text("This edge has not been measured")).to_be_visible()

    page.locator(".life-row", has_text="Worn").click()
    expect(page.locator(".inspection-row")).to_contain_text("night shift")
    page.get_by_role("button", name="Undo last change").click()
    page.get_by_role("button", name="Undo the change").click()
    expect(page.locator(".life-row")).to_have_count(1)

    page.get_by_role("link", name="Shift").click()
    page.get_by_role("link", name="What happened").click()
    page.get_by_role("button", name="Any time").click()
    expect(page.locator(".event-row", has_text="Acknowledged")).to_contain_text("night shift")
    chain.stop()
    expect(page.get_by_role("alert")).to_contain_text("No connection")


def test_each_replica_shows_every_machine_and_says_when_the_chain_stops(make_shop, page):
    machines = {f"lathe-{number}": lathe("20s") for number in range(1, 5)}
    shop = make_shop({"machines": machines}, on_kafka=True)
    chain = shop.run("daq,features,inference,rul")
    first, second = shop.run("fleet"), shop.run("fleet")

    def shows_all(replica, state):
        board, wanted = board_of(replica), dict.fromkeys(machines, state)
        until(lambda: freshness(board) == wanted, f"every machine to be {state}", every_s=0.5)

    shows_all(first, "live")
    shows_all(second, "live")
    page.goto(board_of(second))
    first.kill()
    until(lambda: read(board_of(second), "edges")["total"] == len(machines), "every edge")
    expect(page.locator("a.edge-row")).to_have_count(len(machines))

    chain.kill()
    expect(page.get_by_role("alert")).to_contain_text("The chain has stopped")
    expect(page.locator("a.edge-row", has_text="Stale for")).to_have_count(len(machines))

    # With nothing new being written, this one can know only what it reads from the start.
    reborn = shop.run("fleet")
    shows_all(reborn, "stale")
    assert reborn.get("/metrics").count("\nedgelife_tool_age_seconds{") == len(machines)
    reborn.stop()
