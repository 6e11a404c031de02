"""Folders that are made once in a run, however many workers it has."""

import fcntl
import os
import shutil


def made_once(tmp_path_factory, name, fill):
    """The folder that `fill` wrote for whichever worker asked first. Nothing may change it."""
    own = tmp_path_factory.getbasetemp()
    root = (own.parent if "PYTEST_XDIST_WORKER" in os.environ else own) / "made-once"
    root.mkdir(exist_ok=True)
    folder, done = root / name, root / f"{name}.done"
    with (root / f"{name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not done.exists():
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            fill(folder)
            done.touch()
    return folder


def own_copy(tmp_path_factory, name, fill):
    """This worker's copy of such a folder. Every command keeps its work in an export, so workers cannot share one."""
    copy = tmp_path_factory.getbasetemp() / "own-copies" / name
    return copy if copy.exists() else shutil.copytree(made_once(tmp_path_factory, name, fill), copy)
