"""Checkpoints give the answers of transformers' pipelines, PEFT and laya, or are refused by name."""

import json
import shutil

import laya
import peft
import pytest
import torch
import transformers
from safetensors.torch import load_file, save_file

import tabship
from support.files import QUESTIONS, assert_refused, editing_json, editing_weights
from support.hub_client import point_client_at
from support.mock_hub import hub_handler
from support.optimum_route import NEEDS_OPTIMUM
from support.owners import both_sides
from support.text_models import assert_passes, predictions
from tabship.bundles.serving.server import serving
from tabship.exporter.families.registry import FAMILIES
from tabship.exporter.text.folder import TextFolder
from tiny_text import KINDS, NLI_LABELS, wordpiece_tokenizer, write_classifier, write_embedder

pytestmark = pytest.mark.filterwarnings("ignore:laya")

LONG = "The night ferry left the harbour late. " * 30
TEXTS = ["Charged twice.", " Rain in the west\n", LONG]
ARCHITECTURES = ["modernbert", pytest.param("electra", marks=NEEDS_OPTIMUM)]


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    folder = tmp_path_factory.mktemp("owned")
    write_classifier(folder / "classifier")
    write_embedder(folder / "embedder")
    return folder


@pytest.fixture
def copy(models, tmp_path):
    return lambda kind: shutil.copytree(models / kind, tmp_path / "model")


@pytest.fixture(params=["local", "hub"])
def refuses(request, cli, tmp_path, monkeypatch):
    """From the Hub, the refusal must also come before the weights do."""

    def check(folder, *words, subfolder=""):
        if request.param == "local":
            assert_refused(cli("export", folder / subfolder, "--out", tmp_path / "out"), *words)
            return
        requested = []
        with serving(tmp_path, handler=hub_handler({"owner/model": folder}, requested)) as url:
            point_client_at(monkeypatch, tmp_path / "home", url)
            assert_refused(cli("export", f"owner/model/{subfolder}", "--out", tmp_path / "out"), *words)
        assert not [name for name in requested if name.endswith("model.safetensors")]

    return check


def pipeline_scores(folder):
    rows = transformers.pipeline("text-classification", str(folder), top_k=None)(TEXTS, truncation=True)
    return [{row["label"]: row["score"] for row in each} for each in rows]


def assert_scores(folder, expected):
    for results in both_sides(folder, TEXTS):
        assert [result["scores"] for result in results] == [pytest.approx(each, abs=1e-4) for each in expected]


@pytest.mark.parametrize(
    ("labels", "config"),
    [
        (["LABEL_0"], {}),
        (["LABEL_0"], {"problem_type": "regression"}),
        (["a", "b"], {"hidden_activation": "silu"}),
    ],
)
@pytest.mark.transformers4
def test_scores_are_the_pipelines(labels, config, tmp_path):
    folder = write_classifier(tmp_path / "model", labels=labels, config=config)
    assert_scores(folder, pipeline_scores(folder))


@pytest.mark.parametrize("model_type", ["bert", "modernbert", "llama", "qwen2"])
@pytest.mark.parametrize("named", [None, "PreTrainedTokenizerFast", "BertTokenizer"])
@pytest.mark.transformers4
def test_the_tokenizer_is_the_one_that_autotokenizer_picks(model_type, named, chat_checkpoint, tmp_path):
    is_chat = model_type in ("llama", "qwen2") and named != "BertTokenizer"
    (tmp_path / "config.json").write_text(json.dumps({"model_type": model_type}))
    (transformers.AutoTokenizer.from_pretrained(chat_checkpoint) if is_chat else wordpiece_tokenizer()).save_pretrained(
        tmp_path
    )
    with editing_json(tmp_path / "tokenizer_config.json") as config:
        config |= {"tokenizer_class": named, "do_lower_case": False}
    ours, theirs = TextFolder(tmp_path).tokenizer, transformers.AutoTokenizer.from_pretrained(tmp_path)
    assert type(ours) is type(theirs)
    assert ours("Order 123456 café").input_ids == theirs("Order 123456 café").input_ids


@pytest.mark.parametrize("kind", ["classifier", "embedder", "decision"])
@pytest.mark.parametrize(
    ("key", "value"), [("is_causal", True), ("sliding_window", 3), ("rope_parameters", {"type": "linear", "factor": 4})]
)
def test_encoder_settings_that_a_graph_lacks(kind, key, value, checkpoint, tmp_path):
    if kind == "decision":
        path = shutil.copytree(checkpoint, tmp_path / "model") / "encoder/config.json"
    else:
        path = {"classifier": write_classifier, "embedder": write_embedder}[kind](
            tmp_path / "model", "modernbert"
        ) / "config.json"
    with editing_json(path) as config:
        config[key] = value
    with pytest.raises(tabship.InputError, match=key):
        tabship.export(tmp_path / "model", tmp_path / "out")


@pytest.mark.transformers4
def test_a_decision_models_reference_is_in_fp32_whatever_its_config_names(checkpoint_copy, few_cases, tmp_path):
    with editing_json(checkpoint_copy / "encoder/config.json") as config:
        config["dtype"] = "bfloat16"
    export = tabship.export(checkpoint_copy, tmp_path / "out", precision="fp32")
    assert tabship.parity(export.folder, cases=few_cases).passed


@pytest.mark.transformers4
def test_weights_in_the_file_that_the_config_names(copy, tmp_path):
    folder = copy("classifier")
    stale = pipeline_scores(folder)
    shutil.copy(write_classifier(tmp_path / "other", seed=1) / "model.safetensors", folder / "tuned.safetensors")
    with editing_json(folder / "config.json") as config:
        config["transformers_weights"] = "tuned.safetensors"
    expected = pipeline_scores(folder)
    assert expected != stale
    assert_scores(folder, expected)


@pytest.mark.parametrize("architecture", ARCHITECTURES)
@pytest.mark.transformers4
def test_zero_shot_cuts_only_the_premise_and_finds_its_labels_in_label2id(architecture, tmp_path):
    config = {"label2id": {label: index for index, label in enumerate(NLI_LABELS)}}
    folder = write_classifier(tmp_path / "model", architecture, ["LABEL_0", "LABEL_1", "LABEL_2"], config)
    zero_shot = transformers.pipeline("zero-shot-classification", str(folder))
    template, labels = zero_shot.tokenizer.decode(zero_shot.tokenizer.encode(LONG)[1:66]) + " {}.", ["rain", "money"]
    found = zero_shot(LONG, labels, hypothesis_template=template)
    questions = {"q": {"type": "choice", "instructions": template, "criteria": labels}}
    expected = dict(zip(found["labels"], found["scores"], strict=True))
    for (result,) in both_sides(folder, [LONG], questions):
        assert result["answers"]["q"]["probabilities"] == pytest.approx(expected, abs=1e-4)


def with_adapter(folder):
    model = transformers.AutoModelForSequenceClassification.from_pretrained(folder)
    torch.manual_seed(0)
    config = peft.LoraConfig(task_type="SEQ_CLS", target_modules=["Wqkv"], init_lora_weights=False)
    return peft.get_peft_model(model, config)


@pytest.mark.transformers4
def test_adapter_beside_the_weights_gives_the_pipelines_answers_from_the_hub(copy, tmp_path, monkeypatch):
    folder = copy("classifier")
    plain = pipeline_scores(folder)
    with_adapter(folder).save_pretrained(folder)
    expected = pipeline_scores(folder)
    assert expected != plain
    with serving(tmp_path, handler=hub_handler({"owner/model": folder}, [])) as url:
        point_client_at(monkeypatch, tmp_path / "home", url)
        export = tabship.export("owner/model", tmp_path / "out", precision="fp32").folder
        assert_passes(export, TEXTS)
    scores = [result["scores"] for result in predictions(export, TEXTS)]
    assert scores == [pytest.approx(each, abs=1e-4) for each in expected]


def test_adapter_inside_the_weights(copy, tmp_path):
    model = with_adapter(folder := copy("classifier"))
    save_file(model.state_dict(), folder / "model.safetensors")
    with pytest.raises(tabship.InputError, match="holds an adapter's tensors"):
        tabship.export(folder, tmp_path / "out")


@pytest.mark.parametrize(
    ("kind", "name", "cause"),
    [
        ("embedder", "model_head.pkl", "SetFit"),
        ("embedder", "artifact.metadata", "ColBERT"),
        ("classifier", "classification_head.pt", "larger model"),
        ("classifier", "Head/weights.pt", "larger model"),
        ("chat", "value_head.safetensors", "larger model"),
    ],
)
def test_files_of_a_larger_model(kind, name, cause, copy, chat_checkpoint, refuses, tmp_path):
    folder = shutil.copytree(chat_checkpoint, tmp_path / "model") if kind == "chat" else copy(kind)
    (folder / name).parent.mkdir(exist_ok=True)
    (folder / name).write_text("{}")
    refuses(folder, name, cause)


def test_module_of_a_larger_model(models, refuses, tmp_path):
    shutil.copytree(models / "classifier", tmp_path / "model/0_Transformer")
    (tmp_path / "model/modules.json").write_text('[{"path": "0_Transformer"}, {"path": "1_Scale"}]')
    refuses(tmp_path / "model", "one part of the model", "modules.json", subfolder="0_Transformer")


def test_checkpoints_own_code_is_refused_and_not_run(copy, refuses, tmp_path):
    folder = copy("classifier")
    (folder / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    with editing_json(folder / "config.json") as config:
        config["auto_map"] = {"AutoModelForSequenceClassification": "own.Model"}
    refuses(folder, "auto_map", "own.Model")
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("kind", "tensor"),
    [
        ("embedder", "linear.weight"),
        ("classifier", "cls.weight"),
        pytest.param("electra-embedder", "linear.weight", marks=NEEDS_OPTIMUM),
        pytest.param("electra-classifier", "cls.weight", marks=NEEDS_OPTIMUM),
    ],
)
def test_head_among_the_tensors(kind, tensor, tmp_path):
    with editing_weights(KINDS[kind](tmp_path / "model")) as tensors:
        tensors[tensor] = torch.ones(8, 64)
    with pytest.raises(tabship.InputError, match=f"unexpected tensor, `{tensor}`"):
        tabship.export(tmp_path / "model", tmp_path / "out")


def wrap_names(folder):
    """As if each layer were compiled, and the whole were then run in parallel."""

    def wrapped(name):
        return "module._orig_mod." + name.replace(".1.", ".1._orig_mod.")

    for path in folder.glob("*.safetensors"):
        save_file({wrapped(name): tensor.clone() for name, tensor in load_file(path).items()}, path)
    for path in folder.glob("*.index.json"):
        with editing_json(path) as index:
            index["weight_map"] = {wrapped(name): shard for name, shard in index["weight_map"].items()}


@pytest.mark.parametrize("architecture", ARCHITECTURES)
@pytest.mark.transformers4
def test_shards_of_a_compiled_parallel_classifier(architecture, tmp_path):
    folder = write_classifier(tmp_path / "model", architecture, max_shard_size="200KB")
    expected = pipeline_scores(folder)
    wrap_names(folder)
    assert_scores(folder, expected)


@pytest.mark.transformers4
def test_compiled_parallel_decision_model(checkpoint_copy):
    expected = laya.load(str(checkpoint_copy), device="cpu").predict(TEXTS[0], QUESTIONS)["answers"]["desk"]
    wrap_names(checkpoint_copy)
    for (result,) in both_sides(checkpoint_copy, TEXTS[:1], QUESTIONS):
        assert result["answers"]["desk"]["probabilities"] == pytest.approx(expected["probabilities"], abs=2e-4)


def test_compiled_parallel_chat_model(chat_checkpoint, tmp_path):
    plain, wrapped = (shutil.copytree(chat_checkpoint, tmp_path / name / "model") for name in ("plain", "wrapped"))
    wrap_names(wrapped)
    assert both_sides(wrapped, TEXTS[:1]) == both_sides(plain, TEXTS[:1])


def test_one_tensor_under_two_names(copy, tmp_path):
    with editing_weights(copy("classifier")) as tensors:
        tensors["_orig_mod.classifier.bias"] = tensors["classifier.bias"] + 1
    with pytest.raises(tabship.InputError, match="holds both"):
        tabship.export(tmp_path / "model", tmp_path / "out")


def test_laya_tokenizer_that_keeps_the_end_of_an_option(checkpoint_copy, tmp_path):
    with editing_json(checkpoint_copy / "tokenizer/tokenizer_config.json") as config:
        config["truncation_side"] = "left"
    with pytest.raises(tabship.InputError, match="truncation_side"):
        tabship.export(checkpoint_copy, tmp_path / "out")


@pytest.mark.transformers4
def test_decision_models_answers_are_bound_to_its_tokenizers_settings(checkpoint_copy, few_cases, tmp_path):
    path, out = checkpoint_copy / "tokenizer/tokenizer_config.json", tmp_path / "export"
    with editing_json(path) as config:
        config |= {"tokenizer_class": "TokenizersBackend", "backend": "tokenizers", "extra_special_tokens": ["[MASK]"]}
    first, as_saved = tabship.export(checkpoint_copy, out).manifest, path.read_text()
    laya.load(str(checkpoint_copy), device="cpu")
    assert path.read_text() != as_saved
    assert FAMILIES["decision"].open_checkpoint(checkpoint_copy).sha256() == first.source.sha256

    with editing_json(path) as config:
        config["model_max_length"] = 77
    with pytest.raises(tabship.InputError, match="has changed since"):
        tabship.parity(out, cases=few_cases)
    assert tabship.export(checkpoint_copy, out).manifest.model_sha256 != first.model_sha256


@pytest.mark.parametrize("family", ["embedder", "classifier", "decision"])
def test_every_file_of_settings_is_in_the_digest(family, checkpoint, tmp_path):
    folder = tmp_path / "model"
    if family == "decision":
        shutil.copytree(checkpoint, folder)
        (folder / "tokenizer/added_tokens.json").write_text("{}")
    elif family == "embedder":
        (write_embedder(folder, dense=8) / "3_Normalize").mkdir()
        (folder / "3_Normalize/config.json").write_text("{}")
    else:
        write_classifier(folder)
        (folder / "modules.json").write_text('[{"path": "", "type": "sentence_transformers.models.Transformer"}]')
        (folder / "sentence_bert_config.json").write_text('{"transformer_task": "sequence-classification"}')
        (folder / "config_sentence_transformers.json").write_text('{"model_type": "CrossEncoder"}')
    digests = [FAMILIES[family].open_checkpoint(folder).sha256()]
    for path in folder.rglob("*.json"):
        with editing_json(path) as content:
            (content[0] if isinstance(content, list) else content)["note"] = 0
        digests.append(FAMILIES[family].open_checkpoint(folder).sha256())
    assert len(set(digests)) == len(digests) > 5
