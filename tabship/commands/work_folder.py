"""The folder in which `build` keeps its export, the private cases and the reports."""

import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from tabship.core.errors import InputError
from tabship.core.files import sha256_of_json
from tabship.core.output import LEDGER_NAME, ignore_in_git, locked, require_replaceable
from tabship.core.progress import Progress
from tabship.settings.kinds import PathLike

_DEFAULT_PARENT = Path(".tabship")
_OWN_FILES = {".gitignore", ".lock"}
_BUSY = "Another tabship is building in {}. Wait for it, or choose another --work."
_SERVED_FOLDERS = ("public", "static")


def choose_work(work: PathLike | None, out: Path, progress: Progress) -> Path:
    """Refuse a folder that would be published, before anything is written."""
    folder = Path(work) if work else _DEFAULT_PARENT / _name_for(out)
    in_an_export = any(out.resolve().is_relative_to(folder.resolve() / name) for name in ("export", "embedder"))
    if folder.resolve().is_relative_to(out.resolve()) or in_an_export:
        raise InputError(f"--work {folder} and --out {out} overlap, so private cases could be published. Part them.")
    if served := [parent for parent in folder.resolve().parents if parent.name in _SERVED_FOLDERS]:
        progress.warn(
            f"{folder} will hold your private cases, and tools such as Vite publish all of {served[0]}. "
            "Put --work elsewhere."
        )
    require_replaceable(folder / "reports", "reports")
    require_replaceable(folder / "rejected-site", "site")
    return folder


@contextmanager
def holding_work(work: Path, out: Path, progress: Progress) -> Iterator[None]:
    """Two builds in one folder would be judged on each other's cases.

    A refusal takes away what this build made, unless that holds a finished export, which can have taken minutes.
    """
    made = [folder for folder in (work, *work.parents) if not folder.exists()]
    if work.parent == _DEFAULT_PARENT:
        ignore_in_git(_DEFAULT_PARENT)
        _move_from_beside(out, work, progress)
    if is_new := not work.exists() or not any(work.iterdir()):
        ignore_in_git(work)
    with ExitStack() as after_unlocking, locked(work / ".lock", _BUSY.format(work)):
        try:
            yield
        except InputError:
            if is_new and (work / "export" / LEDGER_NAME).exists():
                progress.note(f"The export is kept in {work}, so that the next build need not make it again.")
            elif is_new:
                after_unlocking.callback(_clear, work, made)
            raise


def _clear(work: Path, made: list[Path]) -> None:
    """`made` are the folders that were not there before, innermost first. Another build may be using them by now."""
    for folder in dict.fromkeys((work, *made)):
        if {path.name for path in folder.iterdir()} <= _OWN_FILES:
            for name in _OWN_FILES:
                (folder / name).unlink(missing_ok=True)
            if folder in made:
                folder.rmdir()


def _name_for(out: Path) -> str:
    path, here = out.resolve(), Path.cwd().resolve()
    if path.is_relative_to(here):
        return "-".join(path.relative_to(here).parts)
    return f"{path.name}-{sha256_of_json(str(path))[:8]}"


def _move_from_beside(out: Path, work: Path, progress: Progress) -> None:
    """Version 1 kept it beside the site, where a deployment of their common parent takes it along."""
    earlier = out.parent / f"{out.name}.work"
    if not (earlier / "export" / LEDGER_NAME).is_file():
        return
    if work.exists():
        progress.warn(f"{earlier} may hold private cases, and is no longer used. Delete it.")
    else:
        progress.note(f"Moving {earlier} to {work}, away from the site")
        shutil.move(earlier, work)
