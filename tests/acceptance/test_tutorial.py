"""The tutorial's own commands print what it says they do, figures aside."""

import csv
import re
import shlex
from contextlib import ExitStack
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

from tests.support.command_line import edgelife
from tests.support.plants import Service, until

PAGE = (Path(__file__).parents[2] / "docs/tutorial.md").read_text(encoding="utf-8")
WITH_THE_CONTROL, WITH_THE_MONTH = PAGE.split("## 4. Skip ahead")
CONTROL = "http://127.0.0.1:5000"
ANY_BOARD_PORT = "\nboard: {port: 0}\n"
EXTRA_FLAGS = {"demo-control": ["--port", "0", "--speed", "10"], "run": ["--metrics-port", "0"]}


def missing(expected, printed):
    """The expected lines that were not printed. Any figure fits any other, and `...` any text."""

    def pattern(line):
        pieces = (re.escape(piece) for piece in line.strip().split("..."))
        return re.sub(r"\b\d+", r"\\d+", ".*".join(pieces))

    return [line for line in expected.splitlines() if not re.search(pattern(line), printed)]


class Reader:
    """Follows the page, but on free ports and with a faster lathe."""

    def __init__(self, folder, stack):
        self._folder, self._stack, self._control = folder, stack, CONTROL
        self._printed, self._look_again = "", None

    def follow(self, text):
        steps = {"sh": self._type, "text": self._see, "yaml": self._save, "diff": self._edit}
        for block in MarkdownIt().parse(text):
            if block.type == "fence":
                steps[block.info](block.content)

    def _type(self, lines):
        for line in lines.replace(CONTROL, self._control).splitlines():
            command, _, saved_as = line.partition(" > ")
            _, *words = shlex.split(command)
            words += EXTRA_FLAGS.get(words[0], [])
            self._printed, self._look_again = "", None
            if words[0] in EXTRA_FLAGS and "--until-done" not in words:
                self._leave_running(words)
            elif words[0] == "edges":  # the history may be a moment behind
                self._look_again = lambda words=words: edgelife(*words).stdout
            else:
                self._printed = edgelife(*words).stdout
            if saved_as:
                Path(saved_as).write_text(self._printed + ANY_BOARD_PORT)

    def _leave_running(self, words):
        service = Service(words, self._folder / words[0])
        self._stack.callback(service.kill)
        self._look_again = lambda: service.output
        if words[0] == "demo-control":
            self._control = until(self._look_again, "the control's address").strip()

    def _see(self, expected):
        if self._look_again:
            until(lambda: not missing(expected, self._look_again()), expected, patience_s=300)
        else:
            assert missing(expected, self._printed) == [], self._printed

    def _save(self, settings):
        Path("month.yaml").write_text(settings + ANY_BOARD_PORT)

    def _edit(self, diff):
        lines, settings = diff.splitlines(), Path("month.yaml").read_text()
        for old, new in zip(lines[: len(lines) // 2], lines[len(lines) // 2 :], strict=True):
            assert old[1:] in settings
            settings = settings.replace(old[1:], new[1:])
        Path("month.yaml").write_text(settings)


@pytest.fixture
def reader(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with ExitStack() as stack:
        yield Reader(tmp_path, stack)


def test_a_control_leads_to_an_alarm_a_change_and_an_inspection(reader):
    reader.follow(WITH_THE_CONTROL)


def test_a_month_of_lives_leads_to_a_model_whose_alarms_save_money(reader):
    reader.follow(WITH_THE_MONTH)
    assert "The alarms would save" in Path("report.html").read_text(encoding="utf-8")
    printed = edgelife("report", "month.yaml", "--csv", "money").stdout
    (money,) = csv.DictReader(printed.splitlines())
    assert 0 < float(money["would_save_low"]) < float(money["saved"])


def test_output_that_differs_in_more_than_its_figures_would_be_caught():
    expected = "version 1 (auto) is now active: ...\nT1: 3 parts left"
    assert missing(expected, "version 2 (auto) is now active: on 9 lives\nT1: 14 parts left") == []
    assert len(missing(expected, "version 2 (clock) is now active: on 9\nT2: 3 parts left")) == 2
