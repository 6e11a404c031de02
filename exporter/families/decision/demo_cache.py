"""`demo:decision`: the shipped delta, merged with its base on first use and kept in the user's cache."""

import shutil
from pathlib import Path

from filelock import FileLock
from huggingface_hub import constants

from tabship.core.errors import InputError, first_line
from tabship.core.files import sha256_of_file
from tabship.core.held_files import once_released
from tabship.core.progress import SILENT, Progress
from tabship.exporter import hub
from tabship.exporter.families.decision.demo_delta import BASE_FILES, MERGED_FILES, Delta

DELTA_PATH = Path(__file__).with_name("demo") / "delta.safetensors"
_CARD_PATH = DELTA_PATH.with_name("README.md")


def merged_demo(progress: Progress = SILENT) -> Path:
    """Return the checkpoint's folder. Only the call that makes it needs the Hub."""
    delta = Delta(DELTA_PATH)
    folder = Path(constants.HF_ASSETS_CACHE).expanduser() / "tabship/demo/decision" / sha256_of_file(DELTA_PATH)[:16]
    try:
        if not _is_whole(folder):
            progress.note(f"Preparing demo:decision from {delta.header.base}, once, in {folder}")
            folder.parent.mkdir(parents=True, exist_ok=True)
            with FileLock(folder.with_suffix(".lock")):
                # Another process may have made it while this one waited.
                if not _is_whole(folder):
                    _make(delta, folder, progress)
    except OSError as error:
        raise InputError(
            f"demo:decision could not be written to the cache ({first_line(error)}). "
            "Make room there, or set HF_ASSETS_CACHE to a folder that you can write to."
        ) from error
    return folder


def _is_whole(folder: Path) -> bool:
    return all((folder / name).is_file() for name in (*MERGED_FILES, _CARD_PATH.name))


def _download_base(delta: Delta) -> Path:
    name = delta.header.base
    need = f"demo:decision needs {name} from the Hugging Face Hub, the first time only."
    remedy = "Go online, with HF_HUB_OFFLINE unset, and try again. demo:agent needs no download."
    try:
        base = hub.download(name, delta.header.base_revision, BASE_FILES)
    except InputError as error:
        raise InputError(f"{need} The download failed ({first_line(error.__cause__ or error)}). {remedy}") from error
    # Offline, the Hub's client may return a snapshot that lacks some of the files.
    if missing := [file for file in BASE_FILES if not (base / file).is_file()]:
        raise InputError(f"{need} Its {missing[0]} did not arrive. {remedy}")
    return base


def _make(delta: Delta, folder: Path, progress: Progress) -> None:
    base, partial = _download_base(delta), folder.with_suffix(".partial")
    shutil.rmtree(partial, ignore_errors=True)
    try:
        delta.merge(base, partial, progress)
        shutil.copyfile(_CARD_PATH, partial / _CARD_PATH.name)
        shutil.rmtree(folder, ignore_errors=True)
        once_released(lambda: partial.rename(folder))
    finally:
        shutil.rmtree(partial, ignore_errors=True)
