"""What a local Hub holds: repositories, their commits, and the storage for large files."""

import hashlib
import re
import threading
from collections import defaultdict
from dataclasses import dataclass, field

import yaml

TOKEN = "hf_" + "MadeUpForTheseTests0" * 2
READ_TOKEN = "hf_" + "MayOnlyReadAnything0" * 2
OWNER = "owner"
STARTER = {
    "README.md": b"---\ntitle: Demo\nemoji: \xf0\x9f\x90\xa2\nsdk: static\npinned: false\n---\n\nSee the reference.\n",
    "index.html": b"<!doctype html><title>My static Space</title><h1>Welcome to your static Space!</h1>",
    "style.css": b"body { margin: 0 }",
}
_COLOURS = {"red", "yellow", "green", "blue", "indigo", "purple", "pink", "gray"}
_HEADERS = {f"cross-origin-{name}-policy" for name in ("opener", "embedder", "resource")}
_LICENSES = {"apache-2.0", "mit", "cc-by-nc-4.0", "other"}


def is_large(sample, size):
    """The Hub keeps binary files, and any over 10 MB, out of Git."""
    return size > 10**7 or bool(re.search("\0|\ufffd.", sample[:512].decode(errors="replace")))


def front_matter(readme):
    found = re.match(r"---\n(.*?)\n---\n", readme, re.DOTALL)
    return yaml.safe_load(found[1]) if found else {}


def card_faults(readme, kind):
    card = front_matter(readme)
    rules = {
        "license": card.get("license", "mit") in _LICENSES,
        "license_name": re.fullmatch(r"[a-z0-9.-]+", card.get("license_name", "none")),
        "tags": all(isinstance(tag, str) for tag in card.get("tags", [])),
    }
    if kind == "space":
        rules |= {
            "sdk": card.get("sdk") in ("static", "gradio", "docker"),
            "title": isinstance(card.get("title", ""), str),
            "colorFrom": {card.get("colorFrom", "red"), card.get("colorTo", "red")} <= _COLOURS,
            "short_description": len(card.get("short_description", "")) <= 60,
            "custom_headers": all(k in _HEADERS and v.islower() for k, v in card.get("custom_headers", {}).items()),
        }
    return [f'"{key}" is not allowed to have that value' for key, holds in rules.items() if not holds]


@dataclass
class Repo:
    kind: str
    id: str
    visibility: str = "public"
    gated: bool = False
    sdk: str | None = None
    commits: dict = field(default_factory=dict)
    """Each commit's files, the oldest first."""

    @property
    def private(self):
        """True of a protected Space too, whose page anyone can open."""
        return self.visibility != "public"

    @property
    def head(self):
        return list(self.commits)[-1]

    @property
    def files(self):
        return self.commits[self.head]

    @property
    def readme(self):
        return self.files["README.md"].decode()

    def commit(self, changes):
        """None deletes a file."""
        files = (self.files if self.commits else {}) | changes
        name = hashlib.sha1(f"{self.kind} {self.id} {len(self.commits)}".encode()).hexdigest()
        self.commits[name] = {path: content for path, content in files.items() if content is not None}
        return name


def entry(path, content):
    """A file as the Hub lists it."""
    blob, lfs = content, {}
    if is_large(content, len(content)):
        sha256 = hashlib.sha256(content).hexdigest()
        blob = f"version https://git-lfs.github.com/spec/v1\noid sha256:{sha256}\nsize {len(content)}\n".encode()
        lfs = {"lfs": {"oid": sha256, "size": len(content), "pointerSize": len(blob)}}
    oid = hashlib.sha1(b"blob %d\0" % len(blob) + blob).hexdigest()
    return {"type": "file", "path": path, "size": len(content), "oid": oid, **lfs}


class HubState:
    def __init__(self):
        self.repos = {}
        self.objects = {}
        self.slices = defaultdict(dict)
        self.xorbs = {}
        self.granted = {}
        self.requests = []
        """Of every server, as (server, step, path, headers)."""
        self.faults = defaultdict(list)
        """By step, what its next requests meet: a status, a (status, message, headers), a function to call first,
        "drop" (half-way through the request), or "stall"."""
        self.tells_visibility = "always"
        """Or "when asked", or "never"."""
        self.forced_visibility = None
        """Of new repositories, as under an organization's rules."""
        self.strays = []
        """Requests that were meant for some other host, and went nowhere."""
        self.closing = threading.Event()
        self.served_commit = None
        """Holds the Space's host at an earlier commit."""
        self.urls = {}

    def create(self, kind, repo_id, files=None, **settings):
        repo = self.repos[kind, repo_id] = Repo(kind, repo_id, **{"sdk": "static"} if kind == "space" else {})
        vars(repo).update(settings)
        starter = STARTER if kind == "space" else {}
        repo.commit({".gitattributes": b"*.bin filter=lfs\n", **(starter if files is None else files)})
        return repo

    @property
    def space(self):
        return self.repos["space", f"{OWNER}/page"]

    @property
    def model(self):
        return self.repos["model", f"{OWNER}/weights"]

    def steps(self, *names):
        return [request for request in self.requests if request[1] in names]

    @property
    def writes(self):
        return self.steps("create", "preupload", "xet_token", "batch", "upload", "xorb", "commit")
