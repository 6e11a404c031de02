"""The headers that a site wants. Its Content-Security-Policy travels in the page too, since few hosts can send it."""

import html
import re
from collections.abc import Sequence

# Cross-origin isolation, without which WASM gets one thread.
ISOLATION_HEADERS = {
    "cross-origin-opener-policy": "same-origin",
    "cross-origin-embedder-policy": "require-corp",
    "cross-origin-resource-policy": "cross-origin",
}
# A worker takes its policy from its own script's header, and not from the page.
POLICY_HEADER = "content-security-policy"
_TAG = re.compile(r'(<meta http-equiv="Content-Security-Policy" content=")([^"]*)')

# The origins that this page alone may reach, such as those of an agent's tools.
_OWN_HOSTS = re.compile(r'<meta name="tabship-hosts" content="([^"]*)')


def content_security_policy(origins: Sequence[str] = ()) -> str:
    """`origins` are the other hosts that a page may reach, those of redirects included."""
    directives = {
        "default-src": ["'none'"],
        "script-src": ["'self'", "'wasm-unsafe-eval'"],
        "worker-src": ["'self'"],
        "connect-src": ["'self'", *origins],
        "style-src": ["'self'"],
        "img-src": ["'self'"],
        "base-uri": ["'none'"],
        "form-action": ["'none'"],
    }
    return "; ".join(" ".join([name, *sources]) for name, sources in directives.items())


def with_policy(page: str, weight_origins: Sequence[str] = ()) -> str:
    own_hosts = named[1].split() if (named := _OWN_HOSTS.search(page)) else []
    policy = html.escape(content_security_policy([*weight_origins, *own_hosts]), quote=False)
    return _TAG.sub(lambda tag: tag[1] + policy, page, count=1)


def policy_of(page: str) -> str | None:
    tag = _TAG.search(page)
    return " ".join(html.unescape(tag[2]).split()) if tag else None
