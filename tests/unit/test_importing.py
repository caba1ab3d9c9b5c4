import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import numpy as np
import polars as pl
import pytest

from edgelife.dataset import load_dataset
from edgelife.errors import UserError
from edgelife_training.importing import vicomtech
from edgelife_training.importing.table import import_table
from tests.support.command_line import edgelife

SHEET = """edge,minutes [min],force,feed,note,VB (mm),broke
A,1,100,0.2,fine,0.05,no
b,1,105,0.3,,,no
A,2,120,0.2,,,no
A,4,,0.2,,0.2,yes
B,3,111,0.3,,0.1,no
A,5,190,0.2,,,yes
"""


@pytest.fixture
def imported(tmp_path):
    def run(content, **options):
        (tmp_path / "rows.csv").write_text(content, encoding="utf-8")
        return import_table(tmp_path / "rows.csv", life="edge", **options)

    return run


def test_a_data_set_keeps_ages_conditions_censoring_and_what_was_measured(imported):
    dataset = imported(SHEET, age="minutes", wear="vb", failed="broke", conditions=["feed"])
    assert (dataset.about.columns, dataset.about.conditions) == (("force", "feed"), ("feed",))
    a, b = dataset.lives
    assert (a.name, a.failed, b.name, b.failed) == ("A", True, "b", False)
    assert a.age_s.tolist() == [60, 120, 240]
    assert a.wear_um.tolist() == [50, 100, 200]
    assert a.measured.tolist() == [True, False, True]
    np.testing.assert_array_equal(a.values[:, 0], [100, 120, np.nan])
    np.testing.assert_array_equal(b.wear_um, [np.nan, 100])


def test_lives_with_no_labels_ran_to_their_ends(imported):
    a, b = imported("edge,force\nA,1\nA,3\nB,2\n", step_s=2.5).lives
    assert (a.age_s.tolist(), a.failed, b.failed) == ([2.5, 5], True, True)


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        ("A,1,50\n,2,60", {}, "line 3.*should name a life"),
        ("A,1,50\nA,2,60", {"wear": "x"}, "--wear-unit"),
        ("A,1,0.05\nA,2,0.3", {"wear": "x", "wear_unit": "um"}, "line 3.*is it 0.3 mm"),
        ("A,1,50\nA,2,300", {"wear": "x", "wear_unit": "mm"}, "line 3.*is it 300 µm"),
        ("A,1,-5\nA,2,60", {"wear": "x", "wear_unit": "um"}, "line 2.*is negative"),
        ("A,1,9\nA,2,8", {"age": "x"}, "line 3.*sort the rows"),
        ("A,1,9\nA,2,", {"age": "x"}, "line 3.*should hold the age"),
        ("A,1,0\nA,2,1\nA,3,0", {"failed": "x"}, "line 4.*follows the failure"),
        ("A,1,0\nA,2,7", {"failed": "x"}, "line 3.*neither yes nor no"),
        ("A,1,(5)\nA,2,(6)", {}, "line 2.*is not a number"),
        ("A,1,0\nA,2,1e50", {}, "line 3.*too large"),
        ("A,1,0", {"ignore": ["x", "force"]}, "0 columns of numbers"),
        ("A,1,0", {"ignore": ["y"]}, 'no column "y"'),
        ("A,1,0", {"step_s": 0}, "--step is 0"),
    ],
)
def test_a_slip_in_a_table_is_named(imported, rows, options, message):
    with pytest.raises(UserError, match=message):
        imported(f"edge,force,x\n{rows}\n", **options)


def three_lives(column):
    rng = np.random.default_rng(1)
    lives = (
        pl.DataFrame(
            {"edge": f"e{n}", "force": rng.normal(size=n), "x": column(np.arange(n), n, rng) * 1.0}
        )
        for n in (40, 55, 73)
    )
    return pl.concat(lives).write_csv()


@pytest.mark.parametrize(
    "column",
    [
        pytest.param(lambda row, n, _: n - row, id="rows left"),
        pytest.param(lambda row, n, _: 0.8 * n - row, id="past the limit"),
        pytest.param(lambda row, n, _: np.minimum(n - row, 20), id="capped"),
        pytest.param(lambda row, n, _: (n - row) // 10, id="rounded"),
        pytest.param(lambda row, n, _: (row + 1) / n, id="share used"),
        pytest.param(lambda row, n, _: row >= n - 5, id="near the end"),
        pytest.param(lambda row, n, _: np.full(n, 2 * n), id="whole life"),
    ],
)
def test_a_column_that_knows_the_end_is_refused_until_ignored(imported, column):
    with pytest.raises(UserError, match='--ignore "x"'):
        imported(three_lives(column))
    assert imported(three_lives(column), ignore=["x"]).about.columns == ("force",)


@pytest.mark.parametrize(
    "column",
    [
        pytest.param(lambda row, n, _: row, id="counts up"),
        pytest.param(lambda row, n, _: 50 - row % 12, id="axis position"),
        pytest.param(lambda row, n, rng: 99 - row + rng.normal(size=n), id="falls with wear"),
        pytest.param(lambda row, n, rng: np.full(n, rng.uniform()), id="a setting"),
    ],
)
def test_an_honest_column_is_kept(imported, column):
    assert imported(three_lives(column)).about.columns == ("force", "x")


def test_wear_that_its_author_interpolated_does_not_pass_for_measured(imported):
    curve = np.interp(np.arange(41), [0, 13, 30, 40], [0, 61, 102, 250]).round(3)
    rows = "".join(f"A,{row % 3},{wear}\n" for row, wear in enumerate(curve))
    (life,) = imported("edge,force,wear_um\n" + rows, wear="wear_um").lives
    assert np.flatnonzero(life.measured).tolist() == [0, 13, 30, 40]


def test_the_command_lists_its_inputs_and_overwrites_no_other_file(tmp_path):
    (sheet := tmp_path / "rows.csv").write_text(SHEET)
    command = ("import", "table", sheet, "--life", "edge", "--age", "minutes", "--wear", "vb")
    assert "inputs: force, feed\n" in edgelife(*command, "--out", tmp_path / "set").stdout
    assert len(load_dataset(tmp_path / "set").lives) == 2
    edgelife(*command, "--out", sheet, expect=2)
    assert sheet.read_text() == SHEET


def test_the_turning_set_has_nine_tools_that_reach_the_limit(turning):
    ends = {life.name: end - 1 for life in turning.lives if (end := life.end_s(250))}
    rows = {3: 101, 4: 137, 7: 119, 9: 65, 11: 178, 13: 85, 14: 165, 15: 249, 16: 85}
    assert ends == {str(tool): row for tool, row in rows.items()}
    assert (len(turning.lives), len(turning.about.columns)) == (13, 152)
    measured = np.concatenate([life.measured for life in turning.lives])
    assert 25 < len(measured) / measured.sum() < 35  # about every 30 s, as its authors say


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_a_download_is_taken_only_if_it_is_the_published_table(mirror, tmp_path, real_data):
    published = (real_data / "turning" / vicomtech.FILE).read_bytes()
    (tmp_path / "same.csv").write_bytes(published)
    (tmp_path / "changed.csv").write_bytes(published.replace(b"0.203665", b"0.203666"))
    assert len(vicomtech.download_vicomtech(f"{mirror}/same.csv").lives) == 13
    with pytest.raises(UserError, match="SHA-256 differs"):
        vicomtech.download_vicomtech(f"{mirror}/changed.csv")
    with pytest.raises(UserError, match=r"cannot download.*404"):
        vicomtech.download_vicomtech(f"{mirror}/gone.csv")


def test_phm_features_are_labelled_with_the_worst_flute(phm):
    assert [(life.name, len(life.age_s)) for life in phm.lives] == [
        (cutter, 315) for cutter in ("c1", "c4", "c6")
    ]
    c1 = phm.lives[0]
    assert c1.wear_um[0] == pytest.approx(48.89261732)
    assert c1.age_s[0] == 127_399 / 50_000
    assert c1.values[0, phm.about.columns.index("force_x_kurtosis")] == pytest.approx(3 - 0.245151)
