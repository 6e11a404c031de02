"""A setting is declared once, and reaches the command line, a settings file and the Python keywords."""

import inspect
import subprocess
import sys
from pathlib import Path

import pytest
import typer
from typer.testing import CliRunner

import tabship
from support.files import assert_refused
from tabship.cli.app import app
from tabship.cli.flags import with_flags
from tabship.commands import settings
from tabship.core.limits import Limits
from tabship.settings.config_file import read_settings
from tabship.settings.declaration import Settings, command, flag
from tabship.settings.kinds import PATH, PathLike
from tabship.settings.limits import LimitSettings

COMMANDS = typer.main.get_command(app).commands


class Novel(Settings, panel="Novel"):
    word_list: PathLike | None = flag(PATH, "A list of words.")


def test_one_declaration_reaches_all_three(tmp_path):
    typed, novel = {}, typer.Typer()
    novel.command()(with_flags(Novel)(lambda given: typed.update(given)))
    assert "A list of words." in CliRunner().invoke(novel, ["--help"]).output
    CliRunner().invoke(novel, ["--word-list", "a.txt"])
    assert typed == {"word_list": Path("a.txt")}
    (tmp_path / "tabship.toml").write_text('word-list = "a.txt"')
    assert read_settings(tmp_path / "tabship.toml", Novel.flags())["word_list"] == tmp_path / "a.txt"
    assert command(Novel)(lambda given: given.word_list)(word_list="a.txt") == "a.txt"


@pytest.mark.parametrize("name", COMMANDS)
def test_a_commands_flags_are_its_functions_keywords(name):
    declared = set(getattr(settings, f"{name.title()}Settings").flags())
    assert set(inspect.signature(getattr(tabship, name)).parameters) - {"progress", "reuse"} == declared
    assert {parameter.name for parameter in COMMANDS[name].params} - (
        {"config", "verbose", "json"} - declared
    ) == declared


def test_every_limit_is_a_setting():
    assert set(LimitSettings.flags()) == set(Limits.model_fields)


@pytest.mark.parametrize(
    ("keywords", "words"),
    [
        ({"title": 5}, "--title is 5. Give text"),
        ({"max_worst_dp": True}, "--max-worst-dp is True. Give a number"),
        ({"engine": "other"}, "--engine cannot be 'other'. Choose from: kernels, onnxruntime"),
        ({"browser": "netscape"}, "--browser cannot be 'netscape'. Choose from: chromium"),
        ({"weights": []}, "--weights is empty"),
    ],
)
def test_a_bad_keyword_is_refused_before_any_work(keywords, words, tmp_path):
    with pytest.raises(tabship.InputError, match=words):
        tabship.build("missing", tmp_path / "site", **keywords)


def test_an_unknown_keyword_is_a_type_error():
    with pytest.raises(TypeError, match="max_wrost_dp"):
        tabship.parity("export", max_wrost_dp=0.1)


def test_predict_takes_one_path(cli):
    assert_refused(cli("predict", "site", "--cases", "c.jsonl", "--weights", "packed,expanded"), "one path")


def test_the_command_line_starts_without_the_numeric_libraries():
    script = "import sys, tabship.cli; print({'numpy', 'onnx', 'playwright', 'torch'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"
