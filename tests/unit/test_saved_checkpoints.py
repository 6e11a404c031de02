"""Checkpoints as training leaves them: a run's folder, an adapter, a pickle."""

import json
import shutil
from pathlib import Path

import peft
import pytest
import torch
import transformers
from safetensors.torch import load_file
from sentence_transformers import CrossEncoder

import tabship
from support.files import assert_refused, editing_json
from support.text_models import TEXTS, assert_passes, predictions
from tabship.exporter.source import locate
from tiny_text import write_classifier, write_embedder, write_model, write_tagger

CLASSIFYING, GENERATING = transformers.AutoModelForSequenceClassification, transformers.AutoModelForCausalLM


def exported(source, tmp_path):
    return tabship.export(source, tmp_path / "export", precision="fp32").folder


def edit(path, **changes):
    with editing_json(path) as content:
        content.update(changes)


def test_a_runs_best_checkpoint_is_taken_or_else_its_last_whole_one(cli, tmp_path):
    run = tmp_path / "run"
    for seed, step in enumerate((90, 500, 1000, 1500)):
        write_classifier(run / f"checkpoint-{step}", seed=seed)
    for step in (90, 500, 1000):
        (run / f"checkpoint-{step}/trainer_state.json").write_text('{"best_model_checkpoint": null}')
    for name in ("tokenizer.json", "tokenizer_config.json"):
        (run / "checkpoint-1000" / name).rename(run / name)

    def taken():
        done = cli("export", run, "--out", tmp_path / "export", "--precision", "fp32")
        return json.loads((tmp_path / "export/manifest.json").read_text())["source"]["subfolder"], done.stderr

    name, said = taken()
    assert name == "checkpoint-1000" and "checkpoint-1000, the run's last" in said
    edit(run / "checkpoint-1000/trainer_state.json", best_model_checkpoint="C:\\runs\\old\\checkpoint-500")
    assert_passes(tmp_path / "export", TEXTS[:1])
    name, said = taken()
    assert name == "checkpoint-500" and "checkpoint-500, the run's best" in said
    shutil.rmtree(run / "checkpoint-500")
    assert "its best, checkpoint-500, is gone" in taken()[1]
    write_classifier(run)
    assert taken()[0] is None


def trained(base, loader, folder, loading=None, **settings):
    torch.manual_seed(1)
    model = peft.get_peft_model(loader.from_pretrained(base, **loading or {}), peft.LoraConfig(**{"r": 4} | settings))
    with torch.no_grad():
        for weight in model.parameters():
            weight += 0.1 * torch.randn_like(weight) * weight.requires_grad
    model.save_pretrained(folder)
    return model.eval()


def output_of(model, base, name="logits"):
    with torch.no_grad():
        return model(**transformers.AutoTokenizer.from_pretrained(base)(TEXTS[0], return_tensors="pt"))[name][0]


def bare(folder, architecture, loader=transformers.AutoModel):
    write_model(folder, loader, architecture, {}, 0)
    return folder


@pytest.mark.parametrize(
    ("architecture", "saved_as", "settings"),
    [
        ("bert", "AutoModel", {"lora_alpha": 16}),
        ("roberta", "AutoModelForMaskedLM", {"use_rslora": True, "bias": "all"}),
        ("modernbert", "AutoModelForMaskedLM", {"target_modules": ["Wqkv", "Wo"], "use_dora": True}),
        ("distilbert", "AutoModel", {"target_modules": ["q_lin", "word_embeddings"], "alpha_pattern": {"q_lin": 2}}),
        ("bert", "AutoModel", {"lora_bias": True, "rank_pattern": {"value": 2}, "modules_to_save": ["pooler"]}),
    ],
)
def test_an_adapter_is_merged_as_peft_runs_it(architecture, saved_as, settings, tmp_path):
    base = bare(tmp_path / "base", architecture, getattr(transformers, saved_as))
    model = trained(base, CLASSIFYING, tmp_path / "adapter", {"num_labels": 3}, task_type="SEQ_CLS", **settings)
    export = exported(tmp_path / "adapter", tmp_path)
    scores = predictions(export, TEXTS[:1])[0]["scores"]
    assert list(scores.values()) == pytest.approx(output_of(model, base).softmax(0).tolist(), abs=1e-4)
    assert_passes(export, TEXTS[:1])


def test_an_adapter_takes_its_labels_from_a_config_beside_it_and_says_so_without(cli, tmp_path):
    base, adapter = bare(tmp_path / "base", "bert"), tmp_path / "adapter"
    labels = {"id2label": {0: "O", 1: "B-PER", 2: "I-PER"}}
    model = trained(base, transformers.AutoModelForTokenClassification, adapter, labels, task_type="TOKEN_CLS")
    assert "config.save_pretrained" in cli("export", adapter, "--out", tmp_path / "export").stderr
    model.config.save_pretrained(adapter)
    export = exported(adapter, tmp_path)
    assert json.loads((export / "meta.json").read_text())["labels"] == ["O", "B-PER", "I-PER"]
    write_tagger(base)
    assert_refused(cli("parity", export), "has changed since")


def test_an_embedders_adapter_and_a_chat_models(chat_checkpoint, tmp_path):
    base = write_embedder(tmp_path / "base", normalize=False)
    model = trained(base, transformers.AutoModel, tmp_path / "adapter", task_type="FEATURE_EXTRACTION")
    (result,) = predictions(exported(tmp_path / "adapter", tmp_path), TEXTS[:1])
    assert result["embedding"] == pytest.approx(output_of(model, base, "last_hidden_state").mean(0).tolist(), abs=1e-4)

    model = trained(chat_checkpoint, GENERATING, tmp_path / "chat", task_type="CAUSAL_LM")
    located, wanted = locate(str(tmp_path / "chat")), model.merge_and_unload().state_dict()
    assert located.family.name == "chat" and exported(tmp_path / "chat", tmp_path / "again")
    for name, tensor in load_file(located.path / "model.safetensors").items():
        torch.testing.assert_close(tensor, wanted[name])


@pytest.mark.parametrize(
    "settings",
    [{"target_modules": ["embed_tokens"]}, {"target_modules": ["lm_head"]}, {"modules_to_save": ["lm_head"]}],
)
def test_an_adapter_parts_a_tied_embedding_from_its_head(settings, chat_checkpoint, tmp_path):
    assert transformers.AutoConfig.from_pretrained(chat_checkpoint).tie_word_embeddings
    model = trained(chat_checkpoint, GENERATING, tmp_path / "adapter", task_type="CAUSAL_LM", **settings)
    merged = GENERATING.from_pretrained(locate(str(tmp_path / "adapter")).path)
    torch.testing.assert_close(output_of(merged, chat_checkpoint), output_of(model, chat_checkpoint), atol=1e-3, rtol=0)


def test_an_adapter_takes_what_it_lacks_from_its_run_and_then_from_its_base(chat_checkpoint, tmp_path):
    base, run = shutil.copytree(chat_checkpoint, tmp_path / "base"), tmp_path / "run"
    (base / "README.md").write_text("---\nlicense: mit\n---\n")
    (base / "LICENSE").write_text("The base's terms.")
    trained(base, GENERATING, run / "checkpoint-5", task_type="CAUSAL_LM")
    tokenizer = transformers.AutoTokenizer.from_pretrained(base)
    tokenizer.chat_template = "Run: {{ messages[0].content }}"
    tokenizer.save_pretrained(run)
    located = locate(str(run))
    assert transformers.AutoTokenizer.from_pretrained(located.path).chat_template == tokenizer.chat_template
    assert (located.path / "generation_config.json").read_text() == (base / "generation_config.json").read_text()
    assert (located.describe("").license, located.license_file) == ("mit", base / "LICENSE")


def test_a_bases_custom_code_is_refused_whatever_scripts_the_adapter_has(tmp_path):
    base = bare(tmp_path / "base", "bert")
    trained(base, CLASSIFYING, tmp_path / "adapter", task_type="SEQ_CLS")
    edit(base / "config.json", auto_map={"AutoModel": "modeling_own.Own"})
    for path in (base / "modeling_own.py", tmp_path / "adapter/train.py"):
        path.write_text("")
    with pytest.raises(tabship.InputError, match="code"):
        exported(tmp_path / "adapter", tmp_path)


def test_a_cross_encoders_adapter_keeps_its_activation(tmp_path):
    source = write_classifier(tmp_path / "model", "bert", labels=["score"])
    CrossEncoder(str(source), activation_fn=torch.nn.Tanh()).save_pretrained(str(tmp_path / "base"))
    trained(tmp_path / "base", CLASSIFYING, tmp_path / "adapter", task_type="SEQ_CLS")
    assert json.loads((exported(tmp_path / "adapter", tmp_path) / "meta.json").read_text())["activation"] == "tanh"


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"peft_type": "IA3"}, "`peft_type`"),
        ({"init_lora_weights": "pissa"}, "`init_lora_weights`"),
        ({"layer_replication": [[0, 2]]}, "`layer_replication`"),
        ({"base_model_name_or_path": None}, "names no base"),
        ({"base_model_name_or_path": "/no/such/base"}, "`base_model_name_or_path`"),
        ({"base_model_name_or_path": "../other"}, "the model that it was trained on"),
    ],
)
def test_an_adapter_that_cannot_be_followed_is_refused(changes, message, tmp_path):
    trained(bare(tmp_path / "base", "bert"), CLASSIFYING, tmp_path / "adapter", task_type="SEQ_CLS")
    bare(tmp_path / "other", "distilbert")
    edit(tmp_path / "adapter/adapter_config.json", **changes)
    with pytest.raises(tabship.InputError, match=message):
        exported(tmp_path / "adapter", tmp_path)


@pytest.mark.parametrize("form", ["plain", "sharded", "compiled bf16", "before 1.6"])
def test_a_pickle_gives_what_safetensors_give(form, tmp_path):
    source = write_classifier(tmp_path / "model", "bert", dtype=torch.bfloat16 if "bf16" in form else torch.float32)
    expected, state = predictions(exported(source, tmp_path), TEXTS), load_file(source / "model.safetensors")
    (source / "model.safetensors").rename(source / "model.onnx")
    state["bert.embeddings.position_ids"] = torch.arange(128)[None]
    state = {"module._orig_mod." * ("compiled" in form) + name: tensor for name, tensor in state.items()}
    homes = {name: f"part-{n % 2}.bin" if form == "sharded" else "pytorch_model.bin" for n, name in enumerate(state)}
    for file in set(homes.values()):
        own = {name: state[name] for name in state if homes[name] == file}
        torch.save(own, source / file, _use_new_zipfile_serialization=form != "before 1.6")
    if form == "sharded":
        (source / "pytorch_model.bin.index.json").write_text(json.dumps({"weight_map": homes}))
    assert predictions(exported(source, tmp_path), TEXTS) == expected
    assert_passes(tmp_path / "export", TEXTS[:1])


class Touching:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


def test_a_pickles_code_is_never_run(tmp_path):
    source = write_classifier(tmp_path / "model")
    (source / "model.safetensors").unlink()
    for content, message in [({"a": Touching(tmp_path / "ran")}, "never unpickles"), ([1], "map names to tensors")]:
        torch.save(content, source / "pytorch_model.bin")
        with pytest.raises(tabship.InputError, match=message):
            exported(source, tmp_path)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("architecture", "task"),
    [
        ("BertForMaskedLM", "fill-mask"),
        ("BertForMultipleChoice", "a model for multiple choice"),
        ("ViTForImageClassification", "a model for image classification"),
        ("T5ForConditionalGeneration", "sequence-to-sequence"),
        ("BertModel", "has no head"),
    ],
)
def test_a_task_that_tabship_lacks_is_called_by_its_name(architecture, task, tmp_path):
    (tmp_path / "model").mkdir()
    (tmp_path / "model/config.json").write_text(json.dumps({"architectures": [architecture], "model_type": "bert"}))
    with pytest.raises(tabship.InputError, match=task):
        exported(tmp_path / "model", tmp_path)
