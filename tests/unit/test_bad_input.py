"""Bad input gets one message, with the file and the cause, and exit status 2."""

import pytest
import torch

from support.files import LFS_POINTER, assert_refused, editing_json, editing_weights

WEIGHTS, CONFIG, ENCODER = "model.safetensors", "rl_agent_config.json", "encoder/config.json"
TOKENIZER = "tokenizer/tokenizer.json"
DAMAGE = {
    "missing": lambda path: path.unlink(),
    "truncated": lambda path: path.write_bytes(path.read_bytes()[: path.stat().st_size // 2]),
    "empty": lambda path: path.write_bytes(b""),
    "LFS pointer": lambda path: path.write_text(LFS_POINTER),
}


@pytest.fixture
def refuses(cli, checkpoint_copy, tmp_path):
    def check(*words):
        assert_refused(cli("export", checkpoint_copy, "--out", tmp_path / "out"), *words)
        assert [path.name for path in tmp_path.iterdir()] == ["checkpoint"]

    return check


@pytest.mark.parametrize("name", [WEIGHTS, CONFIG, ENCODER, TOKENIZER])
@pytest.mark.parametrize("damage", DAMAGE)
def test_damaged_checkpoint_file(damage, name, checkpoint_copy, refuses):
    DAMAGE[damage](checkpoint_copy / name)
    refuses(name, *["git lfs pull"] * (damage == "LFS pointer"))


@pytest.mark.parametrize(
    ("name", "changes", "cause"),
    [
        (ENCODER, {"model_type": "deberta-v2"}, "deberta-v2"),
        (ENCODER, {"hidden_activation": "mish"}, "hidden_activation"),
        (ENCODER, {"rope_parameters": {"full_attention": {"rope_type": "yarn"}}}, "yarn"),
        (ENCODER, {"num_attention_heads": 5}, "hidden_size"),
        (ENCODER, {"intermediate_size": 96}, "has shape [160, 64], not [192, 64]"),
        (CONFIG, {"head_layers": 3}, "lacks the tensor `head.layers.2"),
        (CONFIG, {"head_layers": 1}, "unexpected tensor, `head.layers.1"),
        (CONFIG, {"head_layers": "two"}, "head_layers"),
        (CONFIG, {"max_len": 10**9}, "max_len"),
        (CONFIG, {"temperature": [1, 1]}, "temperature"),
        (CONFIG, {"option_layout": "diagonal"}, "diagonal"),
    ],
)
def test_configuration_that_cannot_be_exported(name, changes, cause, checkpoint_copy, refuses):
    with editing_json(checkpoint_copy / name) as config:
        config.update(changes)
    refuses(name, cause)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda tensor: tensor[:-1].contiguous(), "has shape"),
        (lambda tensor: tensor.to(torch.int8), "is I8"),
        (lambda tensor: tensor / 0, "NaN or infinity"),
        (lambda tensor: tensor.float() * 1e7, "range of fp16"),
    ],
)
def test_unusable_tensor(change, cause, checkpoint_copy, refuses):
    with editing_weights(checkpoint_copy) as tensors:
        tensors["scorer.1.weight"] = change(tensors["scorer.1.weight"])
    refuses(WEIGHTS, "scorer.1.weight", cause)


def test_wrong_arguments(cli, checkpoint, export, site, tmp_path, few_cases):
    out = tmp_path / "out"
    for arguments, cause in [
        (["export", tmp_path / "nowhere", "--out", out], "does not exist"),
        (["export", checkpoint / WEIGHTS, "--out", out], "Pass the checkpoint's folder"),
        (["export", checkpoint.parent, "--out", out], "--subfolder tiny"),
        (["export", checkpoint, "--out", out, "--precision", "int3"], "fp32, fp16, int8"),
        (["export", checkpoint, "--out", out, "--target", "phone"], "web, portable"),
        (["export", checkpoint, "--out", few_cases], "is a file"),
        (["build", checkpoint, "--out", out, "--work", out / "work"], "overlap"),
        (["build", checkpoint, "--out", out, "--cases", tmp_path / "none.csv"], "none.csv does not exist"),
        (["parity", checkpoint], "tabship export"),
        (["bundle", site, "--out", out], "manifest.json"),
        (["check", export], "tabship bundle"),
        (["check", site, "--backend", "wasm", "--require", "webgpu"], "--require"),
        (["check", site, "--reference", export], "no private cases"),
        (["serve", export], "site.json"),
        (["predict", export, "--cases", few_cases, "--backend", "wasm"], "not a site"),
        (["predict", export, "--cases", few_cases, "--precision", "int4"], "no int4 variant"),
    ]:
        assert_refused(cli(*arguments), cause)
    assert not out.exists()


@pytest.mark.parametrize("damage", DAMAGE)
def test_damaged_export(damage, cli, export_copy):
    DAMAGE[damage](export_copy / "model.int8.0.data")
    assert_refused(cli("parity", export_copy), "model.int8.0.data")


def test_export_from_a_newer_tabship(cli, export_copy):
    with editing_json(export_copy / "manifest.json") as manifest:
        manifest["version"] = 2
    assert_refused(cli("parity", export_copy), "format version 2", "Upgrade")


def test_no_chromium_is_found_before_any_work(cli, checkpoint, site, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("PLAYWRIGHT_BROWSERS_PATH", str(tmp_path))
    monkeypatch.delenv("TABSHIP_CHROMIUM", raising=False)
    assert_refused(cli("check", site), "No Chromium", "playwright install chromium")
    assert_refused(cli("build", checkpoint, "--out", tmp_path / "site"), "No Chromium")
    assert list(tmp_path.iterdir()) == []
