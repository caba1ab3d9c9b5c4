from contextlib import closing

import numpy as np
import pytest

from edgelife import messages as m
from edgelife_history.store import History
from tests.support.past import plant_in

ROUGHER = {"type": "rougher", "price": 4.0, "limit_um": 250.0, "life_parts": 80}


class Crib:
    """Lives told as whole stories, at 10 s of cutting a part."""

    def __init__(self, folder, **money):
        self._plant, self._records = plant_in(folder, tools={"T0": {}}, money=money), []

    def life(self, parts, reason="scheduled", wear_um=None, alarm_at=None, job="", **settings):
        number, cut_s = len(self._records) + 1, 10.0 * parts
        head, tool = ("lathe", number, number), m.ToolSettings(**ROUGHER | settings)
        edge = m.Edge(
            f"e{number}", tool.type, 1.0, number, True, 1 + cut_s, number, reason, parts=parts
        )
        readings = (m.Reading(edge.id, number, cut_s, (wear_um,), "op"),) if wear_um else ()
        command = m.NewEdge(*head, "next", "op", edge.tool, reason)
        story = m.Story(edge, readings, job, settings=tool)
        self._records.append(m.Outcome(*head, command, stories=(story,)))
        if alarm_at:
            alarm = edge.id, "plant", "change_now", "raised", "", edge.tool, edge.id, edge.id
            self._records.append(m.Event(*head, *alarm, age_s=10.0 * alarm_at))

    def money(self, from_ns=0):
        with closing(History(self._plant)) as history:
            history.write(self._records, {})
            return history.money(from_ns, 2**62)


def test_a_part_costs_its_share_of_edges_changes_and_overruns(tmp_path):
    crib = Crib(tmp_path, currency="EUR", machine_hour=60)
    for reason in ("worn", "worn", "broken"):
        crib.life(100, reason, change_time_s=120, overrun_cost=42)
    crib.life(50, type="drill", price=None)
    money = crib.money()
    rougher, drill = money.types
    assert (rougher.edges, rougher.overruns, rougher.spent, rougher.per_part) == (3, 1, 60, 0.2)
    assert (drill.edges, drill.parts, drill.spent, money.currency) == (1, 50, None, "EUR")
    assert [each.type for each in crib.money(from_ns=4).types] == ["drill"]


def test_edges_that_outlast_their_count_save_the_edges_not_bought(tmp_path):
    crib = Crib(tmp_path)
    for parts in (90, 100, 110) * 4:
        crib.life(parts, alarm_at=88)
    (rougher,) = crib.money().types
    # The count would have used 15 edges for these 1,200 parts, and the alarms 13.6.
    assert rougher.saved.likely == pytest.approx(4 * (15 - 12))
    assert rougher.would_save.likely == pytest.approx(4 * (15 - 1200 / 88))
    assert 0 < rougher.saved.low < rougher.saved.likely < rougher.saved.high


def test_an_overrun_that_the_count_would_have_avoided_is_a_loss(tmp_path):
    crib = Crib(tmp_path)
    for reason in ["scheduled"] * 8 + ["broken"] * 2:
        crib.life(88, reason)
    (rougher,) = crib.money().types
    assert rougher.saved.likely == pytest.approx(4 * (11 - (10 + 2 * 5)))
    assert rougher.would_save is None


def test_calling_early_changes_worn_earns_no_saving(tmp_path):
    crib = Crib(tmp_path)
    for parts in range(60, 70):
        crib.life(parts, "worn", alarm_at=parts)
    (rougher,) = crib.money().types
    assert max(rougher.saved.likely, rougher.would_save.likely) <= 0


def test_the_type_that_throws_most_away_leads(tmp_path):
    crib = Crib(tmp_path)
    for _ in range(5):
        crib.life(80, wear_um=245.0, type="dear", price=20.0)
        crib.life(80, wear_um=125.0)
    stakes = [(each.type, each.at_stake) for each in crib.money().types]
    assert stakes == [("rougher", pytest.approx(10)), ("dear", pytest.approx(2))]


@pytest.mark.parametrize(("price", "better"), [(4.4, "B"), (6.0, ""), (8.0, "A")])
def test_a_grade_is_better_only_if_its_life_outweighs_its_price(tmp_path, price, better):
    crib, lives = Crib(tmp_path), 100 * np.random.default_rng(0).weibull(8, 12)
    for parts in lives.tolist():
        crib.life(parts, "worn", grade="A")
        crib.life(1.5 * parts, "worn", grade="B", price=price)
        crib.life(9 * parts, "worn", grade="C", job="aluminium")
    (found,) = crib.money().grades
    assert (found.grade, found.usual, found.better) == ("B", "A", better)
    assert found.life_ratio.likely == pytest.approx(1.5)
