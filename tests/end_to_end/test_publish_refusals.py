"""Publishing when the site is not fit, when the Hub says no, and when the connection breaks."""

import hashlib
import json
import os
import subprocess
import sys
import traceback

import pytest

import tabship
from support.files import LFS_POINTER, assert_refused, editing_json
from support.hub_state import READ_TOKEN, STARTER, TOKEN
from support.publishing import MODEL_REPO, SPACE, gated, gated_export, hub, waits, without_xet  # noqa: F401

# ruff: noqa: F811

WEIGHTS = "model.int8.0.data"


def published_statuses(hub):
    record = json.loads(hub.space.files["verdicts.json"])
    return record["passed"], {verdict["status"] for verdict in record["verdicts"]}


def test_failed_gate_is_refused_unless_forced(cli, hub, gated_export, tmp_path):
    assert not tabship.parity(gated_export, max_worst_dp=0).passed
    tabship.bundle(gated_export, tmp_path / "failed")
    for flags in ([], ["--dry-run"]):
        run = cli("publish", tmp_path / "failed", *SPACE, *flags)
        assert (run.returncode, hub.requests) == (1, [])
        assert "int8 on cpu (fp32 compute) of tiny model failed" in run.stderr
    with pytest.raises(tabship.InputError, match="was not published"):
        tabship.publish(tmp_path / "failed", "owner/page")
    assert cli("publish", tmp_path / "failed", *SPACE, "--force").returncode == 0
    assert published_statuses(hub) == (False, {"failed", "not run"})
    assert "**Published although int8 on cpu" in hub.space.readme


def test_site_that_never_ran_in_a_browser_is_refused(cli, hub, gated, gated_export, tmp_path):
    tabship.bundle(gated_export, tmp_path / "unchecked")
    with editing_json(tmp_path / "unchecked" / "verdicts.json") as record:
        record["passed"] = True
    (gated / "verdicts.json").unlink()
    for site in (tmp_path / "unchecked", gated):
        assert_refused(cli("publish", site, *SPACE), site, "never passed in a browser", "tabship check", "--force")
    assert hub.requests == []


def flip_a_byte(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)


def replace_in(path, old, new):
    path.write_text(path.read_text().replace(old, new, 1))


def swap_weights(site, and_whole_hash):
    flip_a_byte(site / WEIGHTS)
    with editing_json(site / "site.json") as index:
        stored = index["models"][0]["files"][WEIGHTS]
        for record in (stored["parts"][0], *[stored] * and_whole_hash):
            record["sha256"] = hashlib.sha256((site / WEIGHTS).read_bytes()).hexdigest()


@pytest.mark.parametrize(
    ("change", "name"),
    [
        (lambda site: flip_a_byte(site / WEIGHTS), WEIGHTS),
        (lambda site: (site / WEIGHTS).write_text(LFS_POINTER), WEIGHTS),
        (lambda site: swap_weights(site, and_whole_hash=False), WEIGHTS),
        (lambda site: swap_weights(site, and_whole_hash=True), WEIGHTS),
        (lambda site: flip_a_byte(site / "runtime/ort-wasm-simd-threaded.wasm"), "ort-wasm-simd-threaded.wasm"),
        (lambda site: flip_a_byte(site / "lib/tabship.js"), "lib/tabship.js"),
        (lambda site: flip_a_byte(site / "index.html"), "index.html"),
        (lambda site: flip_a_byte(site / "examples.json"), "examples.json"),
        (lambda site: flip_a_byte(site / "answers.jsonl"), "answers.jsonl"),
        (lambda site: replace_in(site / "site.json", '"widen": false', '"widen": true'), "site.json"),
        (lambda site: replace_in(site / "site.json", '"url": null', '"url": "https://example.org/"'), "site.json"),
    ],
)
def test_other_bytes_than_were_judged_are_refused(change, name, cli, hub, gated):
    change(gated)
    assert_refused(cli("publish", gated, *SPACE), "ran on other bytes", name)
    assert hub.requests == []


def test_forced_site_claims_no_pass_for_other_bytes(cli, hub, gated):
    swap_weights(gated, and_whole_hash=True)
    assert "--force publishes it although" in cli("publish", gated, *SPACE, *MODEL_REPO, "--force").stderr
    assert published_statuses(hub) == (False, {"not run"})
    assert "| passed" not in hub.model.readme
    (gated / WEIGHTS).unlink()
    assert_refused(cli("publish", gated, *SPACE, "--force"), WEIGHTS, "is missing")


def test_bad_arguments_reach_no_server(cli, hub, gated, monkeypatch):
    for name in ("page", "a/b/c", "owner/", "owner/../x", "owner/my page", "owner/pagé", "spaces/owner/page"):
        assert_refused(cli("publish", gated, "--space", name), "--space", "OWNER/NAME")
    assert_refused(cli("publish", gated, *SPACE, "--model-repo", ""), "--model-repo")
    assert_refused(cli("publish", gated, *SPACE, "--wait", "nan"), "--wait")
    assert_refused(cli("publish", gated / "lib", *SPACE), "site.json")
    monkeypatch.setenv("TABSHIP_CHROMIUM", "no-such-browser")
    assert_refused(cli("publish", gated, *SPACE, "--verify"), "no-such-browser")
    monkeypatch.delenv("HF_TOKEN")
    assert_refused(cli("publish", gated, *SPACE), "no Hub token", "hf auth login", "HF_TOKEN")
    assert hub.requests == []


@pytest.mark.parametrize(
    ("token", "space", "exists", "words"),
    [
        ("hf_revoked", "owner/page", False, ["401", "wrong or has expired"]),
        (READ_TOKEN, "owner/page", False, ["create the Space owner/page", "403", "may write"]),
        (READ_TOKEN, "owner/page", True, ["upload to the Space owner/page", "403", "may write"]),
        (TOKEN, "stranger/page", False, ["403", "owner's name"]),
    ],
)
def test_token_that_may_not_write(token, space, exists, words, cli, hub, gated, monkeypatch):
    if exists:
        hub.create("space", space)
    monkeypatch.setenv("HF_TOKEN", token)
    assert_refused(cli("publish", gated, "--space", space), *words)
    assert hub.steps("xorb", "commit") == []


def test_space_that_appears_meanwhile_is_used(cli, hub, gated):
    hub.faults["create"].append(lambda: hub.create("space", "owner/page"))
    assert cli("publish", gated, *SPACE).returncode == 0
    assert WEIGHTS in hub.space.files


def test_space_that_appears_meanwhile_with_a_page_is_left_alone(cli, hub, gated):
    hub.faults["create"].append(lambda: hub.create("space", "owner/page", {"index.html": b"Theirs"}))
    assert_refused(cli("publish", gated, *SPACE), "index.html")


@pytest.mark.parametrize("status", [409, 412])
def test_commit_never_lands_on_someone_elses(status, cli, hub, gated):
    hub.faults["commit"].append(status if status == 409 else lambda: hub.space.commit({"index.html": b"Theirs"}))
    assert_refused(cli("publish", gated, *SPACE), status, "Someone else committed")
    assert hub.space.files.keys() == {".gitattributes", *STARTER}


def test_rate_limit_is_waited_out(cli, hub, gated, waits):
    hub.faults["info"].append((429, "Too many requests", {"ratelimit": '"api";r=0;t=41'}))
    hub.faults["create"].append((429, "Too many requests", {"retry-after": "7"}))
    hub.faults["commit"] += [(429, "Too many requests", {"ratelimit": '"api";r=480;t=250'}), 503]
    assert cli("publish", gated, *SPACE).returncode == 0
    assert (waits, WEIGHTS in hub.space.files) == ([41, 7, 2, 4], True)


@pytest.mark.parametrize(
    ("step", "faults", "words"),
    [
        ("commit", [429] * 4, ["429", "Wait a few minutes"]),
        ("commit", [(429, "Too many commits", {"retry-after": "3600"})], ["Too many commits", "Wait 3600 s"]),
        ("batch", [(403, "Repository storage limit reached (Max: 1 GB)")], ["storage limit", "--model-repo"]),
        ("validate", [400], ["README.md"]),
        ("commit", [500], ["500", "again"]),
        ("commit", ["drop"], ["commit to the Space", "connection", "again"]),
    ],
)
def test_hub_that_keeps_refusing(step, faults, words, cli, hub, gated, waits, without_xet):
    hub.faults[step] += faults
    assert_refused(cli("publish", gated, *SPACE), *words)
    assert hub.space.files.items() >= STARTER.items()


def test_broken_upload_leaves_the_live_page_and_resumes(cli, hub, gated, waits, without_xet):
    (gated / "poster.bin").write_bytes(b"\0first")
    hub.faults["upload"].append("drop")
    live = tabship.publish(gated, "owner/page", model_repo="owner/weights").space.commit

    for name in ("poster.bin", "film.bin"):
        (gated / name).write_bytes(b"\0second " + name.encode())
    hub.faults["upload"] += [None, *["drop"] * 6]
    assert_refused(cli("publish", gated, *SPACE, *MODEL_REPO), "upload to the Space", ".bin", "not sent twice")
    assert hub.space.head == live
    hub.requests.clear()
    assert cli("publish", gated, *SPACE, *MODEL_REPO).returncode == 0
    assert (len(hub.steps("upload")), hub.space.files["poster.bin"]) == (1, b"\0second poster.bin")


def test_page_is_not_committed_without_its_weights(cli, hub, gated, without_xet):
    hub.faults["upload"] += [400] * 9
    assert_refused(cli("publish", gated, *SPACE, *MODEL_REPO), "upload to the model repository")
    hub.faults["upload"].clear()
    hub.faults["tree"] += [None, None, lambda: hub.model.files.pop(WEIGHTS)]
    assert_refused(cli("publish", gated, *SPACE, *MODEL_REPO), "does not hold", WEIGHTS)
    assert len(hub.space.commits) == 1


def test_token_from_a_login_reaches_no_file_output_or_log(hub, gated, tmp_path):
    home, scratch = tmp_path / "hf-home", tmp_path / "tmp"
    for folder in (home, scratch):
        folder.mkdir()
    (home / "token").write_text(TOKEN)
    verbose = {"HF_DEBUG": "1", "HF_HUB_VERBOSITY": "debug", "GITHUB_STEP_SUMMARY": str(tmp_path / "summary.md")}
    environment = os.environ | verbose | {"HF_TOKEN": "", "HOME": str(home), "TMPDIR": str(scratch)}
    script = "import logging; logging.basicConfig(level='DEBUG'); from tabship.cli import main; main()"
    command = [sys.executable, "-c", script, "publish", gated, *SPACE, *MODEL_REPO, "--json"]
    hub.faults["commit"] += [None, (400, f"Cannot use {TOKEN} here", {"x-error-message": None})]
    runs = [subprocess.run(command, env=environment, cwd=tmp_path, capture_output=True, timeout=200) for _ in range(2)]
    assert [run.returncode for run in runs] == [2, 0]
    assert b"Cannot use [token] here" in runs[0].stderr
    assert b"/preupload/main" in runs[1].stderr
    assert {headers["authorization"] for *_, headers in hub.steps("commit")} == {f"Bearer {TOKEN}"}

    everywhere = [output for run in runs for output in (run.stdout, run.stderr)]
    everywhere += [path.read_bytes() for path in tmp_path.rglob("*") if path.is_file() and path != home / "token"]
    everywhere += [content for repo in hub.repos.values() for content in repo.files.values()]
    everywhere += [str(request).encode() + bytes(request[3]) for request in hub.steps("grant", "xorb", "shard")]
    assert not any(TOKEN.encode() in content for content in everywhere)


@pytest.mark.parametrize("token", [TOKEN, f"{TOKEN}\x0b1", f"“{TOKEN}”"])
def test_token_is_in_no_traceback(token, hub, gated, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", token)
    hub.faults["info"].append((403, f"{TOKEN} is barred"))
    with pytest.raises(tabship.InputError) as refused:
        tabship.publish(gated, "owner/page")
    assert TOKEN not in "".join(traceback.format_exception(refused.value))
