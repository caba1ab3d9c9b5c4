"""The README and the docs stay true: their commands parse and run, and their links lead on."""

import json
import re
import shlex
from pathlib import Path
from urllib.parse import unquote, urlsplit

import numpy as np
import pytest
from markdown_it import MarkdownIt
from ruamel.yaml import YAML
from typer.main import get_command

from edgelife.plant import load_plant
from edgelife_cli.main import app
from edgelife_cli.wear_sheet import read_inspections
from tests.support.command_line import edgelife

ROOT = Path(__file__).parents[2]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
COMMAND = get_command(app)

# At the start of a line, or of a path's last part; a usage line goes on at an indented `[`.
COMMAND_LINE = re.compile(
    r"(?:^|bin/|Scripts\\|compose .* )edgelife +([a-z-].*(?:\n +\[.*)*)", re.M
)

every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def tokens(page):
    blocks = MarkdownIt("commonmark").enable("table").parse(page.read_text(encoding="utf-8"))
    return [each for block in blocks for each in (block, *(block.children or ()))]


def examples(page, language):
    return [each.content for each in tokens(page) if each.type == "fence" and each.info == language]


def command_lines(code):
    lines = COMMAND_LINE.findall(code.replace("\\\n", " "))
    return [shlex.split(re.sub(r" [>|] .*", "", line), comments=True) for line in lines]


def check_command(words, whole):
    """A mention in a sentence or a usage line may leave arguments out; an example may not."""
    command, rest = COMMAND, list(words)
    while rest and hasattr(command, "commands") and not rest[0].startswith("-"):
        assert rest[0] in command.commands, f"no such command: {words}"
        command = command.commands[rest.pop(0)]
    flags = {"--help", *(flag for each in command.params for flag in each.opts)}
    assert set(re.findall(r"--[\w-]+", " ".join(rest))) <= flags, f"no such flag: {words}"
    if whole and not any("[" in word for word in rest):
        command.make_context(shlex.join(words), rest)


@every_page
def test_every_command_line_is_one_that_edgelife_takes(page):
    for token in tokens(page):
        if token.type in ("fence", "code_inline") and token.info in ("", "sh", "bat"):
            for words in command_lines(token.content):
                check_command(words, whole=token.type == "fence")


@pytest.mark.parametrize("line", ["stats p.yaml", "run p.yaml --stage daq", "train a.dataset"])
def test_a_wrong_command_line_would_be_caught(line):
    (words,) = command_lines(f"edgelife {line}")
    with pytest.raises(Exception, match=r"no such|Missing"):
        check_command(words, whole=True)


def test_every_command_is_in_the_manual():
    manual = "".join(page.read_text(encoding="utf-8") for page in PAGES)
    assert [name for name in COMMAND.commands if f"edgelife {name}" not in manual] == []


@every_page
def test_every_yaml_example_is_a_plant_file_or_a_part_of_one(page, tmp_path):
    for example in examples(page, "yaml"):
        settings = YAML(typ="safe").load(example)
        if example.startswith(" "):  # indented as under a machine
            settings = {"machines": {"lathe": settings}}
        (tmp_path / "plant.yaml").write_text(json.dumps({"machines": {"lathe": {}}} | settings))
        load_plant(tmp_path / "plant.yaml")


@pytest.mark.parametrize("path", sorted(ROOT.glob("deploy/plants/*")), ids=lambda path: path.name)
def test_every_example_plant_is_valid(path):
    assert load_plant(path).machines


def test_the_example_sheet_of_inspections_reads(tmp_path):
    (sheet,) = examples(ROOT / "docs/shop-floor.md", "csv")
    (tmp_path / "wear.csv").write_text(sheet)
    plant = load_plant(ROOT / "deploy/plants/first-day.yaml")
    found = read_inspections(tmp_path / "wear.csv", plant, "", None, None, None).values()
    assert [(each.flutes_um, each.removed) for each in found] == [
        *(((120, 135), False), ((240, 260), True))
    ]


def anchors(page):
    """As GitHub makes them."""
    found = tokens(page)
    headings = (found[n + 1].content for n, each in enumerate(found) if each.type == "heading_open")
    return {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings}


@every_page
def test_every_relative_link_leads_to_a_file_and_its_heading(page):
    for address in (each.attrs.get("href") or each.attrs.get("src") for each in tokens(page)):
        if address and not (link := urlsplit(address)).scheme:
            target = page.parent / unquote(link.path) if link.path else page
            assert target.exists(), address
            assert not link.fragment or link.fragment in anchors(target), address


def record_some_lives(folder):
    """Four edges, whose force grows with wear; each cut has air at its ends."""
    random, rows = np.random.default_rng(0), ["file,life,wear_um"]
    time_s = np.arange(1200) / 200
    in_cut = (time_s > 0.5) & (time_s < 5.5)
    for edge, cuts in enumerate((4, 5, 6, 5)):
        for cut in range(1, cuts + 1):
            wear_um = 40 + 230 * cut // cuts
            force = in_cut * (200 + wear_um) + random.normal(0, 1 + 9 * in_cut)
            name = f"{edge}-{cut}.csv"
            samples = np.c_[time_s, force]
            np.savetxt(folder / name, samples, "%.3f", ",", header="time,force", comments="")
            rows.append(f"{name},edge{edge},{wear_um}")
    (folder / "index.csv").write_text("\n".join(rows))


def test_the_readme_leads_from_recordings_to_a_model_and_its_report(tmp_path):
    (example,) = (each for each in examples(ROOT / "README.md", "sh") if "import record" in each)
    record_some_lives(tmp_path)
    printed = {words[0]: edgelife(*words, cwd=tmp_path).stdout for words in command_lines(example)}
    assert "clock" in printed["evaluate"]
    assert list(tmp_path.glob("*-evaluation.html"))
    assert "by model" in printed["replay"]
