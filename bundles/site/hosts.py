"""The static hosts that a site can be fitted to: their limits, and the files that configure them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from math import inf

from tabship.bundles.site.security_policy import ISOLATION_HEADERS, POLICY_HEADER, content_security_policy
from tabship.core.errors import InputError

DEFAULT_HOST = "huggingface"
_HEADERS_NAME = "_headers"


@dataclass(frozen=True)
class Host:
    name: str
    max_file_bytes: float = inf
    max_site_bytes: float = inf
    files: Mapping[str, str] = field(default_factory=dict)
    """Texts by name. They are the host's business, so no verdict depends on them."""

    def files_for(self, hosts_by_folder: Mapping[str, Sequence[str]]) -> dict[str, str]:
        """`files`, for a site in which the pages of some folders may reach other hosts."""
        # Rules add up, and a browser enforces every policy that it gets, so the site's own is taken off first.
        rules = "".join(
            f"\n/{folder}/*\n  ! {POLICY_HEADER}\n  {POLICY_HEADER}: {content_security_policy(hosts)}\n"
            for folder, hosts in hosts_by_folder.items()
            if hosts
        )
        return {name: text + rules * (name == _HEADERS_NAME) for name, text in self.files.items()}

    def require_room_for_site(self, size_bytes: int) -> None:
        if size_bytes > self.max_site_bytes:
            raise InputError(
                f"The site needs {size_bytes / 1e6:,.0f} MB, and {self.name} allows {self.max_site_bytes / 1e6:,.0f}. "
                "Export fewer or smaller precisions, or choose another --host."
            )

    def require_room_for_file(self, name: str, size_bytes: int) -> None:
        if size_bytes > self.max_file_bytes:
            raise InputError(
                f"The site's {name} has {size_bytes:,} bytes, and {self.name} allows {self.max_file_bytes:,} in a "
                "file. Pass fewer --examples or files for the apps, or choose another --host."
            )


def _headers_file() -> str:
    headers = {**ISOLATION_HEADERS, POLICY_HEADER: content_security_policy()}
    return "/*\n" + "".join(f"  {name}: {value}\n" for name, value in headers.items())


HOST_BY_NAME = {
    host.name: host
    for host in (
        # A Space's headers are in its card, which publishing writes.
        Host(DEFAULT_HOST),
        # It sends no headers of ours, so the page reloads once under its service worker. The file limit is Git's.
        Host("github-pages", max_file_bytes=100 * 2**20, max_site_bytes=10**9, files={".nojekyll": ""}),
        Host("cloudflare", max_file_bytes=25 * 2**20, files={_HEADERS_NAME: _headers_file()}),
    )
}
HOSTS = tuple(HOST_BY_NAME)
