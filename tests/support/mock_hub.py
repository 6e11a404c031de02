"""A local server that speaks the download side of the Hub's protocol."""

import hashlib
import json
import re
from urllib.parse import unquote, urlsplit

from tabship.bundles.serving.server import SiteHandler

COMMIT = "c0ffee" + "0" * 34
_API = re.compile(r"/api/(?:models/)?((?:spaces/)?[^/]+/[^/]+)(?:/(revision|tree)/([^/]+))?")
_FILE = re.compile(r"/((?:spaces/)?[^/]+/[^/]+)/resolve/([^/]+)/(.+)")


def hub_handler(repositories, requested):
    """`repositories` maps an id to its folder, or to None if it is gated. Downloaded names go into `requested`."""

    class Handler(SiteHandler):
        def reply(self, status, body=b"{}", **headers):
            self.send_response(status)
            for name, value in {**headers, "content_length": len(body)}.items():
                self.send_header(name.replace("_", "-"), value)
            self.end_headers()
            if self.command == "GET":
                self.wfile.write(body)

        def do_GET(self):
            path = unquote(urlsplit(self.path).path)
            if api := _API.match(path):
                (repository, kind, revision), name = api.groups(), None
            elif file := _FILE.match(path):
                (repository, revision, name), kind = file.groups(), "file"
            else:
                return self.reply(404)
            if repository not in repositories:
                return self.reply(404, x_error_code="RepoNotFound")
            if revision not in (None, "main", COMMIT):
                return self.reply(404, x_error_code="RevisionNotFound")
            if (folder := repositories[repository]) is None:
                return self.reply(403, x_error_code="GatedRepo")
            files = {p.relative_to(folder).as_posix(): p.read_bytes() for p in folder.rglob("*") if p.is_file()}
            oids = {key: hashlib.sha1(content).hexdigest() for key, content in files.items()}
            if kind == "file":
                requested.append(name)
                return self.reply(200, files[name], etag=f'"{oids[name]}"', x_repo_commit=COMMIT)
            tree = [{"type": "file", "path": key, "size": len(files[key]), "oid": oids[key]} for key in files]
            info = {"id": repository, "sha": COMMIT, "siblings": [{"rfilename": key} for key in files]}
            return self.reply(200, json.dumps(tree if kind == "tree" else info).encode())

        do_HEAD = do_GET

    return Handler
