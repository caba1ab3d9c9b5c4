import pytest

from edgelife_features.light_tools import LightTools


def ages_s(visits):
    """What each visit of 5 s adds by running time. An x is one in which the load shows a cut."""
    tools = LightTools()
    return [tools.age_s("T1", part, 5.0, each == "x") for part, each in enumerate(visits)]


@pytest.mark.parametrize(
    ("visits", "aged"),
    [
        ("......", ".11111"),
        (".....x...", ".11111111"),
        ("x......", "....111"),
        ("x.x..x..x.", ".........."),
        ("xxxx........", "............"),
    ],
    ids=["light", "one jolt", "a jolt at first", "cuts in some visits", "broken"],
)
def test_a_tool_is_aged_by_its_running_time_only_if_its_load_seldom_shows_a_cut(visits, aged):
    assert ages_s(visits) == [5.0 * (each == "1") for each in aged]
