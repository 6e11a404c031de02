"""Finding classifiers and embedders, and refusing bad ones with the file and the cause."""

import shutil

import pytest
import torch

import tabship
from support.files import LFS_POINTER, assert_refused, editing_json, editing_weights
from support.hub_client import point_client_at
from support.mock_hub import hub_handler
from support.text_models import write_rows
from tabship.bundles.serving.server import serving
from tiny_text import KINDS, write_classifier, write_embedder

INDEX, POOLING, DENSE = "model.safetensors.index.json", "1_Pooling/config.json", "2_Dense/config.json"
SETTINGS, ENCODER = "config_sentence_transformers.json", "sentence_bert_config.json"


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    folder = tmp_path_factory.mktemp("text")
    KINDS["nli"](folder / "nli")
    write_classifier(folder / "sharded", max_shard_size="300KB")
    write_embedder(folder / "embedder", dense=8, prompts={"query": "Find: "})
    return folder


@pytest.fixture
def copy(models, tmp_path):
    return lambda kind: shutil.copytree(models / kind, tmp_path / "model")


@pytest.fixture
def refuses(cli, tmp_path):
    def check(*words):
        assert_refused(cli("export", tmp_path / "model", "--out", tmp_path / "out"), *words)
        assert [path.name for path in tmp_path.iterdir()] == ["model"]

    return check


@pytest.mark.parametrize(
    ("kind", "name", "changes", "cause"),
    [
        ("nli", "config.json", {"architectures": ["ModernBertForMaskedLM"]}, "filling in masked words"),
        ("nli", "config.json", {"architectures": None}, "no modules.json"),
        (
            "nli",
            "config.json",
            {"id2label": {"0": "a", "1": "b"}},
            "`classifier.weight` has shape [3, 64], not [2, 64]",
        ),
        ("nli", "config.json", {"id2label": {"1": "a", "2": "b", "3": "c"}}, "from 0 to 2"),
        ("nli", "config.json", {"id2label": {"0": "a", "1": "b", "2": "a"}}, "'a' more than once"),
        ("nli", "config.json", {"problem_type": "ranking"}, "ranking"),
        ("nli", "config.json", {"classifier_pooling": "max"}, "classifier_pooling"),
        ("nli", "config.json", {"classifier_activation": "mish"}, "mish"),
        ("nli", "config.json", {"classifier_bias": True}, "lacks the tensor `head.dense.bias`"),
        ("nli", "config.json", {"quantization_config": {"bits": 4}}, "already quantized"),
        ("sharded", INDEX, {"weight_map": {"x": "../other.safetensors"}}, "not a safetensors file beside it"),
        ("sharded", INDEX, {"weight_map": {}}, "weight_map"),
        ("embedder", "config.json", {"num_hidden_layers": 2}, "unexpected tensor, `encoder.layer.2"),
        ("embedder", "config.json", {"num_attention_heads": 5}, "hidden_size"),
        ("embedder", POOLING, {"pooling_mode": "max"}, "pools by max"),
        ("embedder", POOLING, {"pooling_mode_cls_token": True}, "pools by cls and mean"),
        ("embedder", POOLING, {"pooling_mode_mean_tokens": False}, "names no `pooling_mode`"),
        ("embedder", POOLING, {"pooling_mode_median": True}, "`pooling_mode_median` to True, which is unknown"),
        ("embedder", POOLING, {"pooling_mode": "cls", "include_prompt": False}, "include_prompt"),
        ("embedder", DENSE, {"activation_function": "mine.Tanh"}, "mine.Tanh"),
        ("embedder", DENSE, {"module_input_name": "token_embeddings"}, "module_input_name"),
        ("embedder", DENSE, {"out_features": 9}, "has shape [8, 64], not [9, 64]"),
        ("embedder", SETTINGS, {"default_prompt_name": "passage"}, "passage"),
        ("embedder", SETTINGS, {"truncate_dim": 0.5}, "`truncate_dim` is 0.5, but must be a whole number."),
        ("embedder", SETTINGS, {"model_type": "SparseEncoder"}, "a weight for each word"),
        ("embedder", SETTINGS, {"requirements": {"transformers": ">=99"}}, "needs transformers>=99"),
        ("embedder", ENCODER, {"query_length": 32}, "cuts a query at another length"),
        ("embedder", ENCODER, {"tokenizer_name_or_path": "other/model"}, "takes the tokenizer from elsewhere"),
        ("embedder", ENCODER, {"config_args": {"num_hidden_layers": 1}}, "overrules config.json"),
        ("embedder", ENCODER, {"tokenizer_args": {"add_eos_token": True}}, "add_eos_token"),
        ("embedder", ENCODER, {"processing_kwargs": {"text": {"add_special_tokens": False}}}, "add_special_tokens"),
        ("embedder", ENCODER, {"modality_config": {"message": {}}}, "chat template"),
        ("embedder", ENCODER, {"modality_config": {"text": {"method_output_name": "pooler_output"}}}, "another output"),
        ("embedder", ENCODER, {"transformer_task": "fill-mask"}, "another head"),
        ("embedder", ENCODER, {"transformer_task": "sequence-classification"}, "does not fit the modules"),
        ("embedder", "config.json", {"architectures": ["HF_ColBERT"]}, "HF_ColBERT, which is no class"),
        ("nli", "config.json", {"architectures": ["MineForSequenceClassification"]}, "no class of transformers"),
        ("nli", "config.json", {"label2id": {"entailment": 2}}, "`label2id` and `id2label` disagree"),
        ("nli", "config.json", {"sentence_transformers": {"activation_fn": "mine.Scale"}}, "through mine.Scale"),
        ("nli", "config.json", {"transformers_weights": "../other.safetensors"}, "transformers_weights"),
        ("nli", "config.json", {"auto_map": {"AutoModel": "owner/code--own.Model"}}, "never runs"),
        ("nli", "tokenizer_config.json", {"split_special_tokens": True}, "as plain text"),
        ("embedder", ENCODER, {"max_seq_length": "long"}, "max_seq_length"),
    ],
)
def test_settings_that_cannot_be_exported(kind, name, changes, cause, copy, refuses):
    with editing_json(copy(kind) / name) as settings:
        settings |= changes
    refuses(name, cause)


@pytest.mark.parametrize(
    ("kind", "name", "content", "cause"),
    [
        ("sharded", "model-00002-*", None, "lists this shard"),
        ("sharded", "model-00002-*", LFS_POINTER, "git lfs pull"),
        ("sharded", "model-00001-*", "cut", "truncated"),
        ("nli", "tokenizer.json", None, "Save the tokenizer"),
        ("nli", "tokenizer.json", "{", "not valid JSON"),
        ("nli", "config.json", "[]", "JSON object"),
        ("embedder", POOLING, None, "modules.json needs this file"),
        ("embedder", "modules.json", "[]", "lists nothing"),
        ("embedder", "modules.json", '[{"path": "", "type": "custom.Transformer"}]', "custom.Transformer"),
        ("embedder", "modules.json", '[{"path": "../x", "type": "Transformer"}]', "inside the folder"),
    ],
)
def test_missing_or_damaged_file(kind, name, content, cause, copy, refuses):
    (path,) = copy(kind).glob(name)
    path.unlink() if content is None else path.write_text(content)
    refuses(path.name, cause)


@pytest.mark.parametrize(("kind", "folder"), [("nli", ""), ("embedder", "2_Dense")])
def test_safetensors_under_a_pickles_name(kind, folder, copy, refuses):
    weights = copy(kind) / folder / "model.safetensors"
    weights.rename(weights.with_name("pytorch_model.bin"))
    refuses("pytorch_model.bin", "not a PyTorch file")


def test_weights_that_diverged(copy, refuses):
    with editing_weights(copy("embedder")) as tensors:
        tensors["encoder.layer.1.attention.self.key.weight"][0, 0] = torch.nan
    refuses("attention.self.key.weight", "NaN")


@pytest.mark.parametrize(
    ("kind", "row", "cause"),
    [
        ("nli", {"state": ["one", "two", "three"]}, "a text or a list of two"),
        ("nli", {"state": "x", "questions": {"q": {"type": "rank", "instructions": "?"}}}, "has the type 'rank'"),
        ("sharded", {"state": "x", "questions": {"q": {"type": "noul", "instructions": "?"}}}, "entailment"),
        ("embedder", {"text": "one", "text_pair": "two"}, "reads one text"),
        ("embedder", {"state": "x", "questions": {"q": {"type": "noul", "instructions": "?"}}}, "does not answer"),
    ],
)
def test_case_that_the_model_cannot_take(kind, row, cause, models, cli, tmp_path):
    export = tabship.export(models / kind, tmp_path / "export", precision="fp32").folder
    run = cli("predict", export, "--cases", write_rows(tmp_path / "cases.jsonl", [{"state": "fine"}, row]))
    assert_refused(run, "cases.jsonl, line 2", cause)
    assert not run.stdout


@pytest.mark.parametrize("kind", ["sharded", "embedder", "bare"])
def test_only_the_needed_files_are_downloaded(kind, copy, cli, tmp_path, monkeypatch):
    repository, requested = copy("nli" if kind == "bare" else kind), []
    needed = {path.relative_to(repository).as_posix() for path in repository.rglob("*.*")}
    if kind == "bare":
        needed = {"config.json", "tokenizer_config.json"}
        with editing_json(repository / "config.json") as config:
            config["architectures"] = ["ModernBertForMaskedLM"]
    for name in ("pytorch_model.bin", "model.onnx", "vocab.txt", "onnx/model.safetensors", "onnx/config.json"):
        (repository / name).parent.mkdir(exist_ok=True)
        (repository / name).write_text("another format")
    with serving(tmp_path, handler=hub_handler({"owner/model": repository}, requested)) as url:
        point_client_at(monkeypatch, tmp_path / "home", url)
        run = cli("export", "owner/model", "--out", tmp_path / "export")
    assert run.returncode == (2 if kind == "bare" else 0), run.stderr
    assert set(requested) == needed
