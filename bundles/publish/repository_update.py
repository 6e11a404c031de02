"""Bringing one repository up to date, and leaving other people's files alone."""

from dataclasses import dataclass
from typing import Any, Self

from pydantic import BaseModel, Field

from tabship.bundles.publish.commit_batches import Batch, batches
from tabship.bundles.publish.files import File, Files, Fingerprint, some_of, total_bytes
from tabship.bundles.publish.hub import Head, Hub
from tabship.bundles.publish.readme import README_NAME, Card, merged_readme
from tabship.bundles.site.index import SITE_NAME, VERDICTS_NAME
from tabship.core.documents import Document
from tabship.core.errors import InputError
from tabship.core.files import parse_json
from tabship.core.progress import Progress

# Not a hidden name, since `--verify` asks the Space's host for it.
PUBLISHED_NAME = "tabship-published.json"
_PAGE = "index.html"
# On the page that the Hub puts in a new Space.
_STARTER_GREETING = "Welcome to your static Space!"


class Published(Document):
    """Kept in the repository: what tabship put there, and so may replace or remove."""

    format: str = "tabship-published"
    version: int = 1
    files: dict[str, Fingerprint] = Field(default_factory=dict)
    metadata: dict[str, Any] = Field(default_factory=dict)
    """The front matter that it proposed. A value that differs from this is someone's own, and stays."""


class Changes(BaseModel):
    """What happened to one repository, or in a dry run, what would."""

    id: str
    url: str
    created: bool
    commit: str | None
    """The commit that holds the files. None in a dry run."""
    sent: list[str]
    sent_bytes: int
    removed: list[str]
    unchanged: int


@dataclass(frozen=True)
class Remote:
    """A repository as it stands."""

    head: Head
    published: Published
    readme: str
    has_starter_page: bool

    @classmethod
    def read(cls, hub: Hub, head: Head) -> Self:
        origin = f"{PUBLISHED_NAME} in {head.repository}"
        text = hub.text(head, PUBLISHED_NAME)
        published = Published() if text is None else Published.parse(parse_json(text, origin), origin)
        is_starter = _PAGE not in published.files and _STARTER_GREETING in (hub.text(head, _PAGE) or "")
        return cls(head, published, hub.text(head, README_NAME) or "", is_starter)

    def is_ours(self, path: str) -> bool:
        """tabship wrote it, and nobody has changed it since."""
        return path in self.published.files and self.published.files[path].matches(self.head.object_ids[path])


class Update:
    def __init__(self, remote: Remote, files: Files, card: Card) -> None:
        self.head = remote.head
        self._before = remote.published
        files = {path: file for path, file in files.items() if path != PUBLISHED_NAME}
        own_readme = files.pop(README_NAME, None)
        readme, origin = (own_readme.text(), "the site") if own_readme else (remote.readme, self.head.repository)
        readme = merged_readme(readme, card, remote.published.metadata, f"{README_NAME} of {origin}")
        self._after = Published(files={path: file.fingerprint for path, file in files.items()}, metadata=card.proposed)
        self.files = files | {README_NAME: File.of_text(readme), PUBLISHED_NAME: File.of_text(self._after.to_json())}

        there = self.head.object_ids
        self.sent = _differing(self.files, self.head)
        stale = [path for path in remote.published.files if path in there and path not in self.files]
        self.removed = [path for path in stale if remote.is_ours(path)]
        self._kept = [path for path in stale if not remote.is_ours(path)]
        expendable = {README_NAME, PUBLISHED_NAME, *[_PAGE] * remote.has_starter_page}
        self._foreign = [p for p in self.sent if p in there and p not in expendable and not remote.is_ours(p)]

    def require_own_files(self) -> None:
        if self._foreign:
            raise InputError(
                f"In {self.head.repository}, someone else wrote or changed {some_of(self._foreign)}, which publishing "
                f"would replace. Choose another {self.head.repository.flag}, delete that there, or pass --force."
            )

    def warn(self, progress: Progress) -> None:
        repository = self.head.repository
        if self._foreign:
            progress.warn(f"--force replaces {some_of(self._foreign)} in {repository}. Its history keeps the old.")
        if self._kept:
            progress.warn(
                f"The site no longer has {some_of(self._kept)}, but {repository} keeps what was edited there."
            )

    @property
    def is_needed(self) -> bool:
        return bool(self.sent or self.removed)

    def apply(self, hub: Hub, summary: str, progress: Progress) -> Head:
        if not self.is_needed:
            return self.head
        progress.note(f"Sending {total_bytes(self.sent) / 1e6:,.1f} MB to {self.head.repository}")
        paths = [path for path in self.sent if path != PUBLISHED_NAME]
        plan = batches(paths, self.removed, set(filter(self._is_unseen, [*paths, *self.removed])))
        head, listed = self.head, self._before
        for number, batch in enumerate(plan, 1):
            listed = self._after if number == len(plan) else self._listed_after(batch, listed)
            files = {path: self.files[path] for path in batch.sent} | {PUBLISHED_NAME: File.of_text(listed.to_json())}
            step = f" ({number} of {len(plan)})" * (len(plan) > 1)
            head = hub.commit(head, _differing(files, head), batch.removed, summary + step)
            if missing := _differing(files, head):
                raise InputError(
                    f"Commit {head.commit} of {head.repository} does not hold {some_of(list(missing))} as judged. "
                    "If the site was being rebuilt, let that finish. Then run the command again."
                )
        return head

    def _is_unseen(self, path: str) -> bool:
        """Whether visitors cannot tell if it arrives before the new site does, or goes after the old one."""
        if self.head.repository.kind == "model":
            # Pages address it by commit.
            return path != README_NAME
        is_entrance = path.endswith(".html") or path in (README_NAME, SITE_NAME, VERDICTS_NAME)
        is_replaced = path in self.sent and path in self.head.object_ids
        return not (is_entrance or is_replaced)

    def _listed_after(self, batch: Batch, listed: Published) -> Published:
        """So that after an interruption, each file is still known as tabship's."""
        files = {path: fingerprint for path, fingerprint in listed.files.items() if path not in batch.removed}
        files |= {path: self._after.files[path] for path in batch.sent if path != README_NAME}
        return Published(files=files, metadata=(self._after if README_NAME in batch.sent else listed).metadata)

    def changes(self, url: str, created: bool, commit: str | None) -> Changes:
        return Changes(
            id=self.head.repository.id,
            url=url,
            created=created,
            commit=commit,
            sent=sorted(self.sent),
            sent_bytes=total_bytes(self.sent),
            removed=self.removed,
            unchanged=len(self.files) - len(self.sent),
        )


def _differing(files: Files, head: Head) -> Files:
    return {path: file for path, file in files.items() if not file.fingerprint.matches(head.object_ids.get(path, ""))}
