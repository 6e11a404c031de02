"""Output appears whole or not at all, and other people's files are safe."""

import signal
import stat
import subprocess
import sys

import pytest

import tabship
from support.files import assert_refused, hashes
from tabship.core.output import staged_folder

KILLED_WHILE_WRITING = """
import os, signal, sys
from pathlib import Path
from tabship.core.output import staged_folder

rename = Path.rename
def rename_and_die(self, target):
    rename(self, target)
    os.kill(os.getpid(), signal.SIGKILL)

with staged_folder(Path(sys.argv[1]), "site") as folder:
    (folder / "half.txt").write_text("half")
    if sys.argv[2] == "writing":
        os.kill(os.getpid(), signal.SIGKILL)
    Path.rename = rename_and_die
"""


def write(target, **files):
    with staged_folder(target, "site") as folder:
        for name, text in files.items():
            (folder / name).write_text(text)
    return target


def fail_to_write(target):
    with pytest.raises(ZeroDivisionError), staged_folder(target, "site") as folder:
        (folder / "a").write_text(str(1 / 0))


@pytest.mark.parametrize("moment", ["writing", "swapping"])
def test_killed_run_loses_nothing_and_the_next_tidies_up(moment, tmp_path):
    before = hashes(write(tmp_path / "site", a="old"))
    run = subprocess.run([sys.executable, "-c", KILLED_WHILE_WRITING, tmp_path / "site", moment])
    assert run.returncode == -signal.SIGKILL
    if moment == "writing":
        assert hashes(tmp_path / "site") == before
    fail_to_write(tmp_path / "site")
    assert hashes(tmp_path / "site") == before
    assert [path.name for path in tmp_path.iterdir()] == ["site"]


def test_own_stale_files_go_and_the_users_stay(tmp_path):
    site = write(tmp_path / "site", stale="old")
    (site / ".git" / "refs").mkdir(parents=True)
    (site / "CNAME").write_text("mine")
    write(site, fresh="new")
    assert {path.name for path in site.rglob("*")} == {".tabship.json", ".git", "refs", "CNAME", "fresh"}
    with pytest.raises(tabship.InputError, match="CNAME was not written by tabship"):
        write(site, CNAME="theirs")
    assert (site / "CNAME").read_text() == "mine"


def test_two_runs_cannot_write_one_folder(tmp_path):
    with staged_folder(tmp_path / "site", "site") as folder:
        (folder / "a").write_text("first")
        with pytest.raises(tabship.InputError, match="Another tabship"):
            write(tmp_path / "site", a="second")
    assert (tmp_path / "site" / "a").read_text() == "first"


def test_foreign_folders_are_never_overwritten(cli, checkpoint_copy, export_copy, tmp_path, monkeypatch):
    before = hashes(tmp_path)
    for command, source in (("export", checkpoint_copy), ("build", checkpoint_copy), ("bundle", export_copy)):
        assert_refused(cli(command, source, "--out", checkpoint_copy), "tabship did not write it")
    assert_refused(cli("bundle", export_copy, "--out", export_copy), "holds a tabship export")
    monkeypatch.chdir(export_copy)
    assert_refused(cli("export", checkpoint_copy, "--out", "."), "current directory")
    assert hashes(tmp_path) == before


def test_reports_replace_only_reports_and_stay_out_of_sites(cli, checkpoint, export_copy, site_copy, few_cases):
    before = hashes(few_cases.parent)
    assert_refused(cli("parity", export_copy, "--cases", few_cases, "--json", few_cases), "not a report")
    assert_refused(cli("check", site_copy, "--json", site_copy / "verdicts.json"), "would be published")
    assert_refused(cli("export", checkpoint, "--out", site_copy / "export"), "would be published")
    new = few_cases.parent / "new"
    assert_refused(cli("build", checkpoint, "--out", new, "--json", new / "report.json"), "would be published")
    assert hashes(few_cases.parent) == before
    for _ in range(2):
        assert (
            cli("parity", export_copy, "--cases", few_cases, "--json", few_cases.parent / "report.json").returncode == 0
        )


def test_a_rebuild_keeps_the_modes_of_the_users_folders(tmp_path):
    site = write(tmp_path / "site", a="old")
    (site / "own" / "sealed").mkdir(parents=True)
    (site / "own" / "sealed" / "key").write_text("mine")
    modes = {site / "own" / "sealed": 0o500, site / "own": 0o2770, site: 0o750}
    for folder, mode in modes.items():
        folder.chmod(mode)
    write(site, a="new")
    assert {folder: stat.S_IMODE(folder.stat().st_mode) for folder in modes} == modes
    assert ((site / "own" / "sealed" / "key").read_text(), [*tmp_path.iterdir()]) == ("mine", [site])


@pytest.mark.parametrize("kind", ["tmpfs", "bind", "inside"])
def test_a_mount_point_is_written_where_it_is(kind, tmp_path):
    site, volume = tmp_path / "site", tmp_path / "volume"
    point = write(site) / "data" if kind == "inside" else site
    for folder in (point, volume):
        folder.mkdir()
    mount = ["--bind", volume] if kind == "bind" else ["-t", "tmpfs", "tmpfs"]
    if subprocess.run(["mount", *mount, point], capture_output=True).returncode:
        pytest.skip("this user may not mount")
    try:
        (point / "lost+found").mkdir()
        write(site, a="old", stale="old")
        (point / "CNAME").write_text("mine")
        before = hashes(site)
        fail_to_write(site)
        assert hashes(site) == before
        write(site, a="new")
        assert {path.name for path in site.rglob("*")} - {"data"} == {".tabship.json", "lost+found", "CNAME", "a"}
        assert ((site / "a").read_text(), (point / "CNAME").read_text()) == ("new", "mine")
    finally:
        subprocess.run(["umount", point], check=True)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["site", "volume"]
