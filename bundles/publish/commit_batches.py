"""Dividing an update into commits of the size that the Hub advises, so that one of them alone changes the site."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from pathlib import PurePosixPath

# https://huggingface.co/docs/hub/storage-limits advises fewer than 100. Each commit also rewrites tabship's list.
MAX_BATCH_FILES = 98


@dataclass(frozen=True)
class Batch:
    sent: Sequence[str] = field(default_factory=list)
    removed: Sequence[str] = field(default_factory=list)


def batches(sent: Sequence[str], removed: Sequence[str], unseen: Collection[str]) -> list[Batch]:
    """`unseen` files are those that no visitor asks for yet, or any longer. They come first and go last.

    All others change in one commit, however large: to divide it would serve a mixture of two sites.
    """
    # Git cannot hold a file and a folder of one name, so those change places in one commit.
    clashing = _clashing(sent, removed) | _clashing(removed, sent)
    early = [path for path in sent if path in unseen and path not in clashing]
    late = [path for path in removed if path in unseen and path not in clashing]
    room = max(0, MAX_BATCH_FILES - (len(sent) - len(early)) - (len(removed) - len(late)))
    late, early = late[room:], early[max(0, room - len(late)) :]
    apart = {*early, *late}
    switch = Batch([path for path in sent if path not in apart], [path for path in removed if path not in apart])
    return [*(Batch(sent=run) for run in _runs(early)), switch, *(Batch(removed=run) for run in _runs(late))]


def _clashing(paths: Sequence[str], others: Sequence[str]) -> set[str]:
    """Each of `paths` that lies under one of `others`, and that one."""
    files = set(others)
    pairs = ((path, str(folder)) for path in paths for folder in PurePosixPath(path).parents)
    return {name for pair in pairs if pair[1] in files for name in pair}


def _runs(paths: Sequence[str]) -> list[Sequence[str]]:
    return [paths[start : start + MAX_BATCH_FILES] for start in range(0, len(paths), MAX_BATCH_FILES)]
