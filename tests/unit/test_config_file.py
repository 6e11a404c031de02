"""`tabship.toml` and `[tool.tabship]`: what reaches `build`, and what is refused."""

from pathlib import Path

import pytest

import tabship
from support.files import assert_refused
from tabship import read_config
from tabship.commands.settings import BuildSettings
from tabship.settings.config_file import MAX_CONFIG_BYTES

SETTINGS = """source = "models/desk"
precision = ["int8", "fp16"]

cases = "cases.csv"
max-worst-dp = { int8 = 0.4 }
max-size = "450MB"
fp16-compute = false
title = "Désk"
"""


@pytest.fixture
def flags(cli, tmp_path, monkeypatch):
    """Runs `tabship build` in an empty folder, and gives what it would pass on."""
    passed = {}
    monkeypatch.chdir(tmp_path)

    def stop(**keywords):
        settings = BuildSettings(**keywords)
        passed.update({name: getattr(settings, name) for name in settings.flags()})
        raise tabship.InputError("stopped")

    monkeypatch.setattr(tabship, "build", stop)

    def run(*arguments):
        assert_refused(cli("build", *arguments), "stopped")
        return dict(passed)

    return run


def test_bare_build_takes_the_settings_and_flags_override_them(flags):
    Path("tabship.toml").write_text(SETTINGS)
    bare = flags()
    assert (bare["source"], bare["out"], bare["precision"]) == ("models/desk", Path("site"), ["int8", "fp16"])
    assert (bare["max_worst_dp"], bare["fp16_compute"], bare["host"]) == ({"int8": 0.4}, False, "huggingface")
    typed = flags("other", "--max-worst-dp", "0.1", "--fp16-compute")
    assert typed == bare | {"source": "other", "max_worst_dp": 0.1, "fp16_compute": True}
    Path("tabship.toml").write_text(SETTINGS + 'host = "cloudflare"')
    # A flag wins even if it names its own default.
    assert (flags()["host"], flags("--host", "huggingface")["host"]) == ("cloudflare", "huggingface")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("tabship.toml", "\ufeff" + SETTINGS.replace("\n", "\r\n\r\n")),
        ("tabship.toml", "version = 1\n" + SETTINGS.replace("max-size", "Max_Size").replace("source", "SOURCE")),
        ("tabship.toml", "[tool.tabship]\n" + SETTINGS),
        ("pyproject.toml", '[project]\nname = "desk"\n\n[tool.tabship]\n' + SETTINGS),
    ],
    ids=["mark and CRLF", "spelling", "copied from pyproject", "pyproject"],
)
def test_as_people_save_it(name, content, flags):
    Path("clean.toml").write_text(SETTINGS)
    Path(name).write_bytes(content.encode())
    assert flags() == flags("--config", "clean.toml")


def test_paths_start_at_the_files_folder_and_hub_ids_stay(tmp_path):
    (tmp_path / "checkpoint").mkdir()
    (tmp_path / "a.toml").write_text('source = "checkpoint"\ncases = "c.csv"\ntools = "hf://spaces/a/b/meta.json"')
    (tmp_path / "b.toml").write_text('source = "acme/desk"\nout = "public"')
    assert read_config(tmp_path / "a.toml") == {
        "source": str(tmp_path / "checkpoint"),
        "cases": tmp_path / "c.csv",
        "tools": "hf://spaces/a/b/meta.json",
        "out": tmp_path / "site",
    }
    assert tabship.read_config(tmp_path / "b.toml") == {"source": "acme/desk", "out": tmp_path / "public"}


def test_missing_file_is_not_taken_from_the_current_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("model.pt").touch()
    Path("a").mkdir()
    Path("a/tabship.toml").write_text('source = "model.pt"\ntools = "tools.json"\nout = "~draft"')
    assert read_config("a/tabship.toml") == {"source": "a/model.pt", "tools": "a/tools.json", "out": Path("a/~draft")}


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ('source = "a"\n\nprecisions = ["int8"]', ["line 3", "`precisions`", "nearest is `precision`"]),
        ('source = "a"\nmax-wrost-dp = 0.1', ["line 2", "nearest is `max-worst-dp`"]),
        ('source = "a"\n[limits]\nmax-worst-dp = 0.1', ["line 2", "not grouped"]),
        ('source = "a"\nmax-worst-dp = "0,1"', ["line 2", "Give a number"]),
        ('source = "a"\ntimeout = true', ["line 2", "Give a number"]),
        ('source = "a"\nSource = "b"', ["line 2", "twice"]),
        ('Settings for the desk\nsource = "a"', ["line 1", "not valid TOML"]),
        ('source = "C:\\models\\desk"', ["line 1", "a path with /"]),
        ("no-fp16-compute = true", ["line 1", "`fp16-compute = false`"]),
        ("version = 2", ["line 1", "Upgrade"]),
        ('title = "a"', ["SOURCE is missing", "`source`"]),
        ("source = " + "[" * 5000, ["nested"]),
        ("#" * (MAX_CONFIG_BYTES + 1), ["1 MiB"]),
    ],
    ids=lambda value: value[-1] if isinstance(value, list) else "",
)
def test_fault_is_named(content, words, cli, tmp_path):
    (tmp_path / "tabship.toml").write_text(content)
    assert_refused(cli("build", "--config", tmp_path / "tabship.toml"), "tabship.toml", *words)


def test_two_files_with_settings_are_ambiguous_but_an_unrelated_pyproject_is_not(flags, cli):
    Path("tabship.toml").write_text(SETTINGS)
    Path("pyproject.toml").write_text('[project]\ndependencies = ["tabship"]\n')
    assert flags()["title"] == "Désk"
    Path("pyproject.toml").write_text('[tool.tabship]\ntitle = "Other"\n')
    assert_refused(cli("build"), "Both", "--config")
