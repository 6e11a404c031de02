"""Windows and macOS, neither of which has been run: each of their differences is injected here."""

import errno
import gc
import io
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest

import tabship
from support.checks import skip_the_browser
from support.files import write_cases
from support.windows import imitate_windows
from tabship.bundles.apps import headless
from tabship.bundles.check import lanes
from tabship.bundles.check.browsers import chromium, firefox, programs, webkit
from tabship.bundles.serving import server
from tabship.core import held_files
from tabship.core.output import staged_folder, write_text
from tiny_agent import write_agent
from tiny_chat import write_chat
from tiny_text import KINDS

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="The faults are made from what /proc shows")


@pytest.fixture
def windows(monkeypatch, tmp_path):
    """Gives what would be left in the temporary folder once the process had ended."""
    imitate_windows(monkeypatch)
    (scratch := tmp_path / "temp").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    at_exit = []
    monkeypatch.setattr(held_files, "atexit", SimpleNamespace(register=lambda *call: at_exit.append(call)))

    def leftovers():
        gc.collect()
        for function, *arguments in at_exit:
            function(*arguments)
        return [path.name for path in scratch.glob("tabship-*")]

    return leftovers


@pytest.mark.slow
@pytest.mark.parametrize(
    ("write", "options"),
    [
        (None, {"calibrate": True}),
        (None, {"precision": "auto"}),
        (lambda path: write_agent(path.with_suffix(".pt")), {"target": "portable"}),
        (lambda path: write_chat(path, num_hidden_layers=1), {}),
        (KINDS["classifier"], {}),
    ],
    ids=["calibrated", "auto", "one file", "chat", "classifier"],
)
def test_build_again_and_predict_on_windows(write, options, checkpoint, windows, monkeypatch, tmp_path):
    skip_the_browser(monkeypatch)
    source = write(tmp_path / "model") if write else checkpoint
    (tmp_path / "cases.txt").write_text("Rain in Quito\n")
    cases = tmp_path / "cases.txt" if write else write_cases(tmp_path / "cases.jsonl")
    site, work = tmp_path / "site", tmp_path / "work"
    for more in (options, {"precision": "fp16"}):
        built = tabship.build(source, site, work=work, cases=cases, **more)
        assert built.passed
        assert {path.name for path in (work / "export").glob("*.data")} <= built.export.manifest.files.keys()
    assert list(tabship.predict(site, cases))
    tabship.inspect(site)
    assert windows() == []
    assert [path.name for path in tmp_path.rglob(".*.partial/*") if path.name != "lock"] == []


def test_a_folder_that_is_in_use_is_replaced_a_file_at_a_time(windows, tmp_path):
    def write(text):
        with staged_folder(tmp_path / "site", "site") as folder:
            write_text(folder / "index.html", text)

    (tmp_path / "site").mkdir()
    (tmp_path / "site" / ".DS_Store").write_text("The Finder was here.")
    write("first")
    (notes := tmp_path / "site" / "notes.txt").write_text("mine")
    notes.chmod(0o400)
    with notes.open():
        write("second")
    write("third")
    assert ((tmp_path / "site" / "index.html").read_text(), notes.read_text()) == ("third", "mine")
    assert not list(tmp_path.rglob("previous"))


def test_a_file_that_a_scanner_holds_for_a_moment_is_still_replaced(windows, monkeypatch, tmp_path):
    write_text(tmp_path / "verdicts.json", "old")
    with (tmp_path / "verdicts.json").open() as scanner:
        monkeypatch.setattr(time, "sleep", lambda _: scanner.close())
        write_text(tmp_path / "verdicts.json", "new")
    assert (tmp_path / "verdicts.json").read_text() == "new"


def test_a_browser_is_ended_without_process_groups(windows, tmp_path):
    with programs.running(["sh", "-c", "sleep 60 & wait"], tmp_path / "log") as process:
        while not (children := psutil.Process(process.pid).children()):
            time.sleep(0.01)
    _, alive = psutil.wait_procs(children, timeout=5)
    assert [child for child in alive if child.status() != psutil.STATUS_ZOMBIE] == []
    assert lanes.lane_count(0) >= 1


@pytest.mark.parametrize(
    ("system", "browser", "place"),
    [
        ("darwin", chromium, "Applications/Google Chrome.app/Contents/MacOS/Google Chrome"),
        ("darwin", firefox, "Applications/Firefox.app/Contents/MacOS/firefox"),
        ("win32", chromium, "Google/Chrome/Application/chrome.exe"),
        ("win32", firefox, "Mozilla Firefox/firefox.exe"),
    ],
)
def test_an_installed_browser_is_found(system, browser, place, monkeypatch, tmp_path):
    monkeypatch.setattr(programs, "sys", SimpleNamespace(platform=system))
    monkeypatch.setattr(shutil, "which", lambda _: None)
    monkeypatch.delenv(browser.PROGRAM.variable, raising=False)
    for variable in ("HOME", "PROGRAMFILES"):
        monkeypatch.setenv(variable, str(tmp_path))
    assert browser.PROGRAM.installed() is None
    (tmp_path / place).parent.mkdir(parents=True)
    (tmp_path / place).touch()
    no_download = SimpleNamespace(chromium=SimpleNamespace(executable_path=str(tmp_path / "none")))
    found = chromium._find_executable(no_download) if browser is chromium else browser.find_program()
    assert Path(found) == tmp_path / place


def test_webkit_points_to_a_device_elsewhere(monkeypatch):
    monkeypatch.setattr(webkit, "sys", SimpleNamespace(platform="darwin"))
    with pytest.raises(tabship.InputError, match="--outcomes"):
        webkit.find_program()


def test_serving_shares_no_port_on_windows(monkeypatch):
    monkeypatch.setattr(server, "sys", SimpleNamespace(platform="win32"))
    with server._Server(("127.0.0.1", 0), server.SiteHandler) as listening:
        assert listening.socket.getsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR) == 0


def test_serve_waits_in_a_sleep_which_ctrl_c_ends_on_windows(cli, int8_site, monkeypatch):
    def interrupt(_):
        raise KeyboardInterrupt

    monkeypatch.setattr("tabship.cli.serve.time", SimpleNamespace(sleep=interrupt))
    assert cli("serve", int8_site, "--port", 0).returncode == 0


def test_windows_name_for_a_broken_pipe_does_not_hide_why_a_script_stopped(monkeypatch):
    class Closed(io.BytesIO):
        def write(self, _):
            raise OSError(errno.EINVAL, "Invalid argument")

    def start(_, popen=subprocess.Popen, **options):
        process = popen(["sh", "-c", "echo the cause >&2"], **options)
        process.stdin.close()
        process.stdin = Closed()
        return process

    monkeypatch.setattr(subprocess, "Popen", start)
    with pytest.raises(RuntimeError, match="the cause"):
        headless.run_headless("rag", "record", {})


def test_no_text_is_read_or_written_in_the_systems_own_encoding(int8_export, tmp_path):
    script = """import sys, warnings, tabship
warnings.filterwarnings("error", category=EncodingWarning, module="tabship")
export, site = sys.argv[1:]
tabship.bundle(export, site)
tabship.inspect(site)"""
    command = [sys.executable, "-X", "warn_default_encoding", "-c", script, int8_export, tmp_path / "site"]
    subprocess.run(command, env=os.environ | {"PYTHONUTF8": "0"}, check=True, timeout=120)
