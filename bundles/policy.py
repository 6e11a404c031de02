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


def content_security_policy(weight_origins: Sequence[str] = ()) -> str:
    """`weight_origins` are the other hosts that the weights come from, those of redirects included."""
    directives = {
        "default-src": ["'none'"],
        "script-src": ["'self'", "'wasm-unsafe-eval'"],
        "worker-src": ["'self'"],
        "connect-src": ["'self'", *weight_origins],
        "style-src": ["'self'"],
        "img-src": ["'self'"],
        "base-uri": ["'none'"],
        "form-action": ["'none'"],
    }
    return "; ".join(" ".join([name, *sources]) for name, sources in directives.items())


def with_policy(page: str, weight_origins: Sequence[str] = ()) -> str:
    policy = html.escape(content_security_policy(weight_origins), quote=False)
    return _TAG.sub(lambda tag: tag[1] + policy, page, count=1)


def policy_of(page: str) -> str | None:
    tag = _TAG.search(page)
    return " ".join(html.unescape(tag[2]).split()) if tag else None
