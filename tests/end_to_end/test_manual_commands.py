"""The commands, Python and settings in the manual. `test_journeys.py` has the two guides that tell a story."""

import json
import re
import shutil
from functools import partial
from itertools import pairwise
from pathlib import Path
from urllib.request import urlopen

import pytest
import yaml

import tabship
from support import manual
from support.differential import REPOSITORY
from support.files import QUESTIONS, write_cases
from support.optimum_route import NEEDS_OPTIMUM, optimum_cli
from tabship.commands.apps import prepare_apps
from tabship.settings.site import AppSettings
from tiny_agent import TOOLS, write_agent
from tiny_text import KINDS

JOURNEYS = ("first-site", "own-page")
LINK = re.compile(r"\]\((?=#|[\w./-]+\.\w+[#)]|LICENSE)([^)#]*)#?([^)]*)\)")
# What would take minutes as it is written.
SHORTENED = {
    "examples/demo_agent/train.py": ["--updates", "1", "--batch-bytes", "1024"],
    "examples/demo_agent/measure.py": ["--per-template", "1", "--plans", "1"],
    "bench": ["--backend", "wasm", "--weights", "packed", "--calls", "3"],
}
APP_FILES = [
    ("app-agent", "decision-agent", "agent_tools"),
    ("app-agent", "chat", "agent_tools"),
    ("app-memory", "memory", "memories"),
    ("app-rag", "rag", "documents"),
    ("app-workflows", "workflows", "workflows"),
]


def commands_of(page):
    return [command for block in manual.blocks(page, "sh") for command in manual.commands(block)]


def is_run(command):
    """`make` would run these tests again, installing is `test_wheel.py`'s, and they have a Chromium already."""
    return not command.needs_hub and not {"make", "pip", "playwright", "venv", "source"} & set(command.words)


RUN_PAGES = [
    path.stem for path in manual.PAGES if path.stem not in JOURNEYS and any(map(is_run, commands_of(path.stem)))
]


@pytest.fixture
def provide(request, tmp_path, monkeypatch):
    """Makes the files that a command takes for granted."""
    monkeypatch.chdir(tmp_path)
    fixture = request.getfixturevalue
    is_traced = request.node.get_closest_marker("optimum")
    makers = {
        "my-checkpoint": manual.write_small_checkpoint,
        "my-fine-tune": KINDS["electra-classifier" if is_traced else "classifier"],
        "model.pt": write_agent,
        "tools.json": lambda path: path.write_text(json.dumps({"tools": TOOLS})),
        "export": lambda path: shutil.copytree(fixture("app_exports")("workflows")[0], path),
        "decision-export": lambda path: makers["export"](path),
        "chat-export": lambda path: shutil.copytree(fixture("app_exports")("chat")[0], path),
        "site": lambda path: shutil.copytree(fixture("int8_export").with_name("site"), path),
        "test.jsonl": write_cases,
        "train.jsonl": lambda path: write_cases(path, [f"Parcel {number} is late." for number in range(20)], QUESTIONS),
        "tickets.csv": lambda path: path.write_text("text,label\nCharged twice.,billing\nIt is lost.,delivery\n"),
    }

    def make(*names):
        for name in (name for name in names if name in makers and not Path(name).exists()):
            makers[name](Path(name))

    return make


@pytest.mark.parametrize(
    "page", [pytest.param(page, marks=NEEDS_OPTIMUM) if page == "optimum" else page for page in RUN_PAGES]
)
@pytest.mark.slow
def test_commands_of_a_page_run_in_order(page, provide, cli):
    for block in (block for block in manual.blocks(page) if block.file):
        block.save()
    for command in filter(is_run, commands_of(page)):
        words = command.words
        provide(*["site"] * (words[0] == "node"))
        provide(*(word for before, word in pairwise(words[1:]) if before != "--out"))
        if words[0] == "optimum-cli":
            optimum_cli(words[4], words[7], words[6])
        elif words[1] == "serve":
            with manual.running_server(command) as url:
                assert json.load(urlopen(f"{url}verdicts.json"))["passed"]
        else:
            assert manual.run(cli, command, *SHORTENED.get(words[1], [])).stdout


def test_commands_that_are_not_run_are_well_formed():
    left = [command for command in commands_of(None) if not is_run(command)]
    assert len(left) > 10
    for command in left:
        manual.assert_well_formed(command.words)


@pytest.mark.parametrize("block", list(manual.blocks(language="python")), ids=lambda block: block.page)
@pytest.mark.slow
def test_python_runs(block, provide, monkeypatch):
    provide(*re.findall(r'"(my-checkpoint|test.jsonl|site)"', block.text))
    names = {}
    monkeypatch.setattr(tabship, "build", partial(tabship.build, backend="wasm", weights="packed", budget=0.001))
    exec(block.text, names)
    assert names.get("results") or names.get("result") or names["agent"].predict("Late.", QUESTIONS)["answers"]


@pytest.mark.parametrize(("page_name", "app", "flag"), APP_FILES)
def test_an_apps_file_is_taken(page_name, app, flag, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (block,) = manual.blocks(page_name, "json")
    block.save()
    assert prepare_apps(AppSettings(app=app, **{flag: block.file})) != prepare_apps(AppSettings(app=app))


def test_settings_are_read_and_the_actions_inputs_exist(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (settings,), (workflow,) = manual.blocks("ci", "toml"), manual.blocks(language="yaml")
    settings.save()
    assert tabship.read_config(settings.file)["title"] == "Ticket triage"
    (step,) = yaml.safe_load(workflow.text)
    assert step["with"].keys() <= yaml.safe_load((REPOSITORY / "action.yml").read_text())["inputs"].keys()


def test_no_block_is_of_a_kind_that_no_test_reads():
    tested = {"sh", "js", "python", "json", "toml", "yaml", "text"}
    assert {block.language for block in manual.blocks() if block.page not in JOURNEYS} <= tested
    assert {block.page for block in manual.blocks(language="json")} == {page for page, *_ in APP_FILES}
    assert [block.page for block in manual.blocks(language="toml")] == ["ci", "gateway"]


def test_readme_lists_every_page_and_no_two_share_a_name():
    readme, *pages = manual.PAGES
    listed = {REPOSITORY / target for target, _ in LINK.findall(readme.read_text(encoding="utf-8"))}
    assert set(pages) <= listed
    assert len({page.stem for page in pages}) == len(pages)


@pytest.mark.parametrize("path", manual.PAGES, ids=lambda path: path.stem)
def test_links_lead_to_a_file_and_a_heading(path):
    for target, anchor in LINK.findall(path.read_text(encoding="utf-8")):
        text = (path.parent / target if target else path).read_text(encoding="utf-8")
        headings = re.findall(r"(?m)^#+ (.+)", text.lower())
        anchors = [re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings]
        assert not anchor or anchor in anchors, f"{target}#{anchor}"
