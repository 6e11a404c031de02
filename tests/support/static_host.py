"""A local static host that can imitate a real one, and misbehave on request."""

import mimetypes
import re
import threading
from contextlib import contextmanager
from dataclasses import dataclass, field
from fnmatch import fnmatch
from pathlib import Path
from urllib.parse import quote, unquote, urlsplit

from tabship.bundles.serving.server import SiteHandler, serving
from tabship.bundles.site.security_policy import ISOLATION_HEADERS

CORS = {"access-control-allow-origin": "*"}
LARGE_FILE = re.compile(r"\.(onnx|data|bin|wasm)$|tokenizer\.json$")


def with_index(name):
    return re.sub(r"(^|/)$", r"\1index.html", name)


@dataclass
class StaticHost:
    folder: Path
    prefix: str = "/"
    headers: dict = field(default_factory=dict)
    # By file name: a function of the request that answers in the host's place.
    faults: dict = field(default_factory=dict)
    ranges: bool = True
    lengths: bool = True
    url: str = ""
    # Of (file name, Range header).
    requests: list = field(default_factory=list)
    # Released when the page has read all that a response gives before it breaks.
    all_read: threading.Semaphore = field(default_factory=lambda: threading.Semaphore(0))

    def large_requests(self):
        return [name for name, _ in self.requests if LARGE_FILE.search(name)]

    def ranges_asked(self, name):
        return [asked for requested, asked in self.requests if requested == name]

    def read(self, name):
        """None if the host does not serve that file."""
        path = self.folder / with_index(name)
        return path.read_bytes() if path.is_file() else None

    def headers_for(self, name):
        return self.headers

    def answer(self, request):
        request.send_file()


class GitHubPages(StaticHost):
    """A project's site: under its name, with none of our headers, and cached by browsers for ten minutes."""

    def __init__(self, folder):
        super().__init__(folder, "/my repo/", CORS | {"cache-control": "max-age=600"})


class CloudflarePages(StaticHost):
    """Obeys `_headers`, drops `index.html` from addresses, and answers a missing file with the page."""

    def __init__(self, folder, prefix="/"):
        assert max(path.stat().st_size for path in folder.rglob("*")) <= 25 * 2**20
        self.rules = [rule.splitlines() for rule in (folder / "_headers").read_text().split("\n\n")]
        assert all(line.startswith(" ") and len(line) <= 2000 for _, *lines in self.rules for line in lines)
        super().__init__(folder, prefix, dict(CORS))

    def headers_for(self, name):
        """Every rule that matches counts. A header that is set twice gets both values, unless `!` takes it off."""
        headers = dict(self.headers)
        for line in (line.strip() for pattern, *lines in self.rules if fnmatch(f"/{name}", pattern) for line in lines):
            if line.startswith("! "):
                headers.pop(line[2:], None)
            else:
                header, value = line.split(": ", 1)
                headers[header] = f"{headers[header]}, {value}" if header in headers else value
        return headers

    def read(self, name):
        content = None if name == "_headers" else super().read(name)
        return super().read("") if content is None else content

    def answer(self, request):
        if request.name.endswith("index.html"):
            return request.reply(308, location=request.path.replace("index.html", "", 1))
        return request.send_file()


class Space(StaticHost):
    """Sends the card's isolation headers, redirects to `index.html`, and adds to that page."""

    def __init__(self, folder):
        super().__init__(folder, "/", dict(ISOLATION_HEADERS))

    def read(self, name):
        content = super().read(name)
        if name != "index.html":
            return content
        script = b'<script>window.huggingface={variables:{"SPACE_CREATOR_USER_ID":"0123abcd"}};</script>'
        preview = b'<meta property="og:title" content="Tiny"><meta name="twitter:card" content="summary">'
        return content.replace(b"<head>", b"<head>" + script).replace(b"</head>", preview + b"</head>")

    def answer(self, request):
        if request.name == "":
            return request.reply(302, location=request.path.replace("/", "/index.html", 1))
        return request.send_file()


@contextmanager
def running(host):
    class Request(SiteHandler):
        def do_GET(self):
            path = unquote(urlsplit(self.path).path)
            self.name = path.removeprefix(host.prefix)
            if not path.startswith(host.prefix):
                return self.reply(404)
            host.requests.append((self.name, self.headers["range"]))
            return host.faults.get(self.name, host.answer)(self)

        def send_file(self, break_after=None):
            content = host.read(self.name)
            if content is None:
                return self.reply(404)
            headers = {"content_type": mimetypes.guess_type(with_index(self.name))[0] or "application/octet-stream"}
            if not (host.ranges and self.headers["range"]):
                return self.reply(200, content, break_after, **headers)
            first, last = re.fullmatch(r"bytes=(\d+)-(\d*)", self.headers["range"]).groups()
            start, end = int(first), int(last or len(content) - 1)
            headers["content_range"] = f"bytes {start}-{end}/{len(content)}"
            return self.reply(206, content[start : end + 1], break_after, **headers)

        def reply(self, status, body=b"", break_after=None, **headers):
            self.send_response(status)
            length = {"content-length": len(body)} if host.lengths else {}
            breaks = break_after is not None and break_after < len(body)
            warning = {"breaks-after": break_after} if breaks else {}
            for name, value in {**host.headers_for(self.name), **length, **warning, **headers}.items():
                self.send_header(name.replace("_", "-"), value)
            super(SiteHandler, self).end_headers()
            self.wfile.write(body[:break_after])
            self.close_connection |= breaks or not host.lengths
            if breaks:
                # A browser drops what it has not yet read when the connection breaks.
                host.all_read.acquire(timeout=60)

    with serving(host.folder, handler=Request) as origin:
        host.url = origin + quote(host.prefix[1:])
        yield host
