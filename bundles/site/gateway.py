"""The Cloudflare Pages Function that `--gateway` adds. Its source is in `web_template/gateway`."""

import json
from pathlib import Path

from tabship.bundles.site.libraries import copy_library
from tabship.core.output import write_text

GATEWAY_HOST = "cloudflare"
_LIBRARY = "gateway"
# Pages runs the file of this name, and does not serve it.
_WORKER_NAME = "_worker.js"
# Every other request stays static, and so costs nothing and gets the headers of `_headers`.
_ROUTES = {"version": 1, "include": ["/gateway/*", "/s/*"], "exclude": []}


def add_gateway(folder: Path) -> dict[str, str]:
    """Give the name of its script, as `add_libraries` does."""
    copy_library(_LIBRARY, folder / _WORKER_NAME)
    write_text(folder / "_routes.json", json.dumps(_ROUTES))
    return {_LIBRARY: _WORKER_NAME}
