"""The GitHub Action: its definition under the linters, and its script against a private checkpoint."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from support.files import QUESTIONS
from support.mock_hub import hub_handler
from tabship.bundles.serving.server import serving

ROOT = Path(__file__).parents[2]
SCRIPT = ROOT / "action" / "run.sh"
TOKEN = "hf_madeUpForThisTest"
MARK = "Zq7marked"
SETTINGS = 'source = "acme/desk"\ncases = "cases.jsonl"\nbackend = "wasm"\n'


def linter(name):
    return shutil.which(name) or pytest.skip(f"{name} is not installed")


def lint_workflow(folder, text):
    """With the Action as a local one, so that the inputs given to it are checked against action.yml."""
    (folder / ".github" / "workflows").mkdir(parents=True, exist_ok=True)
    (folder / ".github" / "workflows" / "models.yml").write_text(text.replace("your-org/tabship@main", "./"))
    shutil.copy(ROOT / "action.yml", folder)
    subprocess.run(["git", "init", "--quiet"], cwd=folder, check=True)
    return subprocess.run([linter("actionlint")], cwd=folder, capture_output=True, text=True, timeout=60)


def test_example_workflow_passes_actionlint(tmp_path):
    example = (ROOT / "examples" / "workflow.yml").read_text()
    assert lint_workflow(tmp_path, example).returncode == 0
    assert 'input "token" is not defined' in lint_workflow(tmp_path, example.replace("hf-token:", "token:")).stdout


def test_actions_own_steps_pass_actionlint(tmp_path):
    """It reads no composite action's steps, so they are given to it as those of a called workflow."""
    action = yaml.safe_load((ROOT / "action.yml").read_text())
    job = {"runs-on": "ubuntu-latest", "steps": action["runs"]["steps"]}
    job["outputs"] = {name: output["value"] for name, output in action["outputs"].items()}
    inputs = {name: {"type": "string"} for name in action["inputs"]}
    linted = lint_workflow(tmp_path, yaml.dump({"on": {"workflow_call": {"inputs": inputs}}, "jobs": {"gate": job}}))
    assert linted.returncode == 0, linted.stdout


def test_scripts_pass_shellcheck():
    subprocess.run(
        [linter("shellcheck"), *ROOT.glob("action/*.sh"), *ROOT.glob("tests/support/*.sh"), ROOT / ".ci" / "run"],
        check=True,
        timeout=60,
    )


def test_missing_browsers_are_installed_in_one_go(tmp_path):
    """With stand-ins for a Python that finds no browser at first, and for the package manager."""
    stand_ins = {
        "python": f"test -e {tmp_path}/asked",
        "apt-get": f'echo "$@" >>{tmp_path}/asked',
        "sudo": 'exec "$@"',
    }
    for name, script in stand_ins.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / name).chmod(0o755)

    def install(names):
        environment = os.environ | {"PATH": f"{tmp_path}:{os.environ['PATH']}"}
        return subprocess.run([ROOT / "action/browsers.sh", tmp_path / "python", names], env=environment).returncode

    assert (install("safari"), install("firefox, webkit")) == (2, 0)
    assert re.fullmatch("update\ninstall -y firefox-esr .*webkit2gtk-driver xvfb\n", (tmp_path / "asked").read_text())


@pytest.mark.parametrize(
    ("optimum", "ending"),
    [("false", f"constraints.txt {ROOT}"), ("true", f"constraints-optimum.txt {ROOT}[optimum]")],
)
def test_the_extra_is_installed_only_if_asked_for(optimum, ending, tmp_path):
    """With stand-ins for the environment's programs."""
    (tmp_path / "bin").mkdir()
    for name in ("python", "pip", "uv"):
        (tmp_path / "bin" / name).write_text(f'#!/bin/sh\necho "$@" >{tmp_path}/{name}.asked\n')
        (tmp_path / "bin" / name).chmod(0o755)
    variables = {"PYTHON": tmp_path / "bin/python", "TABSHIP_VENV": tmp_path, "TABSHIP_HOME": tmp_path / "home"}
    subprocess.run([SCRIPT, "install"], env=os.environ | variables | {"TABSHIP_OPTIMUM": optimum}, check=True)
    assert (tmp_path / "uv.asked").read_text().strip().endswith(ending)


@pytest.fixture
def runner(checkpoint, tmp_path):
    """Runs the script's build step in a workspace, with this environment's tabship."""

    class Private(hub_handler({"acme/desk": checkpoint}, [])):
        def do_GET(self):
            if self.headers.get("authorization") != f"Bearer {TOKEN}":
                return self.reply(401, x_error_code="RepoNotFound")
            return super().do_GET()

        do_HEAD = do_GET

    def run(**variables):
        for name in ("outputs", "summary"):
            (tmp_path / name).write_text("")
        environment = {name: value for name, value in os.environ.items() if not name.startswith("HF_")}
        environment |= {"HF_ENDPOINT": url.rstrip("/"), "HF_HOME": tmp_path / "hub", "HF_HUB_DISABLE_XET": "1"}
        environment |= {"GITHUB_OUTPUT": tmp_path / "outputs", "GITHUB_STEP_SUMMARY": tmp_path / "summary"}
        environment |= {"TABSHIP_VENV": sys.prefix, "TABSHIP_HOME": tmp_path / "a temp", **variables}
        finished = subprocess.run(
            [SCRIPT, "build", "publish"], env=environment, cwd=workspace, capture_output=True, text=True, timeout=400
        )
        lines = (tmp_path / "outputs").read_text().splitlines()
        return finished, {name: Path(value) for name, value in (line.split("=", 1) for line in lines)}

    workspace = tmp_path / "workspace"
    workspace.mkdir()
    (workspace / "tabship.toml").write_text(SETTINGS)
    # The mark is in every part of a case that a user writes. The last label names no option, which earns a warning.
    questions = {f"desk{MARK}": QUESTIONS["desk"] | {"instructions": f"{MARK}?", "criteria": [f"a{MARK}", f"b{MARK}"]}}
    cases = [
        {"name": f"{MARK} {n}", "state": f"{MARK} paid {n} times.", "questions": questions, "label": label + MARK}
        for n, label in enumerate("abc")
    ]
    (workspace / "cases.jsonl").write_text("".join(json.dumps(case) + "\n" for case in cases))
    with serving(tmp_path, handler=Private) as url:
        yield run


def marked(*places):
    """The names of the files there that hold any part of a private case."""
    files = [file for place in places for file in (place, *place.rglob("*")) if file.is_file()]
    return {file.name for file in files if MARK.lower().encode() in file.read_bytes().lower()}


def kept_outputs():
    """Those of the script's outputs that action.yml sends off the runner."""
    steps = yaml.safe_load((ROOT / "action.yml").read_text())["runs"]["steps"]
    sending = [step for step in steps if re.match("actions/(cache/save|upload-artifact)@", step.get("uses", ""))]
    return [re.search(r"(\w+)( }})?$", step["with"]["path"])[1] for step in sending]


@pytest.mark.slow
def test_failed_gate_keeps_reports_and_answers_but_nothing_of_the_cases(runner, tmp_path):
    failing = {"TABSHIP_HF_TOKEN": TOKEN, "TABSHIP_FLAGS": "--max-worst-dp=0\n--explain", "TABSHIP_SPACE": "acme/desk"}
    failed, outputs = runner(**failing)
    assert (failed.returncode, set(outputs)) == (1, {"cache", "reports", "artifact"}), failed.stderr
    assert "PyTorch, builtin cases" in failed.stderr
    assert not json.loads((outputs["reports"] / "build.json").read_text())["passed"]
    assert {path.name for path in outputs["artifact"].iterdir()} == {"build.xml", "build.md"}
    assert "worst Δp" in (tmp_path / "summary").read_text()
    assert marked(outputs["reports"]) >= {"build.json", "build.html"}
    assert kept_outputs() == ["cache", "artifact"]
    assert marked(outputs["cache"], outputs["artifact"], tmp_path / "summary") == set()
    assert MARK not in failed.stdout + failed.stderr

    # Asked for, they are kept. The next run is not asked, and must not pass on what it finds in that cache.
    exposed, outputs = runner(**failing, TABSHIP_EXPOSE_CASES="true")
    assert marked(outputs["cache"], outputs["artifact"]) >= {"private.jsonl", "build.json", "build.html"}
    assert MARK in exposed.stdout

    shutil.rmtree(outputs["reports"].parent)
    title = "$(touch planted) `touch planted` *"
    passed, outputs = runner(TABSHIP_HF_TOKEN=TOKEN, TABSHIP_FLAGS=f"\n  --title={title}\r\n--license=mit\n")
    assert passed.returncode == 0, passed.stderr
    assert ("PyTorch, builtin cases" in passed.stderr, "PyTorch, private cases" in passed.stderr) == (False, True)
    assert marked(outputs["cache"], outputs["artifact"], outputs["site"], tmp_path / "summary") == set()
    assert MARK not in passed.stdout + passed.stderr
    site = json.loads((outputs["site"] / "site.json").read_text())
    assert (site["title"], site["license"]) == (title, "mit")
    assert TOKEN not in failed.stdout + failed.stderr + passed.stdout + passed.stderr
    assert not [path for path in tmp_path.rglob("*") if path.is_file() and TOKEN.encode() in path.read_bytes()]


def test_reports_without_private_cases_are_all_kept_and_no_other_file_is(tmp_path):
    (tmp_path / "build.json").write_text('{"verdicts": [{"private": false}]}')
    for name in ("build.html", "build.md", "notes.txt"):
        (tmp_path / name).write_text("")
    subprocess.run([sys.executable, SCRIPT.with_name("keep.py"), "reports", tmp_path, tmp_path / "kept"], check=True)
    assert {path.name for path in (tmp_path / "kept").iterdir()} == {"build.json", "build.html", "build.md"}


@pytest.mark.parametrize(
    ("variables", "cause"),
    [
        ({}, "HF_TOKEN"),
        ({"TABSHIP_NAME": "../up"}, "cannot name"),
        ({"TABSHIP_EXPOSE_CASES": "no"}, "true or false"),
        ({"TABSHIP_OPTIMUM": "yes"}, "true or false"),
    ],
)
def test_bad_input_stops_with_no_outputs(variables, cause, runner):
    finished, outputs = runner(**variables)
    assert (finished.returncode, outputs) == (2, {})
    assert cause in finished.stderr
