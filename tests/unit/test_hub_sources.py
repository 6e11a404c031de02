"""Checkpoints by name, through the real Hub client against a local server."""

import json
import shutil

import pytest

from support.agents import write_split_layout
from support.files import assert_refused
from support.hub_client import point_client_at
from support.mock_hub import COMMIT, hub_handler
from tabship.bundles.serving.server import serving
from tiny_agent import TOOLS, make_checkpoint, write_agent
from tiny_checkpoint import write_checkpoint


@pytest.fixture(scope="module")
def repository(checkpoint, tmp_path_factory):
    """Laid out as convaiinnovations/laya is: one checkpoint at the root, and others in subfolders."""
    root = shutil.copytree(checkpoint, tmp_path_factory.mktemp("hub") / "laya")
    write_checkpoint(root / "multilingual", agent={"max_len": 256})
    (root / "README.md").write_text("---\nlicense: apache-2.0\n---\n")
    return root


@pytest.fixture
def run_against(cli, tmp_path, monkeypatch):
    def run(endpoint, *arguments):
        with monkeypatch.context() as patch:
            patch.chdir(tmp_path)
            point_client_at(patch, tmp_path / "home", endpoint)
            return cli(*arguments)

    return run


@pytest.fixture
def hub(repository, run_against, tmp_path):
    def run(*arguments):
        return run_against(url, *arguments)

    run.requested = []
    repositories = {"convaiinnovations/laya": repository, "owner/gated": None, "owner/other": repository / "encoder"}
    with serving(tmp_path, handler=hub_handler(repositories, run.requested)) as url:
        yield run


@pytest.mark.parametrize(
    ("source", "prefix"),
    [
        (["convaiinnovations/laya"], ""),
        (["convaiinnovations/laya", "--subfolder", "multilingual", "--revision", COMMIT], "multilingual/"),
        (["multilingual"], "multilingual/"),
    ],
)
def test_published_layout_by_name(source, prefix, hub, tmp_path):
    run = hub("export", *source, "--out", "out")
    assert run.returncode == 0, run.stderr
    recorded = json.loads((tmp_path / "out" / "manifest.json").read_text())["source"]
    name = f"convaiinnovations/laya/{prefix}".rstrip("/")
    assert recorded.items() >= {"name": name, "revision": COMMIT, "license": "apache-2.0"}.items()
    assert json.loads((tmp_path / "out" / "meta.json").read_text())["max_len"] == (256 if prefix else 192)
    assert {name for name in hub.requested if name.endswith(".safetensors")} == {f"{prefix}model.safetensors"}


def test_parity_finds_the_hub_checkpoint_again(hub, few_cases):
    assert hub("export", "convaiinnovations/laya/multilingual", "--out", "out").returncode == 0
    assert hub("parity", "out", "--cases", few_cases).returncode == 0


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        (["owner/gated"], "is gated. Accept its terms"),
        (["owner/absent"], "if it is private"),
        (["owner/other"], "not a checkpoint that tabship knows"),
        (["convaiinnovations/laya", "--revision", "v9"], "no revision 'v9'"),
        (["convaiinnovations/laya", "--subfolder", "french"], "--subfolder"),
    ],
)
def test_repository_that_cannot_be_used(source, cause, hub):
    assert_refused(hub("export", *source, "--out", "out"), source[0], cause)


@pytest.mark.parametrize(
    ("source", "weights"),
    [("owner/mixed", "model.pt"), ("owner/split", "model.safetensors"), ("owner/mixed/final.pt", "final.pt")],
)
def test_agent_by_name_with_tools_from_a_space(source, weights, run_against, tmp_path):
    split, mixed = (write_split_layout(tmp_path / name, make_checkpoint(seed=1)) for name in ("split", "mixed"))
    for name in ("model.pt", "final.pt"):
        write_agent(mixed / name)
    (tmp_path / "space").mkdir()
    (tmp_path / "space" / "meta.json").write_text(json.dumps({"tools": TOOLS[:2]}))
    repositories, requested = {"owner/split": split, "owner/mixed": mixed, "spaces/owner/page": tmp_path / "space"}, []
    with serving(tmp_path, handler=hub_handler(repositories, requested)) as url:
        tools = "hf://spaces/owner/page/meta.json"
        run = run_against(url, "export", source, "--out", "out", "--tools", tools)
    assert run.returncode == 0, run.stderr
    assert {name for name in requested if name.endswith((".pt", ".safetensors"))} == {weights}
    assert len(json.loads((tmp_path / "out" / "meta.json").read_text())["tools"]) == 2
    assert json.loads((tmp_path / "out" / "manifest.json").read_text())["source"]["name"] == source


def test_unreachable_hub(run_against, tmp_path):
    with serving(tmp_path) as closed_since:
        pass
    run = run_against(closed_since, "export", "owner/name", "--out", "out")
    assert_refused(run, "owner/name", "Check the connection")
