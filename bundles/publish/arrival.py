"""Waiting until a Space's host serves what was committed, which it does some time after the commit."""

import hashlib
import time
import urllib.request
from http.client import HTTPException
from urllib.parse import quote

from tabship.bundles.publish.files import Files
from tabship.bundles.publish.update import PUBLISHED_NAME
from tabship.bundles.site import SITE_NAME, VERDICTS_NAME, Site
from tabship.core.errors import first_line
from tabship.core.version import __version__

_POLL_INTERVAL_S = 2
_FETCH_TIMEOUT_S = 30
_HEADERS = {"user-agent": f"tabship/{__version__}", "cache-control": "no-cache"}


def wait_until_served(url: str, site: Site, files: Files, wait_s: float) -> str | None:
    """What is still amiss after `wait_s`, if anything.

    A host may add to HTML, so pages are left to `check`. So are the weights, whose hashes the page proves.
    """
    deadline = time.monotonic() + wait_s
    for name in (PUBLISHED_NAME, SITE_NAME, VERDICTS_NAME, *(n for n in site.code if not n.endswith(".html"))):
        while fault := _fault(f"{url}{quote(name)}", files[name].fingerprint.sha256):
            if (left_s := deadline - time.monotonic()) <= 0:
                return f"After {wait_s:g} s, {fault}. Look at the Space, or raise --wait."
            time.sleep(min(_POLL_INTERVAL_S, left_s))
    return None


def _fault(url: str, sha256: str) -> str | None:
    try:
        with urllib.request.urlopen(
            urllib.request.Request(url, headers=_HEADERS), timeout=_FETCH_TIMEOUT_S
        ) as response:
            served = hashlib.sha256(response.read()).hexdigest()
    except (OSError, HTTPException, ValueError) as error:
        return f"{url} could not be fetched ({first_line(error)})"
    return None if served == sha256 else f"{url} is still not that of the new commit"
