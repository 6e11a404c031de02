"""Publishing, through the real Hub client against local servers."""

import json
import re

import pytest

import tabship
from support.files import assert_refused, editing_json, hashes
from support.hub_state import STARTER, front_matter
from support.publishing import MODEL_REPO, SPACE, as_if_checked_again, gated, hub  # noqa: F401
from tabship.bundles.publish import file_placement
from tabship.bundles.publish.files import site_files
from tabship.bundles.publish.licenses import license_metadata
from tabship.bundles.site.index import open_site
from tabship.bundles.site.security_policy import policy_of

# ruff: noqa: F811

WEIGHTS = "model.int8.0.data"
VERIFY = ("--verify", "--backend", "wasm", "--budget", 0.001)


def model_parts(space):
    (model,) = json.loads(space.files["site.json"])["models"]
    return {part["path"]: part["url"] for file in model["files"].values() for part in file["parts"]}


def test_new_space_gets_the_site(cli, hub, gated):
    before = hashes(gated)
    run = cli("publish", gated, *SPACE)
    assert run.returncode == 0, run.stderr
    assert f"Created {hub.urls['api']}/spaces/owner/page at commit {hub.space.head}" in run.stdout
    assert (hub.space.visibility, hub.space.sdk) == ("public", "static")
    assert hashes(gated) == before
    visible = {name for name in before if not name.startswith(".")}
    assert hub.space.files.keys() - visible == {".gitattributes", "style.css", "README.md", "tabship-published.json"}
    assert {name for name in visible if hub.space.files[name] != (gated / name).read_bytes()} == {"index.html"}
    assert front_matter(hub.space.readme).items() >= {
        "title": "Desk sorter",
        "sdk": "static",
        "app_file": "index.html",
        "license": "apache-2.0",
        "custom_headers": {
            "cross-origin-opener-policy": "same-origin",
            "cross-origin-embedder-policy": "require-corp",
            "cross-origin-resource-policy": "cross-origin",
        },
    }.items()  # fmt: skip
    assert not any(str(gated.parent).encode() in content for content in hub.space.files.values())


def test_nothing_is_sent_twice(cli, hub, gated):
    first = tabship.publish(gated, "owner/page", model_repo="owner/weights")
    hub.requests.clear()
    again = tabship.publish(gated, "owner/page", model_repo="owner/weights")
    assert hub.writes == []
    assert (again.space.commit, again.model_repo.commit) == (first.space.commit, first.model_repo.commit)
    assert cli("publish", gated, *SPACE, *MODEL_REPO, "--dry-run").stdout.count("is up to date") == 2

    with (gated / "ui/styles/theme.css").open("a") as style:
        style.write("/* restyled */")
    as_if_checked_again(gated)
    third = tabship.publish(gated, "owner/page", model_repo="owner/weights")
    assert third.space.sent == ["tabship-published.json", "ui/styles/theme.css", "verdicts.json"]
    assert (len(hub.steps("commit")), hub.steps("xorb"), third.model_repo.sent) == (1, [], [])


def test_its_own_stale_files_go_and_nobody_elses(cli, hub, gated):
    for name in ("old.txt", "lib/old.js", "adopted.txt", "gone.txt"):
        (gated / name).write_text(name)
    assert "did not write, and they go too: adopted.txt" in cli("publish", gated, *SPACE).stderr
    theirs = {"notes.md": b"mine", "lib/mine.js": b"mine", "adopted.txt": b"edited on the Hub"}
    hub.space.commit({**theirs, "gone.txt": None})
    for name in ("old.txt", "lib/old.js", "adopted.txt", "gone.txt"):
        (gated / name).unlink()
    before = hub.space.files
    assert tabship.publish(gated, "owner/page").space.removed == ["lib/old.js", "old.txt"]
    assert before.keys() - hub.space.files.keys() == {"lib/old.js", "old.txt"}
    assert hub.space.files.items() >= theirs.items()


def test_someone_elses_page_is_not_replaced(cli, hub, gated):
    hub.create("space", "owner/page", {**STARTER, "index.html": b"<h1>My portfolio</h1>"})
    assert_refused(cli("publish", gated, *SPACE, *MODEL_REPO), "owner/page", "index.html", "--force")
    assert hub.writes == []
    assert "--force replaces index.html" in cli("publish", gated, *SPACE, "--force").stderr
    assert b"Desk sorter" in hub.space.files["index.html"]
    hub.space.commit({"lib/tabship.js": b"// patched on the Hub"})
    assert_refused(cli("publish", gated, *SPACE), "lib/tabship.js")


def test_space_made_on_the_hub_keeps_its_readme_and_ignores_nothing(hub, gated):
    hub.create("space", "owner/page", {**STARTER, ".gitignore": b"lib/\n*.data\n"})
    assert not tabship.publish(gated, "owner/page").space.created
    assert {"lib/tabship.js", WEIGHTS} <= hub.space.files.keys()
    edited = hub.space.readme.replace("colorTo: indigo", "colorTo: pink\napp_build_command: make") + "\nMy last word.\n"
    hub.space.commit({"README.md": edited.replace("\n", "\r\n").encode()})
    with editing_json(gated / "site.json") as index:
        index.update(title="Renamed", license="MIT")
    as_if_checked_again(gated)
    tabship.publish(gated, "owner/page")
    card, readme = front_matter(hub.space.readme), hub.space.readme
    assert card.items() >= {"emoji": "🐢", "colorTo": "pink", "title": "Renamed", "license": "mit"}.items()
    assert "app_build_command" not in card
    assert readme.index("See the reference.") < readme.index("# Renamed") < readme.index("My last word.")
    assert "Desk sorter" not in readme


def test_titles_stay_text(hub, gated):
    with editing_json(gated / "site.json") as index:
        index["title"] = 'a: "b"\n---\nsdk: docker\n<img src=x> [c](d) | <!-- to here --> \\1'
    as_if_checked_again(gated)
    first, second = (tabship.publish(gated, "owner/page").space.commit for _ in range(2))
    card = front_matter(hub.space.readme)
    assert (card["sdk"], card["title"]) == ("static", " ".join(index["title"].split()))
    assert r"\<img src=x\> \[c\](d) \| \<!-- to here --\> \\1" in hub.space.readme
    assert first == second


@pytest.mark.parametrize(
    ("stated", "metadata"),
    [
        (None, {}),
        ("Apache 2.0", {"license": "apache-2.0"}),
        ("CC-BY-NC-SA-4.0", {"license": "cc-by-nc-sa-4.0"}),
        ("openrail++", {"license": "openrail++"}),
        ("mit, apache-2.0", {"license": "other", "license_name": "mit-apache-2.0"}),
        ("Ours (all rights reserved)", {"license": "other", "license_name": "ours-all-rights-reserved"}),
    ],
)
def test_licence_in_the_hubs_terms(stated, metadata):
    assert license_metadata(stated) == metadata


def test_hidden_files_and_links_stay_behind(cli, hub, gated, tmp_path):
    (gated / ".git").mkdir()
    for path in (gated / ".env", gated / ".git" / "config", gated / "lib" / ".notes", tmp_path / "outside.txt"):
        path.write_text("confidential")
    for target in (tmp_path / "outside.txt", gated / ".env", tmp_path):
        (gated / "link").symlink_to(target)
        assert_refused(cli("publish", gated, *SPACE, "--force"), gated / "link", "is a link")
        (gated / "link").unlink()
    tabship.publish(gated, "owner/page")
    assert b"confidential" not in hub.space.files.values()


def test_weights_go_to_a_model_repository_and_are_addressed_by_commit(hub, gated):
    with editing_json(gated / "site.json") as index:
        index["models"][0]["source"].update(name="maker/laya/multilingual", revision="c0ffee")
    as_if_checked_again(gated)
    tabship.publish(gated, "owner/page")
    assert WEIGHTS in tabship.publish(gated, "owner/page", model_repo="owner/weights").space.removed
    moved = {path: url for path, url in model_parts(hub.space).items() if url}
    assert {WEIGHTS, "model.int8.onnx"} <= moved.keys()
    assert not moved.keys() & hub.space.files.keys()
    for path, url in moved.items():
        assert url == f"{hub.urls['api']}/owner/weights/resolve/{hub.model.head}/{path}"
        assert hub.model.files[path] == (gated / path).read_bytes()
    assert (hub.model.private, hub.model.files["MODEL_LICENSE.txt"]) == (False, b"The model's own terms.")
    assert front_matter(hub.model.readme).items() >= {"license": "cc-by-nc-4.0", "base_model": ["maker/laya"]}.items()
    assert front_matter(hub.space.readme)["models"] == ["owner/weights"]
    for verdict in json.loads((gated / "verdicts.json").read_text())["verdicts"]:
        if (verdict["backend"], verdict["compute"], verdict["weights"]) == ("wasm", "fp32", "packed"):
            cases, metrics = f"{verdict['cases']} of {verdict['cases_total']}", verdict["metrics"]
    (row,) = (line for line in hub.model.readme.splitlines() if line.startswith("| int8 on wasm (fp32 compute)"))
    assert f"| passed | {cases} |" in row
    assert f"| {metrics['mean_dp']:.2g} | {metrics['worst_dp']:.2g} | 0.15 |" in row


def test_card_says_what_was_only_sampled(hub, gated):
    tabship.publish(gated, "owner/page")
    assert "sampled" not in hub.space.readme
    with editing_json(gated / "verdicts.json") as record:
        for verdict in record["verdicts"]:
            if (verdict["backend"], verdict["status"]) == ("wasm", "passed"):
                verdict.update(cases=20, cases_total=100, budget_s=10)
    tabship.publish(gated, "owner/page")
    assert "| int8 on wasm (fp32 compute) | passed | sampled 20 of 100 |" in hub.space.readme
    assert re.search(r"\*\*Not every case ran in a browser: .*sampled 20 of 100 cases", hub.space.readme)


def test_policy_for_the_real_hub_covers_its_storage_and_no_more(gated):
    site, files = open_site(gated), site_files(gated)
    page = file_placement.space_files(site, files, "https://huggingface.co", None)["index.html"].text()
    widened = "connect-src 'self' https://huggingface.co https://*.huggingface.co https://*.hf.co"
    assert policy_of(page) == policy_of((gated / "index.html").read_text()).replace("connect-src 'self'", widened)


def test_weights_too_large_for_a_space(cli, hub, gated, monkeypatch):
    size, weights = (
        sum(p.stat().st_size for p in gated.rglob(name) if p.is_file()) for name in ("[!.]*", "model.int8*")
    )
    monkeypatch.setattr(file_placement, "MAX_SPACE_BYTES", size + 2 * weights)
    assert "replaced at most 1 time." in cli("publish", gated, *SPACE, "--dry-run").stderr
    monkeypatch.setattr(file_placement, "MAX_SPACE_BYTES", size - 1)
    assert_refused(cli("publish", gated, *SPACE), "a Space holds", "--model-repo")
    assert hub.writes == []
    assert cli("publish", gated, *SPACE, *MODEL_REPO).returncode == 0


def test_private_space(cli, hub, gated):
    assert_refused(cli("publish", gated, *SPACE, "--private", *MODEL_REPO), "expose the weights")
    assert_refused(cli("publish", gated, *SPACE, "--private", "--verify"), "--verify", "private")
    assert hub.writes == []
    assert cli("publish", gated, *SPACE, "--private").returncode == 0
    assert_refused(cli("publish", gated, *SPACE, *MODEL_REPO), "expose the weights")
    hub.create("model", "owner/weights")
    assert_refused(cli("publish", gated, *SPACE, "--private", *MODEL_REPO), "expose the weights")
    assert len(hub.model.commits) == 1
    assert "anyone can download the weights" in cli("publish", gated, *SPACE, *MODEL_REPO).stderr
    assert hub.space.visibility == "private"


@pytest.mark.parametrize("tells", ["always", "when asked"])
def test_protected_space_is_not_private(tells, cli, hub, gated):
    hub.tells_visibility = tells
    hub.served_commit = hub.create("space", "owner/page", visibility="protected").head
    assert_refused(cli("publish", gated, *SPACE, "--private", "--force"), "is protected", "anyone can open its page")
    assert_refused(cli("publish", gated, *SPACE, *MODEL_REPO), "expose the weights")
    assert cli("publish", gated, *SPACE, "--verify", "--dry-run").returncode == 0
    hub.space.visibility = "private"
    assert cli("publish", gated, *SPACE, "--private", "--dry-run").returncode == 0
    hub.tells_visibility = "never"
    assert_refused(cli("publish", gated, *SPACE, "--private"), "does not say whether")
    assert hub.writes == []


@pytest.mark.parametrize(
    ("given", "flags", "words"), [("protected", ["--private"], "is protected"), ("private", MODEL_REPO, "expose")]
)
def test_new_space_is_judged_by_the_visibility_that_it_was_given(given, flags, words, cli, hub, gated):
    hub.forced_visibility = given
    assert_refused(cli("publish", gated, *SPACE, *flags), words)
    assert [step for _, step, *_ in hub.writes] == ["create"]


@pytest.mark.parametrize(
    ("kind", "settings", "flags", "words"),
    [
        ("model", {"visibility": "private"}, MODEL_REPO, ["owner/weights is private", "no token"]),
        ("model", {"gated": True}, MODEL_REPO, ["owner/weights is gated", "no token"]),
        ("model", {"files": {WEIGHTS: b"other\0weights"}}, MODEL_REPO, [WEIGHTS, "another --model-repo"]),
        ("space", {}, ["--private"], ["owner/page is public"]),
        ("space", {"sdk": "gradio"}, ["--force"], ["is a gradio Space"]),
        ("space", {"files": {"README.md": b"---\n[\n---\n"}}, [], ["README.md of the Space owner/page", "not YAML"]),
    ],
)
def test_unfit_repository_is_refused_before_any_write(kind, settings, flags, words, cli, hub, gated):
    hub.create(kind, "owner/page" if kind == "space" else "owner/weights", **settings)
    assert_refused(cli("publish", gated, *SPACE, *flags), *words)
    assert hub.writes == []


def test_dry_run_plans_what_a_real_run_does(cli, hub, gated, monkeypatch):
    hub.create("space", "owner/page")
    planned = json.loads(cli("publish", gated, *SPACE, *MODEL_REPO, "--dry-run", "--verify", "--json").stdout)
    assert (hub.writes, hub.steps("serve")) == ([], [])
    done = tabship.publish(gated, "owner/page", model_repo="owner/weights").model_dump()
    for repository in ("space", "model_repo"):
        assert planned[repository] == done[repository] | {"commit": None}

    hub.requests.clear()
    monkeypatch.delenv("HF_TOKEN")
    run = cli("publish", gated, *SPACE, "--dry-run")
    assert (run.returncode, hub.requests) == (0, [])
    assert f"  + {WEIGHTS}\n" in run.stdout
    assert "the Hub was not asked" in run.stderr


@pytest.mark.slow
def test_verify_waits_for_the_commit_then_checks_it(cli, hub, gated):
    hub.served_commit = hub.create("space", "owner/page").head
    hub.faults["serve"] += [None, lambda: setattr(hub, "served_commit", None)]
    run = cli("publish", gated, *SPACE, *MODEL_REPO, *VERIFY, "--json")
    assert run.returncode == 0, run.stdout + run.stderr
    passes = {v["backend"] for v in json.loads(run.stdout)["check"]["verdicts"] if v["status"] == "passed"}
    assert passes == {"wasm"}
    assert [path for *_, path, _ in hub.steps("serve")[:2]] == ["/tabship-published.json"] * 2
    from_the_page = [request for request in hub.requests if "Chrome" in request[3]["user-agent"]]
    assert f"/owner/weights/resolve/{hub.model.head}/{WEIGHTS}" in {path for *_, path, _ in from_the_page}
    assert not any("authorization" in headers for *_, headers in from_the_page + hub.steps("serve", "xorb"))


@pytest.mark.slow
def test_verify_fails_on_a_host_that_lags_or_weights_that_are_damaged(cli, hub, gated):
    hub.served_commit = tabship.publish(gated, "owner/page").space.commit
    run = cli("publish", gated, *SPACE, *MODEL_REPO, "--verify", "--wait", 0)
    assert run.returncode == 1
    assert "tabship-published.json is still not that of the new commit" in run.stdout
    assert "published, but it is not verified" in run.stdout

    hub.served_commit = None
    hub.objects[hashes(gated)[WEIGHTS]] = (gated / WEIGHTS).read_bytes()[::-1]
    run = cli("publish", gated, *SPACE, *MODEL_REPO, *VERIFY)
    assert run.returncode == 1
    assert re.search(rf"{WEIGHTS} from \S+ does not match its SHA-256", run.stdout)
