"""Downloads from the Hugging Face Hub, with its failures put in plain words."""

import logging
import re
from collections.abc import Callable, Sequence
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import unquote

from tabship.core.errors import InputError, first_line

SCHEME = "hf://"
LICENSE_FILES = ("LICENSE", "LICENSE.txt", "LICENSE.md")
NOTICE_FILES = ("README.md", *LICENSE_FILES)
_ADDRESS = re.compile(rf"{SCHEME}(?:(model|dataset|space)s/)?([^/@]+/[^/@]+)(?:@([^/]+))?/(.+)")
_LOG_IN = "log in with `hf auth login` or set HF_TOKEN"


def download_file(address: str) -> Path:
    """Return the cached copy of `hf://[spaces/|datasets/]owner/name[@revision]/path`."""
    if not (match := _ADDRESS.fullmatch(address)):
        raise InputError(f"{address} names no file. Write {SCHEME}[spaces/]owner/name[@revision]/path.")
    kind, repo_id, revision, name = match.groups()
    path = download(repo_id, revision and unquote(revision), [name], kind) / name
    if not path.is_file():
        raise InputError(f"{repo_id} has no file {name}. Check {address}.")
    return path


def fetcher(repo_id: str, snapshot: Path, subfolder: str | None = None) -> Callable[[Sequence[str]], object]:
    """Downloads more of the same commit, by patterns within the subfolder."""
    inside = PurePosixPath(subfolder or "")
    return lambda patterns: download(repo_id, snapshot.name, [str(inside / pattern) for pattern in patterns])


def _is_news(record: logging.LogRecord) -> bool:
    """Each family looks for its own files, so finding none is no cause for the client's warning."""
    return not record.getMessage().startswith("No files matched")


def download(repo_id: str, revision: str | None, patterns: Sequence[str], kind: str | None = None) -> Path:
    """Return the cached snapshot, whose folder is named after its commit."""
    from huggingface_hub import constants, errors, snapshot_download
    from huggingface_hub.utils.tqdm import tqdm

    class BytesOnly(tqdm):
        """A checkpoint is looked over in a dozen steps, and the client would count the files of each."""

        def __init__(self, *args: Any, **options: Any) -> None:
            options |= {} if options.get("unit") == "B" else {"disable": True}
            super().__init__(*args, **options)  # type: ignore[no-untyped-call]

    logging.getLogger(snapshot_download.__module__).addFilter(_is_news)
    try:
        wanted: dict[str, Any] = {"repo_type": kind, "revision": revision, "allow_patterns": list(patterns)}
        return Path(snapshot_download(repo_id, **wanted, tqdm_class=BytesOnly))
    except errors.HFValidationError as error:
        raise InputError(f"{repo_id} is neither a folder here nor a Hub id (owner/name). Check it.") from error
    except errors.GatedRepoError as error:
        raise InputError(f"{repo_id} is gated. Accept its terms on its Hub page, then {_LOG_IN}.") from error
    except errors.RevisionNotFoundError as error:
        raise InputError(f"{repo_id} has no revision {revision!r}. Give a branch, tag or commit.") from error
    except errors.RepositoryNotFoundError as error:
        raise InputError(
            f"{repo_id} is neither a folder here nor a repository that the Hub shows you. "
            f"Check the name; if it is private, {_LOG_IN}."
        ) from error
    except Exception as error:  # The HTTP library beneath, and so its errors, differ by huggingface_hub's version.
        raise InputError(
            f"{repo_id} is not a folder here, and could not be downloaded from {constants.ENDPOINT} "
            f"({first_line(error.__cause__ or error)}). "
            "Check the connection, the name and your access, or download it elsewhere and pass its folder."
        ) from error
