import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edgelife.errors import UserError
from edgelife_daq.recordings import open_recording, text
from edgelife_daq.recordings.decimals import parse_decimals
from tests.support.recording_files import WRITERS

NUMBERS = st.from_regex(
    r"[-+]?([0-9]{1,7}\.?[0-9]{0,8}|\.[0-9]{1,9})([eE][-+]?0?[0-9])?", fullmatch=True
)


@given(st.lists(st.tuples(NUMBERS, NUMBERS), min_size=1), st.sampled_from(["\n", "\r\n"]))
def test_plain_numbers_are_read_exactly(rows, end):
    block = "".join(f"{a};a note;{b}{end}" for a, b in rows).replace(".", ",").encode()
    columns = parse_decimals(block, ";", ",", 3, [2, 0])
    np.testing.assert_array_equal(columns, [[float(row[at]) for row in rows] for at in (1, 0)])


@given(st.floats(-1e200, 1e200).filter(lambda x: abs(x) > 1e-200), st.sampled_from(["", ".25e"]))
def test_long_numbers_lose_only_their_last_bits(value, style):
    (column,) = parse_decimals(f"{value:{style}}\n".encode(), ",", ".", 1, [0])
    assert column[0] == pytest.approx(value, rel=1e-15, abs=0)


@given(st.text('0123456789.,-+eE" \r\nx', max_size=30))
def test_whatever_it_accepts_it_reads_as_python_does(content):
    if columns := parse_decimals(f"{content}\n".encode(), ",", ".", 2, [0, 1]):
        rows = [list(map(float, line.split(","))) for line in content.split("\n")]
        np.testing.assert_allclose(np.transpose(columns), rows, rtol=1e-15)


@pytest.mark.parametrize("row", ["1,", "1", "1,2,3", '"1",2', "1,2e", "1,-", "1,1e999", ""])
def test_anything_else_is_left_to_other_readers(row):
    assert parse_decimals(f"1,2\n{row}\n".encode(), ",", ".", 2, [0, 1]) is None


@pytest.mark.parametrize("name", [n for n in WRITERS if n.lower().endswith(("csv", "txt", "lvm"))])
def test_a_large_file_reads_as_a_small_one(tmp_path, monkeypatch, name):
    monkeypatch.setattr(text, "LARGE_BYTES", 0)
    samples = np.random.default_rng(0).integers(-127, 128, (2, 500)) / 128
    WRITERS[name](tmp_path / name, samples)
    (chunk,) = open_recording(tmp_path / name).chunks()
    np.testing.assert_array_equal(chunk.samples, samples)


def test_a_bad_cell_deep_in_a_large_file_is_named_by_its_line(tmp_path, monkeypatch):
    monkeypatch.setattr(text, "LARGE_BYTES", 0)
    monkeypatch.setattr(text, "BLOCK_BYTES", 4000)
    (tmp_path / "a.csv").write_text("a,b\n" + "1.5,2.5\n" * 1500 + "1.5,OVER\n")
    with pytest.raises(UserError, match="line 1502"):
        list(open_recording(tmp_path / "a.csv", 100).chunks())
