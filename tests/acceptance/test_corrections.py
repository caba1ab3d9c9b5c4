"""Once its slips are mended, a plant says all that a plant says which was told only the truth.

`EDGELIFE_STORIES=500` tries that many shifts.
"""

import os
from contextlib import closing
from dataclasses import asdict
from datetime import UTC, datetime, timedelta

import httpx
import numpy as np
import polars as pl
import pytest
from msgspec import to_builtins
from msgspec.structs import replace

from edgelife.plant import Plant
from edgelife_history.export import export_lives
from edgelife_history.reporting.figures import gather
from edgelife_history.reporting.sheets import as_csv
from edgelife_history.store import History
from tests.support.floor import Floor
from tests.support.statuses import served
from tests.support.tangled_story import CUT_S, RESTART, SETTINGS, Shift

STORIES = int(os.environ.get("EDGELIFE_STORIES", "0"))


def rounded(value):
    if isinstance(value, dict):
        return {key: rounded(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [rounded(each) for each in value]
    return round(value, 3) + 0.0 if isinstance(value, float) else value


def shown(floor):
    estimates = [replace(floor.estimate(tool), seq=0, time_ns=0) for tool in CUT_S]
    alarms = sorted((each.tool, each.kind, each.state) for each in floor.status.alarms)
    return rounded(to_builtins(estimates)), alarms


def work(seed, steps=60):
    """The two plants, which must agree whenever no correction is owed."""
    shift, true, tangled, compared = Shift(seed), Floor(SETTINGS), Floor(SETTINGS), 0
    for step in range(steps):
        shift.step()
        if step % 10 == 9:
            for tool in CUT_S:
                shift.mend(tool)
        true.feed(shift.true)
        for record in shift.tangled:
            tangled.restart() if record is RESTART else tangled.feed(record)
        shift.true, shift.tangled = [], []
        if shift.is_mended:
            assert shown(tangled) == shown(true), f"step {step}"
            compared += 1
    assert compared >= steps // 10
    return shift, true, tangled


@pytest.mark.parametrize("seed", range(STORIES or 20))
def test_estimates_and_alarms_are_those_of_the_true_story(seed):
    shift, _, tangled = work(seed)
    expected = {
        edge.id: [edge.age_s, edge.parts, edge.reason, sorted(edge.readings.items())]
        for edges in shift.edges.values()
        for edge in edges
    }
    for tool in CUT_S:
        assert tangled.estimate(tool).age_s == pytest.approx(shift.edges[tool][-1].age_s)
    told = {
        edge: [
            s.age_s,
            s.edge.parts,
            s.edge.reason,
            [(r.age_s, r.flutes_um[1]) for r in s.readings],
        ]
        for edge, s in tangled.stories.items()
    }
    assert rounded(told) == rounded(expected)


def everything_kept(floor, folder, now):
    """What the board's API, the report and the export say."""
    plant = Plant.model_validate({"machines": {"lathe": SETTINGS}}, context={"folder": folder})
    said = {}
    with closing(History(plant)) as history:
        for start in range(0, len(floor.predictions), 97):
            history.write(floor.predictions[start : start + 97], {})
        history.write(floor.outputs, {})

        with served(plant, history) as board, httpx.Client(trust_env=False, timeout=60) as api:
            board.update(floor.status)

            def get(path, **query):
                return api.get(f"{board.url}/api/{path}", params=query).raise_for_status().json()

            keys = "id", "tool", "condition", "estimate"
            said["edges"] = [[row[key] for key in keys] for row in get("edges")["rows"]]
            for tool in CUT_S:
                for life in get("machines/lathe/lives", tool=tool, limit=100):
                    curve = get("machines/lathe/curve", edge=life["id"])
                    said[life["id"]] = life, curve["inspections"], curve["limit_um"]

        report = gather(history, plant, now, now.date() - timedelta(2), now.date(), 5.0)
        # Advice stands as it was given at the time, on the story as it was then known.
        changes = pl.read_csv(as_csv(report, "changes").encode()).drop("advised_s")
        said["report"] = changes.rows(), as_csv(report, "due"), report.life_used

        for tool in CUT_S:
            exported = export_lives(history, plant, lambda _, name, __, t=tool: name == t, 100)
            said[tool] = [
                {key: np.asarray(each).astype(str).tolist() for key, each in asdict(life).items()}
                for life in exported.dataset.lives
            ]
            assert len(said[tool]) > 1
    return rounded(said)


@pytest.mark.parametrize("seed", range(STORIES // 10 or 2))
def test_board_history_report_and_export_are_those_of_the_true_story(seed, tmp_path):
    shift, true, tangled = work(seed)
    now = datetime.fromtimestamp(shift.lathe.now_ns / 1e9, UTC)
    expected = everything_kept(true, tmp_path / "true", now)
    found = everything_kept(tangled, tmp_path / "tangled", now)
    assert found.keys() == expected.keys()
    for part, said in expected.items():
        assert found[part] == said, part
