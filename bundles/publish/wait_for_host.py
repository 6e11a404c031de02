"""Waiting until a Space's host serves what was committed, which it does some time after the commit."""

import hashlib
import time
from urllib.parse import quote

from tabship.bundles.publish.files import Files
from tabship.bundles.publish.repository_update import PUBLISHED_NAME
from tabship.bundles.serving.fetching import Fetcher, FetchFailed
from tabship.bundles.site.index import SITE_NAME, VERDICTS_NAME, Site

_POLL_INTERVAL_S = 2


def wait_until_served(url: str, site: Site, files: Files, wait_s: float) -> str | None:
    """What is still amiss after `wait_s`, if anything. A bad certificate raises InputError at once.

    A host may add to HTML, so pages are left to `check`. So are the weights, whose hashes the page proves.
    """
    deadline, fetcher = time.monotonic() + wait_s, Fetcher()
    for name in (PUBLISHED_NAME, SITE_NAME, VERDICTS_NAME, *(n for n in site.code if not n.endswith(".html"))):
        while fault := _fault(fetcher, f"{url}{quote(name)}", files[name].fingerprint.sha256):
            if (left_s := deadline - time.monotonic()) <= 0:
                return f"After {wait_s:g} s, {fault}. Look at the Space, or raise --wait."
            time.sleep(min(_POLL_INTERVAL_S, left_s))
    return None


def _fault(fetcher: Fetcher, url: str, sha256: str) -> str | None:
    try:
        served = hashlib.sha256(fetcher.read(url)).hexdigest()
    except FetchFailed as error:
        return str(error)
    return None if served == sha256 else f"{url} is still not that of the new commit"
