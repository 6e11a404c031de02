import gc
import os
import shutil
import signal
import subprocess
import sys
from contextlib import chdir

import pytest

import tabship
from support.apps import app_exports, app_site, app_url, open_app  # noqa: F401
from support.chat_models import chat_checkpoint, chat_export  # noqa: F401
from support.files import write_cases
from support.once import made_once, own_copy
from tabship.cli import main
from tiny_agent import write_agent
from tiny_checkpoint import write_checkpoint

# On GitHub, every command that a test runs would add its report to the job's own summary.
os.environ.pop("GITHUB_STEP_SUMMARY", None)

pytest_plugins = ["support.browser"]
_TIERS = ["end_to_end", "browser", "js", "unit"]


def pytest_collection_modifyitems(items):
    """The longest files first, so that the workers finish together."""
    items.sort(key=lambda item: _TIERS.index(item.path.parent.name))
    # PyTorch and transformers have millions of objects, through which every full collection would go.
    gc.freeze()


@pytest.fixture(scope="session", autouse=True)
def work_folders_outside_the_checkout(tmp_path_factory):
    """`build` keeps its work in the current folder."""
    with chdir(tmp_path_factory.mktemp("current")):
        yield


@pytest.fixture(scope="session")
def checkpoint(tmp_path_factory):
    return made_once(tmp_path_factory, "checkpoint", lambda folder: write_checkpoint(folder / "tiny")) / "tiny"


@pytest.fixture(scope="session")
def export(checkpoint, tmp_path_factory):
    """Three precisions and both arithmetics, gated on the built-in cases. Tests that change it take a copy."""

    def fill(folder):
        exported = tabship.export(checkpoint, folder / "tiny", precision="int8,fp16,fp32", fp16_compute=True)
        assert tabship.parity(exported.folder).passed
        tabship.bundle(exported.folder, folder / "site")

    return own_copy(tmp_path_factory, "export", fill) / "tiny"


@pytest.fixture(scope="session")
def site(export):
    return export.with_name("site")


@pytest.fixture(scope="session")
def site_url(site):
    with tabship.serve(site, port=0) as url:
        yield url


@pytest.fixture(scope="session")
def int8_export(checkpoint, tmp_path_factory):
    """The default precision alone. It has stored all that `bundle` needs, and its site stands beside it."""
    return own_copy(tmp_path_factory, "int8", lambda folder: _bundle(checkpoint, folder)) / "export"


@pytest.fixture(scope="session")
def agent_export(tmp_path_factory):
    """The same for the tiny agent, in fp16."""
    return (
        own_copy(tmp_path_factory, "agent", lambda folder: _bundle(write_agent(folder / "agent.pt"), folder)) / "export"
    )


@pytest.fixture(scope="session")
def int8_site(int8_export):
    return int8_export.with_name("site")


@pytest.fixture(scope="session")
def agent_site(agent_export):
    return agent_export.with_name("site")


def _bundle(source, folder):
    tabship.bundle(tabship.export(source, folder / "export").folder, folder / "site")


@pytest.fixture(scope="session")
def demo_agent_export(tmp_path_factory):
    def fill(folder):
        assert tabship.parity(tabship.export("demo:agent", folder / "agent", precision="fp16,int8").folder).passed

    return own_copy(tmp_path_factory, "demo-agent", fill) / "agent"


@pytest.fixture(scope="session")
def demo_agent_site(demo_agent_export, tmp_path_factory):
    folder = tmp_path_factory.mktemp("site") / "agent"
    tabship.bundle(demo_agent_export, folder)
    return folder


def _copy(folder, tmp_path, name):
    return shutil.copytree(folder, tmp_path / name)


@pytest.fixture
def checkpoint_copy(checkpoint, tmp_path):
    return _copy(checkpoint, tmp_path, "checkpoint")


@pytest.fixture
def export_copy(export, tmp_path):
    return _copy(export, tmp_path, "export")


@pytest.fixture
def site_copy(site, tmp_path):
    return _copy(site, tmp_path, "site")


@pytest.fixture
def cli(monkeypatch, capsys):
    """Runs the command line in this process, which spares each test the import of torch."""

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["tabship", *map(str, arguments)])
        monkeypatch.setattr(signal, "signal", lambda *_: None)
        capsys.readouterr()
        with pytest.raises(SystemExit) as stopped:
            main()
        captured = capsys.readouterr()
        return subprocess.CompletedProcess(arguments, stopped.value.code, captured.out, captured.err)

    return run


@pytest.fixture
def few_cases(tmp_path):
    return write_cases(tmp_path / "few.jsonl")
