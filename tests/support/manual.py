"""The manual's fenced blocks, and a reader who types its commands."""

import io
import json
import re
import runpy
import shlex
import subprocess
import sys
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from unittest.mock import patch

import typer

from support.differential import REPOSITORY
from tabship.cli.app import app
from tiny_checkpoint import write_checkpoint

PAGES = [REPOSITORY / "README.md", *sorted((REPOSITORY / "docs").rglob("*.md"))]
NEEDS_HUB = "needs the Hub"
# The browser gate's other paths and cases have tests of their own, and would take most of the time here.
QUICK_CHECK = ["--backend", "wasm", "--weights", "packed", "--budget", "0.001"]
# These scripts are safe to run in the test's own process, which spares them the import of torch.
IN_PROCESS = ("examples/support_tickets.py", "examples/demo_agent/measure.py")
VIRTUAL_ENVIRONMENT = (["python3", "-m", "venv", ".venv"], ["source", ".venv/bin/activate"])
_FENCE = re.compile(r"^## (?P<heading>[^\n]+)|^```(?P<language>\w*) ?(?P<file>\S*)\n(?P<text>.*?)^```", re.M | re.S)


@dataclass(frozen=True)
class Block:
    page: str
    section: str
    language: str
    file: str
    """The name after the language, under which the reader saves it."""
    text: str

    def save(self):
        Path(self.file).parent.mkdir(exist_ok=True)
        Path(self.file).write_text(self.text, encoding="utf-8")


@dataclass(frozen=True)
class Command:
    words: list[str]
    needs_hub: bool
    status: int


def blocks(page=None, language=None):
    for path in (path for path in PAGES if page in (None, path.stem)):
        section = ""
        for found in _FENCE.finditer(path.read_text(encoding="utf-8")):
            section = found["heading"] or section
            if found["text"] and language in (None, found["language"]):
                yield Block(path.stem, section, found["language"], found["file"], found["text"])


def commands(block):
    """A mark on a line of its own holds for the whole block."""
    lines = block.text.replace("\\\n", "").splitlines()
    for line in lines:
        if words := shlex.split(line, comments=True):
            marked = NEEDS_HUB in line or lines[0].startswith(f"# {NEEDS_HUB}")
            yield Command(words, marked, int("# exits with 1" in line))


def assert_well_formed(words):
    """For a command that is not run: its flags, target or script exist."""
    if words[0] == "tabship":
        typer.main.get_command(app).commands[words[1]].make_context(words[1], words[2:])
    elif words[0] == "make":
        subprocess.run([*words, "--dry-run"], cwd=REPOSITORY, check=True, capture_output=True)
    elif "playwright" in words:
        subprocess.run([*_program(words), "--dry-run"], check=True, capture_output=True)
    elif Path(words[0]).name == "python":
        source = (REPOSITORY / words[1]).read_text(encoding="utf-8")
        assert "__main__" in source
    else:
        assert words[:2] in (["hf", "auth"], ["pip", "install"]) or words in VIRTUAL_ENVIRONMENT, words


def _program(words):
    if words[0] == "tabship":
        return [sys.executable, "-u", "-m", *words]
    if words[0] == "python":
        return [sys.executable, "-u", *(REPOSITORY / word if word.endswith(".py") else word for word in words[1:])]
    return words


def run(cli, command, *more):
    words = [*command.words, *more]
    if words[:2] == ["tabship", "build"]:
        words += QUICK_CHECK
    if words[0] == "tabship":
        done = cli(*words[1:])
    elif words[1] in IN_PROCESS:
        with patch.object(sys, "argv", words[1:]), redirect_stdout(io.StringIO()) as printed:
            runpy.run_path(str(REPOSITORY / words[1]), run_name="__main__")
        done = subprocess.CompletedProcess(words, 0, printed.getvalue(), "")
    else:
        done = subprocess.run(_program(words), capture_output=True, encoding="utf-8", timeout=300)
    assert done.returncode == command.status, f"{shlex.join(words)}\n{done.stdout}{done.stderr}"
    return done


@contextmanager
def running_server(command):
    """Yields its address. It listens on a free port, in place of its default one."""
    port = ["0"] if "http.server" in command.words else ["--port", "0"]
    program = ["timeout", "300", *_program([*command.words, *port])]
    with subprocess.Popen(program, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, encoding="utf-8") as server:
        try:
            lines = (re.sub(r"\x1b\[\d+m", "", line) for line in server.stdout)
            yield next(found[0] for line in lines if (found := re.search(r"http://[\w.]+:\d+/", line)))
        finally:
            server.terminate()


def write_small_checkpoint(folder):
    """The `my-checkpoint` of the pages that do not say where it came from."""
    return write_checkpoint(folder, {"num_hidden_layers": 2}, {"head_layers": 1})


def write_project():
    """A bare npm project in the current folder, below one that holds this repository's Vite and TypeScript."""
    Path("package.json").write_text(json.dumps({"private": True, "type": "module"}))
    Path("../node_modules").symlink_to(REPOSITORY / "node_modules")
