import json
import os
import shutil
import subprocess
import sys
import sysconfig
import tomllib
import venv
from pathlib import Path

import pytest

from support import manual
from support.apps import ALL_APPS, broken_imports
from support.checks import WASM_FLAGS, write_short_cases, write_short_example
from support.files import QUESTIONS
from support.publishing import hub_for_the_client
from tabship.bundles.check.browsers.chromium import SOFTWARE_FLAGS

ROOT = Path(__file__).parents[2]
THROUGH_THE_API = """
import json, sys, tabship, urllib.request
with tabship.serve(sys.argv[1], port=0) as url:
    record = json.load(urllib.request.urlopen(url + "verdicts.json"))
print(json.dumps([record["passed"], len(list(tabship.predict(sys.argv[1], "cases.jsonl")))]))
"""


@pytest.fixture(scope="module")
def stranger(tmp_path_factory):
    """Moves to a folder outside the checkout, and to a PATH that has the wheel's environment and no Node."""
    tmp_path = tmp_path_factory.mktemp("wheel")
    # By way of the source distribution, so that only what is declared gets in.
    subprocess.run([sys.executable, "-m", "build", "--outdir", tmp_path, ROOT], check=True, capture_output=True)
    environment = tmp_path / "environment"
    venv.create(environment)
    python = environment / "bin" / "python"
    install = [sys.executable, "-m", "pip", "--python", python, "install", "--no-deps", *tmp_path.glob("*.whl")]
    subprocess.run(install, check=True, capture_output=True)
    # The dependencies are borrowed. A folder named in a .pth file brings none of its own, so not the editable install.
    (packages,) = environment.glob("lib/*/site-packages")
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))

    tools = tmp_path / "tools"
    tools.mkdir()
    for program in (path for folder in ("/usr/bin", "/bin") for path in Path(folder).iterdir()):
        if program.name not in ("node", "nodejs", "npm", "npx") and not (tools / program.name).is_symlink():
            (tools / program.name).symlink_to(program)
    assert shutil.which("node", path=tools) is None
    (tmp_path / "exporter.py").write_text("raise SystemExit('a module of the user was imported')")

    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path)
        patch.setenv("PATH", f"{environment / 'bin'}{os.pathsep}{tools}")
        assert str(packages) in run("python", "-c", "import tabship.exporter as module; print(module.__file__)")
        yield


def run(*command):
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.slow
def test_wheel_holds_both_runtimes_the_types_and_the_apps(stranger, checkpoint, app_exports):
    flags = ["--weights", "packed", *(f"--chromium-flag={flag}" for flag in SOFTWARE_FLAGS)]
    files = ["--cases", write_short_cases(Path("short.jsonl")), "--examples", write_short_example(Path("one.jsonl"))]
    build = ["build", checkpoint, "--out", "site", *files, "--require", "webgpu,wasm", *flags]
    assert "PASSED" in run("tabship", *build)
    assert all(Path("site", name).exists() for name in ("THIRD_PARTY_NOTICES.txt", "lib/tabship.d.ts"))
    run("tabship", "bundle", *app_exports(ALL_APPS), "--out", "apps", "--app", ALL_APPS)
    assert broken_imports(Path("apps")) == []


@pytest.mark.slow
@pytest.mark.parametrize("family", ["agent", pytest.param("decision", marks=pytest.mark.hub)])
def test_wheel_builds_checks_and_serves_a_demo(family, stranger):
    row = {"state": "What is the weather in Oslo?"} | ({"questions": QUESTIONS} if family == "decision" else {})
    Path("cases.jsonl").write_text(json.dumps(row))
    build = [
        "build",
        f"demo:{family}",
        "--out",
        family,
        "--cases",
        "cases.jsonl",
        "--examples",
        "cases.jsonl",
        *WASM_FLAGS,
    ]
    assert "PASSED" in run("tabship", *build)
    assert json.loads(run("python", "-c", THROUGH_THE_API, family)) == [True, 1]


@pytest.mark.slow
def test_light_install_is_small_and_serves_compares_checks_and_publishes(stranger, int8_site, tmp_path, monkeypatch):
    venv.create(tmp_path / "light", with_pip=True)
    programs, (wheel,) = tmp_path / "light" / "bin", Path.cwd().glob("*.whl")
    shutil.copy(ROOT / "requirements-light.txt", ".")
    for command in manual.commands(next(manual.blocks("server", "sh"))):
        words = (wheel if word == "." else word for word in command.words[1:])
        run(programs / "pip", *words, "--constraint", ROOT / "constraints.txt")

    site, cases = shutil.copytree(int8_site, tmp_path / "site"), write_short_cases(tmp_path / "cases.jsonl")
    monkeypatch.chdir(tmp_path)
    assert run(programs / "python", "-c", next(manual.blocks("server", "python")).text).strip() in "billing delivery"
    assert "PASSED" in run(programs / "tabship", "compare", int8_site.with_name("export"), site, "--cases", cases)
    assert "PASSED" in run(programs / "tabship", "check", site, *WASM_FLAGS, "--budget", "0.001")
    with hub_for_the_client(monkeypatch, tmp_path) as hub:
        run(programs / "tabship", "publish", site, "--space", "owner/page", "--force")
        assert "site.json" in hub.space.files
    refused = subprocess.run(
        [programs / "tabship", "build", "demo:agent", "--out", "x"], capture_output=True, text=True
    )
    assert (refused.returncode, "needs torch, which the light install" in refused.stderr) == (2, True), refused.stderr
    assert int(run("du", "-sk", tmp_path / "light").split()[0]) * 1024 < 600e6


def test_light_install_has_the_same_versions_of_all_but_the_heavy_packages():
    needed = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    light = (ROOT / "requirements-light.txt").read_text().splitlines()[1:]
    assert light == [each for each in needed if not each.startswith(("laya", "pyarrow", "torch", "transformers"))]


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "tabship", "--help"]
    log = subprocess.run(command, capture_output=True, text=True).stderr
    imported = {line.split("|")[-1].strip() for line in log.splitlines()}
    assert "typer" in imported
    assert not imported & {"torch", "numpy", "pydantic", "playwright", "onnx", "huggingface_hub"}
