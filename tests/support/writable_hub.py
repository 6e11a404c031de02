"""Local servers that stand in for the Hub: its API, its storage for Xet and for LFS, and a static Space's host."""

import base64
import hashlib
import json
import mimetypes
import time
from contextlib import ExitStack, contextmanager
from fnmatch import fnmatch
from pathlib import Path
from urllib.parse import parse_qs, quote, urlsplit

from support.hub_state import OWNER, READ_TOKEN, TOKEN, HubState, card_faults, entry, front_matter, is_large
from support.routed_server import Refusal, Server, listening
from support.xet_storage import XET_TOKEN, Xet, XetBucket

_ID = r"(?P<id>[^/]+/[^/]+)"
_API = rf"/api/(?P<kind>model|space)s/{_ID}"
_WEB = rf"/(?:(?P<kind>space)s/)?{_ID}"
_SLICE_BYTES = 8 * 2**20
_TREE_PAGE = 50
_INJECTED = b'<head><script>window.huggingface={variables:{"SPACE_CREATOR_USER_ID":"1"}};</script>'


class Api(Server):
    name = "api"
    routes = {  # noqa: RUF012
        "create": "POST /api/repos/create",
        "validate": "POST /api/validate-yaml",
        "info": f"GET {_API}(?:/revision/(?P<revision>[^/]+))?",
        "tree": f"GET {_API}/tree/(?P<revision>[^/]+)",
        "preupload": f"POST {_API}/preupload/main",
        "commit": f"POST {_API}/commit/main",
        "xet_token": f"GET {_API}/xet-write-token/main",
        "batch": rf"POST {_WEB}\.git/info/lfs/objects/batch",
        "complete": "POST /api/complete_multipart",
        "verify": "POST /api/verify",
        "resolve": f"(?:GET|HEAD) {_WEB}/resolve/(?P<revision>[^/]+)/(?P<path>.+)",
    }

    def token(self):
        token = self.headers.get("authorization", "").removeprefix("Bearer ")
        if token not in ("", TOKEN, READ_TOKEN):
            raise Refusal(401, "Invalid credentials in Authorization header")
        return token

    def require_writer(self, repo_id):
        if self.token() != TOKEN or not repo_id.startswith(f"{OWNER}/"):
            raise Refusal(403 if self.token() else 401, "You don't have the rights to write under this namespace")

    def repo(self, kind, repo_id, write=False):
        token, repo = self.token(), self.hub.repos.get((kind or "model", repo_id))
        if repo is None or (repo.private and not token):
            raise Refusal(404 if token else 401, "Repository not found", {"x-error-code": "RepoNotFound"})
        if write:
            self.require_writer(repo_id)
        return repo

    def url_of(self, repo):
        return f"{self.hub.urls['api']}/{'spaces/' * (repo.kind == 'space')}{repo.id}"

    def create(self):
        asked = json.loads(self.body)
        kind, repo_id = asked.get("type", "model"), f"{asked['organization']}/{asked['name']}"
        self.require_writer(repo_id)
        if repo := self.hub.repos.get((kind, repo_id)):
            raise Refusal(409, "You already created this repo", url=self.url_of(repo))
        visibility = self.hub.forced_visibility or asked.get("visibility")
        visibility = visibility or ("private" if asked.get("private") else "public")
        repo = self.hub.create(kind, repo_id, visibility=visibility, sdk=asked.get("sdk"))
        return 200, {"url": self.url_of(repo)}, {}

    def validate(self):
        asked = json.loads(self.body)
        faults = card_faults(asked["content"], asked["repoType"])
        return 400 if faults else 200, {"errors": [{"message": fault} for fault in faults], "warnings": []}, {}

    def info(self, kind, id, revision):
        repo = self.repo(kind, id)
        space = {"sdk": repo.sdk, "host": self.hub.urls["space"]} if kind == "space" else {}
        expanded = parse_qs(urlsplit(self.path).query).get("expand", [])
        if "visibility" in expanded and self.hub.tells_visibility == "never":
            raise Refusal(400, "Invalid option in expand")
        if kind == "space" and (self.hub.tells_visibility == "always" or "visibility" in expanded):
            space["visibility"] = repo.visibility
        return 200, {"id": id, "sha": repo.head, "private": repo.private, "gated": repo.gated and "auto", **space}, {}

    def tree(self, kind, id, revision):
        repo, start = self.repo(kind, id), int(parse_qs(urlsplit(self.path).query).get("cursor", [0])[0])
        files = repo.commits.get(revision, repo.files)
        folders = sorted({str(folder) for path in files for folder in Path(path).parents} - {"."})
        names, end = [*folders, *files], start + _TREE_PAGE
        page = [
            entry(n, files[n]) if n in files else {"type": "directory", "path": n, "oid": ""} for n in names[start:end]
        ]
        following = f'<{self.hub.urls["api"]}{urlsplit(self.path).path}?cursor={end}>; rel="next"'
        return 200, page, {"link": following if end < len(names) else None}

    def preupload(self, kind, id):
        repo, asked = self.repo(kind, id, write=True), json.loads(self.body)
        ignored = (asked.get("gitIgnore") or repo.files.get(".gitignore", b"").decode()).splitlines()
        files = [
            {
                "path": file["path"],
                "uploadMode": "lfs" if is_large(base64.b64decode(file["sample"]), file["size"]) else "regular",
                "shouldIgnore": any(fnmatch(file["path"], f"{pattern}*") for pattern in ignored),
            }
            for file in asked["files"]
        ]
        return 200, {"files": files}, {}

    def xet_token(self, kind, id):
        self.repo(kind, id, write=True)
        url, expiry = self.hub.urls["xet"], int(time.time()) + 900
        headers = {"x-xet-cas-url": url, "x-xet-access-token": XET_TOKEN, "x-xet-token-expiration": expiry}
        return 200, {"casUrl": url, "accessToken": XET_TOKEN, "exp": expiry}, headers

    def batch(self, kind, id):
        self.repo(kind, id, write=True)
        asked, api = json.loads(self.body), self.hub.urls["api"]
        objects = asked["objects"]
        # Before version 1, the client lets the Hub choose.
        if "xet" in asked["transfers"]:
            return 200, {"transfer": "xet", "objects": objects}, {}
        for wanted in (wanted for wanted in objects if wanted["oid"] not in self.hub.objects):
            place = f"{self.hub.urls['storage']}/{wanted['oid']}"
            upload = {"href": place}
            if wanted["size"] > _SLICE_BYTES:
                slices = {f"{n + 1:05}": f"{place}/{n + 1}" for n in range(-(-wanted["size"] // _SLICE_BYTES))}
                upload = {"href": f"{api}/api/complete_multipart", "header": {"chunk_size": _SLICE_BYTES, **slices}}
            wanted["actions"] = {"upload": upload, "verify": {"href": f"{api}/api/verify"}}
        return 200, {"transfer": "multipart", "objects": objects}, {}

    def complete(self):
        asked = json.loads(self.body)
        slices = self.hub.slices.pop(asked["oid"])
        _store(self.hub, asked["oid"], b"".join(slices[part["etag"]] for part in asked["parts"]))
        return 200, {}, {}

    def verify(self):
        asked = json.loads(self.body)
        return 200 if len(self.hub.objects.get(asked["oid"], b"")) == asked["size"] else 404, {}, {}

    def commit(self, kind, id):
        repo, changes = self.repo(kind, id, write=True), {}
        header, *lines = map(json.loads, self.body.splitlines())
        if header["value"].get("parentCommit", repo.head) != repo.head:
            raise Refusal(412, "A commit has happened since. Please refresh and try again.")
        for key, value in ((line["key"], line["value"]) for line in lines):
            if key == "file":
                changes[value["path"]] = base64.b64decode(value["content"])
            elif key == "lfsFile" and value["oid"] in self.hub.objects:
                changes[value["path"]] = self.hub.objects[value["oid"]]
            elif key == "deletedFile" and value["path"] in repo.files:
                changes[value["path"]] = None
            else:
                raise Refusal(400, f"{key} cannot be applied to {value['path']}")
        commit = repo.commit(changes)
        return 200, {"commitOid": commit, "commitUrl": f"{self.url_of(repo)}/commit/{commit}"}, {}

    def resolve(self, kind, id, revision, path):
        repo = self.repo(kind, id)
        if (content := repo.commits.get(repo.head if revision == "main" else revision, {}).get(path)) is None:
            raise Refusal(404, "Entry not found", {"x-error-code": "EntryNotFound"})
        listed, headers = entry(path, content), {"access-control-allow-origin": "*", "x-repo-commit": revision}
        if "lfs" not in listed:
            return 200, content, {**headers, "etag": f'"{listed["oid"]}"'}
        return 302, b"", {**headers, "location": f"{self.hub.urls['storage']}/{listed['lfs']['oid']}"}


def _store(hub, oid, content):
    if hashlib.sha256(content).hexdigest() != oid:
        raise Refusal(400, "The content does not match its checksum")
    hub.objects[oid] = content


class Storage(Server):
    """Like the Hub's CDN, it answers no preflight and passes on none of the Hub's headers. It gives no length."""

    name = "storage"
    routes = {"upload": r"PUT /(?P<oid>\w+)(?:/(?P<number>\d+))?", "download": r"GET /(?P<oid>\w+)"}  # noqa: RUF012

    def upload(self, oid, number):
        if number:
            self.hub.slices[oid][number] = self.body
        else:
            _store(self.hub, oid, self.body)
        return 200, b"", {"etag": number}

    def download(self, oid):
        return 200, self.hub.objects[oid], {"access-control-allow-origin": "*", "content-length": None}


class SpaceHost(Server):
    """Sends the headers that the front matter asks for, adds a script to pages, and redirects large files."""

    name = "space"
    routes = {"serve": "GET /(?P<path>.*)"}  # noqa: RUF012

    def serve(self, path):
        repo = self.hub.space
        commit = self.hub.served_commit or repo.head
        files = repo.commits[commit]
        card = front_matter(files["README.md"].decode())
        path, headers = path or card.get("app_file", "index.html"), card.get("custom_headers", {})
        if repo.visibility == "private" or path not in files:
            raise Refusal(404)
        if is_large(files[path], len(files[path])):
            location = f"{self.hub.urls['api']}/spaces/{repo.id}/resolve/{commit}/{quote(path)}"
            return 302, b"", {**headers, "location": location}
        kind = "text/javascript" if path.endswith("js") else mimetypes.guess_type(path)[0]
        content = files[path].replace(b"<head>", _INJECTED) if kind == "text/html" else files[path]
        return 200, content, {**headers, "content-type": kind}


class DeadEnd(Server):
    """A proxy that passes nothing on."""

    name = "dead_end"

    def do_GET(self):
        # Chromium and onnxruntime call home of their own accord.
        if "Chrome" not in self.headers.get("user-agent", "") and not self.path.endswith(".microsoft.com:443"):
            self.hub.strays.append(self.path)
        self.send(400, b"", {})

    do_CONNECT = do_HEAD = do_POST = do_PUT = do_GET


@contextmanager
def local_hub(certificates=None):
    """`certificates` gives, by a server's name, the trustme certificate with which it speaks HTTPS."""
    hub = HubState()
    with ExitStack() as stack:
        for server in (Api, Xet, XetBucket, Storage, SpaceHost, DeadEnd):
            handler = type(server.__name__, (server,), {"hub": hub})
            hub.urls[server.name] = stack.enter_context(listening(handler, (certificates or {}).get(server.name)))
        stack.callback(hub.closing.set)
        yield hub
