"""A site's Content-Security-Policy. It travels in the page, since most static hosts cannot send it as a header."""

import html
import re
from collections.abc import Sequence

_TAG = re.compile(r'(<meta http-equiv="Content-Security-Policy" content=")[^"]*')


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
