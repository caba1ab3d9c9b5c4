from operator import itemgetter

import pytest

from edgelife_fleet.searching import matching

FIELDS = [itemgetter(at) for at in range(3)]
ROWS = [
    (f"lathe-{number}", tool, kind)
    for number in (1, 10, 17)
    for tool, kind in {
        "T1": "CNMG rougher",
        "T12": "",
        "T4/A7": "T9215",
        "T4/B": "",
        "T7": "",
    }.items()
]


@pytest.mark.parametrize(
    ("search", "expected"),
    [
        ("lathe-1 T1", ["lathe-1 T1"]),
        ("lathe-17, T7", ["lathe-17 T7"]),
        ("LATHE-10 t04", ["lathe-10 T4/A7", "lathe-10 T4/B"]),
        ("lathe-1 T04/a7", ["lathe-1 T4/A7"]),
        ("lathe 17 rough", ["lathe-17 T1"]),
        ("cnmg", ["lathe-1 T1", "lathe-10 T1", "lathe-17 T1"]),
        ("t9215 lathe-10", ["lathe-10 T4/A7"]),
        ("lathe-1 07", ["lathe-1 T7"]),
        ("mill T1", []),
    ],
)
def test_a_search_finds_what_a_person_means(search, expected):
    found = matching(ROWS, search, *FIELDS)
    assert [f"{machine} {tool}" for machine, tool, _ in found] == expected


def test_a_search_of_nothing_finds_everything():
    assert matching(ROWS, " , ", *FIELDS) == ROWS
