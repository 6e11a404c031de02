"""The upload, `--verify` and `check URL` trust the same certificates, and stop at once on a bad one."""

import base64
import hashlib
import json
import subprocess
import sys
from contextlib import ExitStack
from datetime import UTC, datetime

import pytest
import trustme
from cryptography import x509
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat
from playwright.sync_api import Error

from support.checks import LEAST_FLAGS
from support.files import assert_refused
from support.publishing import MODEL_REPO, SPACE, gated, hub_for_the_client, upload, waits  # noqa: F401
from tabship import InputError
from tabship.bundles.check.browsers.chromium import open_chromium
from tabship.bundles.publish.files import site_files
from tabship.bundles.serving import certificates
from tabship.bundles.serving.fetching import Fetcher

# ruff: noqa: F811

HOST = "127.0.0.1"
OURS, STRANGERS = trustme.CA(), trustme.CA()
LONG_AGO = {"not_before": datetime(2001, 1, 1, tzinfo=UTC), "not_after": datetime(2002, 1, 1, tzinfo=UTC)}
BAD = {
    "unable to get local issuer": STRANGERS.issue_cert(HOST),
    "has expired": OURS.issue_cert(HOST, **LONG_AGO),
    "mismatch": OURS.issue_cert("other.example"),
}
UNKNOWN = BAD["unable to get local issuer"]


@pytest.fixture
def secure_hub(tmp_path, monkeypatch):
    """Starts a Hub whose servers each have a key of their own, under an organization's authority."""

    def start(**others):
        issued = {name: OURS.issue_cert(HOST) for name in ("api", "xet", "bucket", "storage", "space")}
        OURS.cert_pem.write_to_path(tmp_path / "authority.pem")
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "authority.pem"))
        return stack.enter_context(hub_for_the_client(monkeypatch, tmp_path, issued | others))

    with ExitStack() as stack:
        yield start


def put_on(hub, site):
    files = {path: file.read() for path, file in site_files(site).items()}
    hub.objects |= {hashlib.sha256(content).hexdigest(): content for content in files.values()}
    hub.create("space", "owner/page", files | {"README.md": b""})


@pytest.mark.slow
def test_space_with_redirected_files_is_verified_under_an_organizations_authority(cli, gated, secure_hub):
    hub = secure_hub()
    run = cli("publish", gated, *SPACE, "--verify", "--backend", "wasm", "--budget", 0.001, "--json")
    assert run.returncode == 0, run.stdout + run.stderr
    assert json.loads(run.stdout)["check"]["files"] == json.loads((gated / "verdicts.json").read_text())["files"]
    in_chromium = {server for server, *_, headers in hub.requests if "Chrome" in headers["user-agent"]}
    assert (in_chromium, bool(hub.steps("xorb"))) == ({"space", "api", "storage"}, True)


@pytest.mark.slow
def test_other_browsers_follow_a_spaces_redirects_under_that_authority(cli, gated, secure_hub):
    hub = secure_hub()
    assert cli("publish", gated, *SPACE).returncode == 0
    # In a process of its own, since this one may reach only the Hub's servers, and not its browsers' drivers.
    command = [sys.executable, "-m", "tabship", "check", hub.urls["space"], "--browser", "firefox,webkit", *LEAST_FLAGS]
    run = subprocess.run(command, capture_output=True, text=True, timeout=400)
    assert run.returncode == 0, run.stdout + run.stderr
    agents = {headers["user-agent"] for server, *_, headers in hub.requests if server == "storage"}
    assert [any(name in agent for agent in agents) for name in ("Firefox", "Safari")] == [True, True]


def test_chromium_trusts_the_servers_that_were_verified_and_no_others(secure_hub):
    hub, fetcher = secure_hub(), Fetcher()
    hub.create("space", "owner/page")
    fetcher.read(hub.urls["space"])
    flags = certificates.chromium_flags_for(certificate for certificate, _ in fetcher.reach.certificates)
    with open_chromium(needs_gpu=False, site_flags=flags) as chromium, chromium.start() as process:
        page = process.browser.new_page()
        assert page.goto(hub.urls["space"]).ok
        with pytest.raises(Error, match="ERR_CERT_AUTHORITY_INVALID"):
            page.goto(hub.urls["storage"])


@pytest.mark.parametrize(("server", "fault"), [*(("space", fault) for fault in BAD), ("storage", "has expired")])
def test_check_stops_before_any_browser(server, fault, cli, gated, secure_hub, monkeypatch):
    hub = secure_hub(**{server: BAD[fault]})
    put_on(hub, gated)
    monkeypatch.setenv("TABSHIP_CHROMIUM", "no-such-browser")
    assert_refused(cli("check", hub.urls["space"]), hub.urls[server], "not trusted", fault, "SSL_CERT_FILE")


def test_verify_does_not_wait_for_a_certificate_to_change(cli, gated, secure_hub, waits):
    hub = secure_hub(space=UNKNOWN)
    run = cli("publish", gated, *SPACE, "--verify", "--wait", 3)
    assert (run.returncode, waits) == (1, [])
    assert f"{hub.urls['space']}/tabship-published.json has a certificate that is not trusted" in run.stdout
    assert "published, but it is not verified" in run.stdout


@pytest.mark.parametrize("server", ["api", "xet"])
def test_upload_names_the_certificate(server, secure_hub, waits, monkeypatch):
    hub = secure_hub(**{server: UNKNOWN})
    hub.create("space", "owner/page")
    monkeypatch.setenv("HF_XET_CLIENT_RETRY_BASE_DELAY", "1ms")
    with pytest.raises(InputError, match=f"{hub.urls[server]} has a certificate that is not trusted"):
        upload(b"\0weights")
    assert (waits, hub.steps("xorb")) == ([], [])


def test_older_client_has_other_authorities_and_so_has_the_check(secure_hub, monkeypatch, tmp_path):
    """huggingface_hub 0.x, which transformers 4 needs, is built on requests, which ignores SSL_CERT_FILE."""
    hub = secure_hub()
    hub.create("space", "owner/page")
    monkeypatch.setattr(certificates, "_http_library", lambda: "requests")
    STRANGERS.cert_pem.write_to_path(tmp_path / "strangers.pem")
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(tmp_path / "strangers.pem"))
    with pytest.raises(InputError, match="set REQUESTS_CA_BUNDLE"):
        Fetcher().read(hub.urls["space"])
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(tmp_path / "authority.pem"))
    assert b"Welcome" in Fetcher().read(hub.urls["space"])


def test_missing_file_of_authorities_is_named(cli, secure_hub, tmp_path):
    hub = secure_hub()
    (tmp_path / "authority.pem").unlink()
    assert_refused(cli("check", hub.urls["space"]), "SSL_CERT_FILE", tmp_path / "authority.pem")


@pytest.mark.parametrize("key_type", trustme.KeyType)
def test_key_is_read_as_a_certificate_library_reads_it(key_type):
    certificate = x509.load_pem_x509_certificate(OURS.issue_cert(HOST, key_type=key_type).cert_chain_pems[0].bytes())
    key = certificate.public_key().public_bytes(Encoding.DER, PublicFormat.SubjectPublicKeyInfo)
    (flag,) = certificates.chromium_flags_for([certificate.public_bytes(Encoding.DER)])
    assert flag.endswith(f"={base64.b64encode(hashlib.sha256(key).digest()).decode()}")
