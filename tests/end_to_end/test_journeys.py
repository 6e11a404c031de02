"""The guides to a first site and to one's own page, typed as they are written."""

import json
import re
import shutil
import subprocess
from pathlib import Path
from urllib.request import urlopen

import pytest
from playwright.sync_api import expect

import tabship
from support import manual
from support.files import hashes
from support.publishing import hub_for_the_client
from tabship.bundles.check.browsers.chromium import open_chromium


def steps(page, section=None):
    """The commands in order. Each file is saved as the reader comes to it."""
    for block in (block for block in manual.blocks(page) if section in (None, block.section)):
        if block.file:
            block.save()
        elif block.language == "sh":
            yield from manual.commands(block)


@pytest.mark.slow
def test_fine_tune_fails_a_gate_is_cured_and_reaches_a_space(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    train, build, serve, fail, cure, _login, publish = steps("first-site")
    manual.run(cli, train)
    built = manual.run(cli, build)
    assert "accuracy" in built.stdout.lower()
    assert "warning" not in built.stderr
    (summary,) = manual.blocks("first-site", "text")
    topics = re.findall(r"(?m)^  \w[\w ]*?  ", summary.text)
    assert topics == re.findall(r"(?m)^  \w[\w ]*?  ", built.stdout) != []
    assert Path(".tabship/site/reports/build.html").is_file()
    assert not [path for path in Path("site").rglob("*.json*") if "wrong address" in path.read_text()]
    with manual.running_server(serve) as url:
        assert b"Ticket triage" in urlopen(url).read()

    before = hashes(Path("site"))
    failed = manual.run(cli, fail).stdout
    assert all(words in failed for words in ("--max-worst-dp", "encoder.layers.1", "--precision auto")), failed
    assert ("No one layer departs" in failed, hashes(Path("site"))) == (True, before)
    manual.run(cli, cure)
    assert hashes(Path("site")) != before

    with hub_for_the_client(monkeypatch, tmp_path) as hub:
        publish.words[publish.words.index("you/triage")] = "owner/page"
        assert "PASSED" in manual.run(cli, publish, "--backend", "wasm", "--budget", "0.001").stdout
        assert json.loads(hub.space.files["verdicts.json"])["passed"]


@pytest.mark.parametrize("section", ["With no build step", "With Vite", "With React"])
@pytest.mark.slow
def test_model_answers_in_a_page_of_ones_own(section, cli, int8_export, tmp_path, monkeypatch):
    manual.write_small_checkpoint(tmp_path / "project" / "my-checkpoint")
    monkeypatch.chdir(tmp_path / "project")
    manual.write_project()
    *tools, serve = steps("own-page", section)
    for command in tools:
        assert "warn" not in manual.run(cli, command).stderr.lower()
    # The plain page takes the site for granted.
    site = "public/site" if tools else "site"
    if not tools:
        shutil.copytree(int8_export.with_name("site"), site)
    desks = {"type": "choice", "instructions": "Which desk?", "criteria": ["billing", "delivery", "technical"]}
    Path("case.jsonl").write_text(json.dumps({"state": "My card was charged twice.", "questions": {"desk": desks}}))
    (expected,) = tabship.predict(site, "case.jsonl")

    with manual.running_server(serve) as url, open_chromium(needs_gpu=False) as chromium, chromium.start() as process:
        page = process.browser.new_page()
        page.goto(url)
        if section == "With React":
            page.get_by_label("Message").press_sequentially("My card was charged twice.")
        expect(page.locator("output")).to_have_text(expected["answers"]["desk"]["choice"], timeout=90_000)

    if section == "With Vite":
        assert not list(Path("dist").rglob("manifest.json"))
        Path("main.ts").write_text(Path("main.ts").read_text().replace("desk.choice", "desk.chosen"))
        types = next(command for command in tools if "tsc" in command.words)
        assert "'chosen' does not exist" in subprocess.run(types.words, capture_output=True, text=True).stdout


def test_work_folder_among_public_files_draws_a_warning(cli, tmp_path):
    run = cli("build", tmp_path / "no-checkpoint", "--out", "site", "--work", tmp_path / "public" / "work")
    assert "Put --work elsewhere" in " ".join(run.stderr.split())
