"""Every layout and catalogue form gives the same export, and everything else a message."""

import hashlib
import json
import os

import numpy as np
import pytest
import torch
from safetensors.torch import save_file

import tabship
from support.agents import write_split_layout
from support.files import LFS_POINTER, assert_refused, editing_json, hashes
from tabship.exporter.families.agent.checkpoint import AgentCheckpoint
from tabship.exporter.families.agent.heads import StoredHeads
from tabship.exporter.families.agent.meta import AgentMeta
from tiny_agent import TOOLS, make_checkpoint, write_agent


def exported_files(source, out, **options):
    return {
        name: digest
        for name, digest in hashes(tabship.export(source, out, **options).folder).items()
        if name != "manifest.json"
    }


@pytest.fixture(scope="module")
def expected(tmp_path_factory):
    folder = tmp_path_factory.mktemp("agent")
    return exported_files(write_agent(folder / "agent.pt"), folder / "export")


@pytest.fixture
def tools_file(tmp_path):
    (tmp_path / "tools.json").write_text(json.dumps({"tools": TOOLS}))
    return tmp_path / "tools.json"


@pytest.mark.parametrize("weights", ["model.safetensors", "pytorch_model.bin"])
def test_split_layout(weights, expected, tools_file, tmp_path):
    folder = write_split_layout(tmp_path / "split", make_checkpoint(), weights)
    assert exported_files(folder, tmp_path / "export", tools=tools_file) == expected


def test_model_pt_wins_over_leftovers_and_a_meta_json_beside_it_names_the_tools(expected, tools_file, tmp_path):
    folder = write_split_layout(tmp_path / "mixed", make_checkpoint(seed=1))
    torch.save(make_checkpoint() | {"tools": None}, folder / "model.pt")
    tools_file.rename(folder / "meta.json")
    assert exported_files(folder, tmp_path / "export") == expected
    assert exported_files(folder / "model.pt", tmp_path / "from the file") == expected


def test_checkpoint_saved_from_a_compiled_model_in_the_legacy_container(expected, tmp_path):
    checkpoint = make_checkpoint()
    checkpoint["state_dict"] = {f"_orig_mod.{name}": tensor for name, tensor in checkpoint["state_dict"].items()}
    checkpoint["cfg"] |= {"name": "mine", "dropout": 0.0, "ffn_num_experts": 1, "vision_enabled": False}
    torch.save(checkpoint, tmp_path / "old.pth", _use_new_zipfile_serialization=False)
    assert exported_files(tmp_path / "old.pth", tmp_path / "export") == expected


def test_wrapped_heads_and_layers_in_safetensors(expected, tools_file, tmp_path):
    checkpoint = make_checkpoint()
    for key in ("state_dict", "route_head", "dense_selector", "ptr_head"):
        checkpoint[key] = {f"module.{n.replace('.attn.', '._orig_mod.attn.')}": t for n, t in checkpoint[key].items()}
    folder = write_split_layout(tmp_path / "split", checkpoint)
    assert exported_files(folder, tmp_path / "export", tools=tools_file) == expected


def test_the_weights_that_config_json_records_are_the_ones_read(expected, cli, tools_file, tmp_path):
    folder = write_split_layout(tmp_path / "split", make_checkpoint(), "pytorch_model.bin")
    save_file(make_checkpoint(seed=1)["state_dict"], folder / "model.safetensors")
    digest = hashlib.sha256((folder / "pytorch_model.bin").read_bytes()).hexdigest()
    with editing_json(folder / "config.json") as config:
        config |= {"weights": {"filename": "pytorch_model.bin", "sha256": digest}, "checkpoint_sha256": digest}
    assert exported_files(folder, tmp_path / "export", tools=tools_file) == expected

    export = ["export", folder, "--out", tmp_path / "other", "--tools", tools_file]
    torch.save(make_checkpoint(seed=1)["state_dict"], folder / "pytorch_model.bin")
    assert_refused(cli(*export), "pytorch_model.bin is not the file", "`weights.sha256`")
    write_agent(folder / "model.pt")
    assert "exported from another checkpoint" in " ".join(cli(*export).stderr.split())


def test_a_surfaces_own_selector_serves_its_tools_alone(expected, tmp_path):
    own = {"dense_selector": make_checkpoint(seed=1)["dense_selector"], "examples": {"agentnet_forecast": ["Snow?"]}}
    surfaces = {"surface_selectors": {"agentnet": {"state_dict": own["dense_selector"], "examples": own["examples"]}}}
    tools = {"tools": [tool | {"name": f"agentnet_{tool['name']}"} for tool in TOOLS]}
    found = {}
    for name, keys in {"general": surfaces, "surface": surfaces | tools, "wanted": own | tools}.items():
        torch.save(make_checkpoint() | keys, tmp_path / f"{name}.pt")
        found[name] = exported_files(tmp_path / f"{name}.pt", tmp_path / name)
    assert (found["general"], found["surface"]) == (expected, found["wanted"])
    meta = AgentMeta.read(tmp_path / "surface" / "meta.json")
    heads, features = AgentCheckpoint(tmp_path / "surface.pt").torch_heads(meta), np.ones(32, np.float32)
    assert heads.tool_scores(features) == pytest.approx(
        StoredHeads(tmp_path / "wanted").tool_scores(features), abs=1e-4
    )


def test_another_framing_beside_the_weights_is_refused(cli, tools_file, tmp_path):
    folder = write_split_layout(tmp_path / "split", make_checkpoint())
    (folder / "meta.json").write_text(json.dumps({"tools": TOOLS, "markers": {"user": {"text": "User: "}}}))
    assert_refused(cli("export", folder, "--out", tmp_path / "export"), "meta.json", "`markers.user.text`")
    with editing_json(folder / "config.json") as config:
        config["tokenizer"] = {"kind": "bpe"}
    assert_refused(cli("export", folder, "--out", tmp_path / "export", "--tools", tools_file), "`tokenizer.kind`")


def test_tools_that_can_never_be_called_are_named_and_cost_no_other(expected, cli, tmp_path):
    blob = {"name": "store", "inputSchema": {"properties": {"data": {"type": "object"}}, "required": ["data"]}}
    twin = TOOLS[-1] | {"name": "lock-screen"}
    (tmp_path / "tools.json").write_text(json.dumps([blob, {"type": "web_search"}, *TOOLS, twin]))
    agent = write_agent(tmp_path / "agent.pt")
    run = cli("export", agent, "--out", tmp_path / "export", "--tools", tmp_path / "tools.json")
    said = " ".join(run.stderr.split())
    assert "tool 1 (store) can never be called: in `data`, the object names no fields" in said
    assert "tool 2 (web_search) can never be called" in said
    assert "lock-screen can never be called: the model cannot tell its name and description from those of" in said
    assert expected.items() <= hashes(tmp_path / "export").items()


def _described(tool, key):
    return {"name": tool["name"], "description": tool["description"], key: tool["schema"]}


@pytest.mark.parametrize(
    "catalogue",
    [
        [{"type": "function", "function": _described(tool, "parameters")} for tool in TOOLS],
        {"tools": [{"type": "function", **_described(tool, "parameters"), "strict": True} for tool in TOOLS]},
        {"jsonrpc": "2.0", "id": 1, "result": {"tools": [_described(tool, "inputSchema") for tool in TOOLS]}},
    ],
    ids=["openai chat", "openai responses", "mcp"],
)
def test_catalogue_forms(catalogue, expected, tmp_path):
    (tmp_path / "tools.json").write_text(json.dumps(catalogue, indent=1), encoding="utf-8-sig", newline="\r\n")
    torch.save(make_checkpoint() | {"tools": TOOLS[:1]}, tmp_path / "agent.pt")
    assert exported_files(tmp_path / "agent.pt", tmp_path / "export", tools=tmp_path / "tools.json") == expected


@pytest.mark.parametrize(
    ("rows", "stored", "flag", "last"),
    [(12, None, None, "duration"), (19, None, None, "value"), (2, ["a", "b"], None, "b"), (2, ["a", "b"], "x, y", "y")],
)
def test_pointer_rows_are_named(rows, stored, flag, last, tmp_path):
    checkpoint = make_checkpoint() | {"ptr_args": stored}
    checkpoint["ptr_head"]["arg_emb.weight"] = torch.ones(rows, 32)
    torch.save(checkpoint, tmp_path / "agent.pt")
    folder = tabship.export(tmp_path / "agent.pt", tmp_path / "export", ptr_args=flag).folder
    assert json.loads((folder / "heads.json").read_text())["pointer_head"]["arg_idx"][last] == rows - 1


def test_lost_examples_are_warned_of(cli, tmp_path):
    torch.save(make_checkpoint() | {"examples": None}, tmp_path / "agent.pt")
    run = cli("export", tmp_path / "agent.pt", "--out", tmp_path / "export")
    assert (run.returncode, "has no `examples`" in run.stderr) == (0, True)


def _set(*keys_and_value):
    *keys, last, value = keys_and_value

    def change(checkpoint):
        for key in keys:
            checkpoint = checkpoint[key]
        checkpoint[last] = value

    return change


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (_set("cfg", "ffn_num_experts", 4), ["mixture of experts"]),
        (_set("cfg", "vision_enabled", True), ["vision encoder"]),
        (_set("cfg", "vocab_size", 16384), ["BPE vocabulary", "16384"]),
        (_set("tokenizer", {"kind": "bpe"}), ["`tokenizer.kind` is 'bpe'"]),
        (_set("conversation_prompt_contract", "openai_full_catalog_v1"), ["`conversation_prompt_contract`"]),
        (_set("state_dict", "lm_head.weight", torch.ones(256, 32)), ["unexpected tensor, `lm_head.weight`"]),
        (_set("tools", [{"type": "web_search"}]), ["no tool that tabship can serve", "(web_search)"]),
        (_set("cfg", "n_kv_heads", 3), ["`n_kv_heads` must divide"]),
        (_set("cfg", "layer_types", ["conv"] * 3), ["at least one `attn`"]),
        (_set("cfg", "ffn_hidden", 64), ["has shape [32, 48], not [32, 64]"]),
        (_set("cfg", "qk_norm", True), ["lacks the tensor `blocks.0.attn.q_norm.weight`"]),
        (_set("state_dict", "norm.weight", torch.full((32,), torch.nan)), ["`norm.weight` holds NaN"]),
        (_set("state_dict", "norm.weight", torch.ones(32, dtype=torch.int8)), ["is int8"]),
        (_set("route_head", "fc.bias", torch.ones(4)), ["`route_head.fc.bias` has shape [4]"]),
        (_set("dense_selector", [1]), ["`dense_selector` should map names to tensors"]),
        (_set("ptr_head", "arg_emb.weight", torch.ones(3, 32)), ["3 rows", "--ptr-args"]),
        (_set("examples", {"forecast": "Rain?"}), ["`examples.forecast`"]),
        (_set("tools", None), ["--tools hf://spaces/danelcsb/localagent-webgpu/meta.json"]),
        (_set("tools", TOOLS * 2), ["2 tools named 'forecast'"]),
        (lambda c: [c.pop("route_head"), c.pop("dense_selector")], ["lacks route_head, dense_selector,"]),
        (lambda c: c.pop("cfg"), ["has no `cfg`"]),
    ],
)
def test_unusable_checkpoint(change, words, cli, tmp_path):
    checkpoint = make_checkpoint()
    change(checkpoint)
    torch.save(checkpoint, tmp_path / "agent.pt")
    assert_refused(cli("export", tmp_path / "agent.pt", "--out", tmp_path / "export"), "agent.pt", *words)
    assert not (tmp_path / "export").exists()


def test_heads_are_never_borrowed_from_another_file(cli, tools_file, tmp_path):
    checkpoint = make_checkpoint()
    folder = write_split_layout(tmp_path / "job", checkpoint)
    torch.save({key: checkpoint[key] for key in ("cfg", "state_dict")}, folder / "model.pt")
    run = cli("export", folder, "--out", tmp_path / "export", "--tools", tools_file)
    assert_refused(run, "model.pt lacks route_head, dense_selector, ptr_head", "final.pt")


def test_pickled_code_is_not_run(cli, tmp_path):
    class Config:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    torch.save(make_checkpoint() | {"cfg": Config()}, tmp_path / "agent.pt")
    assert_refused(cli("export", tmp_path / "agent.pt", "--out", tmp_path / "export"), "never unpickles")
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda content: content[: len(content) // 2], "truncated"),
        (lambda content: b"", "truncated"),
        (lambda content: b"<!doctype html>", "not a PyTorch file"),
        (lambda content: LFS_POINTER.encode(), "Git LFS pointer"),
    ],
)
def test_damaged_file(damage, cause, cli, tmp_path):
    path = write_agent(tmp_path / "agent.pt")
    path.write_bytes(damage(path.read_bytes()))
    assert_refused(cli("export", path, "--out", tmp_path / "export"), path, cause)


def test_wrong_arguments(checkpoint, cli, tools_file, tmp_path):
    agent, out = write_agent(tmp_path / "agent.pt"), ["--out", tmp_path / "export"]
    for arguments, cause in [
        ([tmp_path / "absent.pt"], "does not exist"),
        (["runs/absent.pt"], "does not exist"),
        ([tmp_path], f"Try {agent}"),
        (["demo:other"], "Choose from: demo:decision, demo:agent"),
        ([agent, "--tools", tmp_path / "absent.json"], "absent.json does not exist"),
        ([agent, "--tools", "hf://owner"], "names no file"),
        ([agent, "--ptr-args", "city,query"], "17 rows, but 2 different names"),
        ([agent, "--laya-calibration", tools_file], "is for decision checkpoints"),
        ([checkpoint, "--tools", tools_file], "is for agent checkpoints"),
    ]:
        assert_refused(cli("export", *arguments, *out), cause)


def test_half_an_emoji_in_a_catalogue_becomes_the_replacement_character(tools_file, tmp_path):
    tools_file.write_text(json.dumps([{"name": "weather", "description": "Rain \ud83d"}]))
    export = tabship.export("demo:agent", tmp_path / "export", tools=tools_file)
    assert json.loads((export.folder / "meta.json").read_text())["tools"][0]["description"] == "Rain \ufffd"
