"""Every call that publishing makes to the Hub, with its failures put in plain words."""

import re
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, TypeVar

from huggingface_hub import CommitOperationAdd, CommitOperationDelete, HfApi, errors, get_session, get_token
from huggingface_hub.hf_api import RepoFile
from huggingface_hub.utils import hf_raise_for_status, validate_repo_id  # type: ignore[attr-defined]

from tabship.bundles.publish.files import Files
from tabship.bundles.publish.hub_errors import LOG_IN, Failure, quoted
from tabship.bundles.publish.timeouts import limited_patience
from tabship.core.errors import InputError, first_line
from tabship.core.held_files import scratch_folder
from tabship.core.progress import Progress
from tabship.core.version import __version__

Result = TypeVar("Result")
Kind = Literal["space", "model"]

_TIMEOUT_S = 60
_RETRIES = 3
_FIRST_WAIT_S = 2
# For one call, in all. The Hub counts requests in windows of five minutes.
_LONGEST_WAIT_S = 300


@dataclass(frozen=True)
class Repository:
    kind: Kind
    id: str

    @property
    def flag(self) -> str:
        return "--space" if self.kind == "space" else "--model-repo"

    def __post_init__(self) -> None:
        refusal = InputError(f"{self.flag} cannot be {self.id!r}. Write OWNER/NAME, in letters, digits and - _ .")
        try:
            validate_repo_id(self.id)
        except errors.HFValidationError as error:
            raise refusal from error
        if "/" not in self.id or not self.id.isascii():
            raise refusal

    def __str__(self) -> str:
        return f"the {'Space' if self.kind == 'space' else 'model repository'} {self.id}"


@dataclass(frozen=True)
class Head:
    """A repository's latest commit. One that does not exist yet has none."""

    repository: Repository
    commit: str | None = None
    visibility: str | None = "public"
    """Or "private", or "protected" for a Space whose files are hidden and whose page is not. None if not told."""
    gated: bool = False
    sdk: str | None = None
    host: str | None = None
    """Where a Space's page is served."""
    object_ids: dict[str, str] = field(default_factory=dict)
    """By path: a large file's SHA-256, or a small one's id in Git."""


def find_token() -> str | None:
    try:
        token = get_token()
    except Exception as error:  # A CI identity is exchanged for a token over HTTP, whose errors differ by version.
        raise InputError(f"No Hub token could be had ({first_line(error)}). {LOG_IN}") from None
    # The HTTP library would refuse it with a message that quotes it.
    if token and not re.fullmatch(r"[!-~]+", token):
        raise InputError(f"The Hub token holds a space or a character outside ASCII, so it is mistyped. {LOG_IN}")
    return token


class Hub:
    def __init__(self, token: str | None, progress: Progress) -> None:
        self._api = HfApi(token=token or False, library_name="tabship", library_version=__version__)
        self._token = token
        self._progress = progress

    @property
    def endpoint(self) -> str:
        """Without any user name and password, since it goes into pages and messages."""
        return re.sub(r"(?<=://)[^/]*@", "", self._api.endpoint).rstrip("/")

    def page_of(self, repository: Repository) -> str:
        return f"{self.endpoint}/{'spaces/' * (repository.kind == 'space')}{repository.id}"

    def head(self, repository: Repository, commit: str | None = None) -> Head:
        def read() -> Head:
            try:
                info = self._api.repo_info(repository.id, repo_type=repository.kind, timeout=_TIMEOUT_S)
            except errors.GatedRepoError:
                return Head(repository, gated=True)
            except errors.RepositoryNotFoundError:
                return Head(repository)
            revision = commit or info.sha
            tree = self._api.list_repo_tree(repository.id, recursive=True, revision=revision, repo_type=repository.kind)
            object_ids = {f.path: f.lfs.sha256 if f.lfs else f.blob_id for f in tree if isinstance(f, RepoFile)}
            sdk, host = getattr(info, "sdk", None), getattr(info, "host", None)
            visibility = self._visibility(repository, info)
            return Head(repository, revision, visibility, bool(info.gated), sdk, host, object_ids)

        return self._call(f"read {repository}", read)

    def _visibility(self, repository: Repository, info: Any) -> str | None:
        """`private` is true of a protected Space too, so it proves nothing about the page."""
        if told := getattr(info, "visibility", None):
            return str(told)
        if not info.private or repository.kind == "model":
            return "private" if info.private else "public"
        try:
            asked = self._api.space_info(repository.id, expand=["visibility"], timeout=_TIMEOUT_S)
        except errors.BadRequestError:
            return None
        return getattr(asked, "visibility", None)

    def text(self, head: Head, path: str) -> str | None:
        """A file as of that commit. It bypasses the user's cache, which is for checkpoints."""

        def read() -> str:
            with scratch_folder() as cache:
                place: dict[str, Any] = {"repo_type": head.repository.kind, "revision": head.commit, "cache_dir": cache}
                found = self._api.hf_hub_download(head.repository.id, path, **place)
                return Path(found).read_text(encoding="utf-8-sig", errors="replace")

        return self._call(f"read {path} of {head.repository}", read) if path in head.object_ids else None

    def create(self, repository: Repository, private: bool) -> bool:
        """False if someone else has just made it."""
        self._progress.note(f"Creating {repository}")
        sdk = "static" if repository.kind == "space" else None

        def create() -> bool:
            try:
                self._api.create_repo(repository.id, repo_type=repository.kind, private=private, space_sdk=sdk)
            except errors.HfHubHTTPError as error:
                if error.response.status_code != 409:
                    raise
                return False
            return True

        return self._call(f"create {repository}", create)

    def commit(self, head: Head, files: Files, removed: Sequence[str], summary: str) -> Head:
        """All of it or none, and only if nobody has committed since `head`."""
        repository = head.repository
        place: dict[str, Any] = {"repo_id": repository.id, "repo_type": repository.kind}
        additions = [CommitOperationAdd(path, file.content) for path, file in files.items()]
        deletions = [CommitOperationDelete(path, is_folder=False) for path in removed]
        # Left to itself, the client silently drops whatever the repository's .gitignore names, such as lib/.
        self._call(
            f"upload to {repository}",
            lambda: self._api.preupload_lfs_files(
                **place, additions=additions, free_memory=False, gitignore_content="# Nothing\n"
            ),
        )
        made = self._call(
            f"commit to {repository}",
            lambda: self._api.create_commit(
                **place, operations=[*deletions, *additions], commit_message=summary, parent_commit=head.commit
            ),
        )
        return self.head(repository, made.oid)

    def _call(self, action: str, call: Callable[[], Result]) -> Result:
        """Repeating a commit is safe, since it names its parent."""
        attempt, waited_s = 0, 0
        while True:
            try:
                with limited_patience():
                    return call()
            except Exception as error:  # The HTTP library beneath, and so its errors, differ by version.
                # The client raises the bare class for what it finds wrong itself, such as a README's front matter.
                said = quoted(str(error), self._token) if type(error) is ValueError else None
                failure = self._examined(Failure.of(error))
            # Out here, since a library's error may quote the request and must not be chained.
            if said:
                raise InputError(f"Could not {action}: {said}. Correct that, and run the command again.")
            wait_s = _FIRST_WAIT_S * 2**attempt if failure.advised_wait_s is None else failure.advised_wait_s
            if not failure.is_busy or attempt == _RETRIES or waited_s + wait_s > _LONGEST_WAIT_S:
                raise InputError(f"Could not {action}: {failure.explained(self.endpoint, self._token)}")
            self._progress.warn(f"The Hub is busy or limits the rate. Trying again in {wait_s} s.")
            time.sleep(wait_s)
            attempt, waited_s = attempt + 1, waited_s + wait_s

    def _examined(self, failure: Failure) -> Failure:
        """hf_xet drops the Hub's words, its advice on waiting and the cause of a lost connection, so ask again."""
        if not (failure.is_from_xet and failure.url):
            return failure
        try:
            with limited_patience():
                if failure.is_at(self.endpoint) and "/xet-write-token/" in failure.url:
                    headers = {"authorization": f"Bearer {self._token}"}
                    hf_raise_for_status(get_session().get(failure.url, headers=headers, timeout=_TIMEOUT_S))
                elif failure.status is None:
                    get_session().head(f"{failure.origin}/", timeout=_TIMEOUT_S)
        except Exception as error:  # As above.
            again = Failure.of(error)
            return again if again.status == failure.status else failure
        return failure
