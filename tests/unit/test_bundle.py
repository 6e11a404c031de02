import json
import re
import shutil
import urllib.error
import urllib.request
from http.client import HTTPConnection
from urllib.parse import quote, urlsplit

import pytest

import tabship
from support.files import QUESTIONS, assert_refused, hashes, write_cases
from tabship.bundles.serving import server
from tabship.bundles.site import cuts, parts
from tabship.bundles.site.index import open_site


def statuses(site):
    verdicts = json.loads((site / "verdicts.json").read_text())["verdicts"]
    return {(v["backend"], v["status"]) for v in verdicts}


def test_site_is_whole_and_self_contained(site):
    names = hashes(site)
    assert {"index.html", "meta.json", "model.int8.onnx", "lib/tabship.js", "THIRD_PARTY_NOTICES.txt"} <= names.keys()
    assert max((site / name).stat().st_size for name in names) <= 24 * 2**20
    assert len(open_site(site).runtimes["webgpu"].binary.parts) == 4
    ours = [site / name for name in open_site(site).code if not name.startswith("runtime/")]
    remote = re.compile(r"""(src=|href=|from |import\(|url\()["']?(https?:)?//""")
    assert [path for path in ours if remote.search(path.read_text())] == []
    notices = (site / "THIRD_PARTY_NOTICES.txt").read_text()
    for needed in ("onnxruntime-web 1.31.1", "@huggingface/tokenizers 0.2.0", "MIT License", "Apache License"):
        assert needed in notices


def test_same_export_gives_the_same_site(export, site, tmp_path):
    tabship.bundle(export, tmp_path / "again")
    assert hashes(tmp_path / "again") == hashes(site)


def test_gates_that_have_not_run_are_recorded_so(checkpoint, int8_export, site, few_cases, tmp_path):
    assert statuses(site) == {("cpu", "passed"), ("wasm", "not run"), ("webgpu", "not run")}
    out = shutil.copytree(int8_export, tmp_path / "out")
    tabship.parity(out, cases=few_cases)
    tabship.export(checkpoint, out, precision="fp16")
    tabship.bundle(out, tmp_path / "site")
    assert {status for _, status in statuses(tmp_path / "site")} == {"not run"}


def test_private_cases_and_local_paths_stay_out(checkpoint, export_copy, tmp_path):
    cases = tmp_path / "confidential.jsonl"
    cases.write_text(
        json.dumps({"id": "secret-id", "state": "secret-text", "questions": {"secret-q": QUESTIONS["desk"]}})
    )
    assert not tabship.parity(export_copy, cases=cases, max_worst_dp=0).passed
    examples = write_cases(tmp_path / "public.jsonl", ["<b>public-text</b>"])
    tabship.bundle(export_copy, tmp_path / "site", examples=examples, title="<i>Tom & Co</i>")
    content = b"".join(path.read_bytes() for path in (tmp_path / "site").rglob("*") if path.is_file())
    for private in ("secret-id", "secret-text", "secret-q", "confidential.", tmp_path.parent, checkpoint.parent):
        assert str(private).encode() not in content
    assert b"public-text" in content
    assert ("cpu", "failed") in statuses(tmp_path / "site")
    assert "&lt;i&gt;Tom &amp; Co&lt;/i&gt;" in (tmp_path / "site" / "index.html").read_text()


def test_large_files_travel_in_parts_that_rejoin(export, tmp_path, monkeypatch):
    monkeypatch.setattr(cuts, "MAX_PART_BYTES", 2**18)
    stored = tabship.bundle(export, tmp_path / "site").models[0].files["model.fp32.0.data"]
    assert len(stored.parts) > 3
    parts.rejoin(tmp_path / "site", stored, tmp_path / "joined")
    assert (tmp_path / "joined").read_bytes() == (export / "model.fp32.0.data").read_bytes()


def test_server_isolates_the_page_and_serves_nothing_else(site_copy, tmp_path):
    (tmp_path / "outside.txt").write_text("private")
    (site_copy / "link.txt").symlink_to(tmp_path / "outside.txt")
    (site_copy / "linked").symlink_to(tmp_path)
    (site_copy / "docs").mkdir()
    (site_copy / "docs" / "index.html").symlink_to(tmp_path / "outside.txt")
    with tabship.serve(site_copy, port=0) as url:
        assert url.startswith("http://127.0.0.1:")
        with urllib.request.urlopen(url + "runtime/ort.wasm.min.mjs") as response:
            assert response.headers["content-type"] == "text/javascript"
            assert response.headers["cross-origin-embedder-policy"] == "require-corp"
            assert "connect-src 'self';" in response.headers["content-security-policy"]
        outside = ("../outside.txt", "%2e%2e/outside.txt", "..%2foutside.txt", quote(str(tmp_path / "outside.txt")))
        for path in (*outside, "link.txt", "linked/outside.txt", "docs/", ".tabship.json", "lib/", "a%00", "a" * 999):
            with pytest.raises(urllib.error.HTTPError, match="404"):
                urllib.request.urlopen(url + path)


def test_server_listens_on_loopback_alone_and_names_a_port_in_use(cli, site, monkeypatch):
    bound = []
    activate = server.ThreadingHTTPServer.server_activate
    monkeypatch.setattr(
        server.ThreadingHTTPServer, "server_activate", lambda self: bound.append(self.socket) or activate(self)
    )
    with tabship.serve(site, port=0) as url:
        port = urlsplit(url).port
        assert [socket.getsockname() for socket in bound] == [("127.0.0.1", port)]
        assert_refused(cli("serve", site, "--port", port), port, "--port")


def test_a_connection_is_kept_with_no_header_of_an_earlier_reply_until_the_server_stops(site):
    def has_policy(name):
        connection.request("GET", name)
        with connection.getresponse() as response:
            response.read()
            return "content-security-policy" in response.headers

    with tabship.serve(site, port=0) as url:
        connection = HTTPConnection(urlsplit(url).netloc, timeout=10)
        assert has_policy("/lib/tabship.js")
        kept = connection.sock
        assert (has_policy("/site.json"), kept is not None, connection.sock) == (False, True, kept)
    with pytest.raises(ConnectionError):
        has_policy("/site.json")
