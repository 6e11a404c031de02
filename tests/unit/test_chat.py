"""Exporting chat models, and their gate on the CPU."""

import json
import shutil

import numpy as np
import onnx
import onnx_ir as ir
import pytest
import torch
import transformers

import tabship
from support.files import assert_refused, editing_graph, editing_json, editing_weights, reseal
from tabship.exporter.families.chat.model import ChatModel
from tabship.exporter.weights import formats
from tabship.parity.reference.answers_file import Answers
from tiny_chat import END, TEMPLATE, write_chat

YARN = {"rope_type": "yarn", "factor": 4.0, "original_max_position_embeddings": 256}
LLAMA_3_ROPE = {"factor": 8.0, "low_freq_factor": 1.0, "high_freq_factor": 4.0, "original_max_position_embeddings": 64}


@pytest.fixture
def few_prompts(monkeypatch):
    """A short one, and one that is read in two runs."""
    every = ChatModel.builtin_cases
    monkeypatch.setattr(ChatModel, "builtin_cases", lambda self: [every(self)[index] for index in (0, -2)])


@pytest.fixture
def export_copy(chat_export, tmp_path):
    return shutil.copytree(chat_export, tmp_path / "export")


def write_rows(path, *rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


@pytest.mark.parametrize(
    ("model_type", "target", "config"),
    [
        ("llama", "web", {"rope_scaling": {"rope_type": "llama3", **LLAMA_3_ROPE}, "rope_theta": 500.0}),
        ("llama", "web", {"head_dim": 12, "attention_bias": True, "mlp_bias": True}),
        ("llama", "portable", {"rope_scaling": {"rope_type": "linear", "factor": 2.0}}),
        ("qwen2", "web", {"num_attention_heads": 8, "vocab_size": 1280, "rope_scaling": YARN}),
        ("qwen2", "portable", {"num_key_value_heads": 4, "tie_word_embeddings": True, "rope_scaling": YARN}),
    ],
)
@pytest.mark.transformers4
def test_every_precision_gives_transformers_logits(model_type, target, config, few_prompts, monkeypatch, tmp_path):
    # The vocabulary is then cut in two, as a large one is.
    monkeypatch.setattr(formats, "MAX_SHARD_VALUES", 50_000)
    checkpoint = write_chat(tmp_path / "model", model_type, num_hidden_layers=2, **config)
    options = {"precision": "fp32,fp16,int8", "target": target, "fp16_compute": True, "calibrate": False}
    exported = tabship.export(checkpoint, tmp_path / "export", **options)
    report = tabship.parity(exported.folder)
    assert [verdict.reason for verdict in report.verdicts if verdict.status != "passed"] == []
    assert (report.verdicts[1].variant, report.verdicts[1].compute) == ("fp16", "fp16")
    exact = report.verdicts[0].metrics
    assert (exact.decisions, exact.same_texts) == (24, {"reply": 2})
    assert exact.max_logit_diff < 1e-4
    for graph in exported.folder.glob("*.onnx") if target == "portable" else []:
        onnx.checker.check_model(graph)
        assert ir.load(graph).opset_imports == {"": 17}


def test_a_reply_is_the_one_that_transformers_generates(chat_checkpoint, chat_export, tmp_path):
    messages = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Where is my parcel?"}]
    answered = [*messages, {"role": "assistant", "content": "This is not read."}]
    cases = write_rows(tmp_path / "cases.jsonl", {"messages": answered, "max_tokens": 10})
    (found,) = tabship.predict(chat_export, cases, precision="fp16")

    tokenizer = transformers.AutoTokenizer.from_pretrained(chat_checkpoint)
    ids = tokenizer.apply_chat_template(messages, add_generation_prompt=True, return_dict=False)
    network = transformers.AutoModelForCausalLM.from_pretrained(chat_checkpoint)
    written = network.generate(torch.tensor([ids]), max_new_tokens=10, do_sample=False)[0, len(ids) :]
    usage = {"input_tokens": len(ids), "output_tokens": 10}
    assert found == {"text": tokenizer.decode(written, skip_special_tokens=True), "stop": "length", "usage": usage}


def test_a_reply_ends_at_a_token_that_only_the_generation_config_names(chat_checkpoint, chat_export, tmp_path):
    first = next(iter(Answers.open(chat_export / "gate/builtin.jsonl")))
    checkpoint = shutil.copytree(chat_checkpoint, tmp_path / "model")
    (checkpoint / "generation_config.json").write_text(json.dumps({"eos_token_id": [first.outcome.script[2][0]]}))
    exported = tabship.export(checkpoint, tmp_path / "export", precision="fp32")
    (found,) = tabship.predict(exported.folder, write_rows(tmp_path / "cases.jsonl", first.case.state))
    assert (found["stop"], found["usage"]["output_tokens"]) == ("end", 3)


def test_steps_after_a_changed_token_are_still_compared(chat_export):
    steps = sum(len(row.outcome.decisions) for row in Answers.open(chat_export / "gate/builtin.jsonl"))
    rounded = json.loads((chat_export / "gate/parity.json").read_text())["verdicts"][0]
    assert rounded["variant"] == "int8"
    assert rounded["metrics"]["changed_tops"] > 0
    assert rounded["metrics"]["decisions"] == steps > 200


def test_graphs_give_one_row_of_logits_and_store_a_tied_table_once(chat_export):
    manifest = json.loads((chat_export / "manifest.json").read_text())
    for variant, bytes_each in zip(manifest["variants"], (1.2, 2), strict=True):
        assert (
            sum(manifest["files"][name]["bytes"] for name in variant["weights"]) <= bytes_each * manifest["parameters"]
        )
        graph = ir.load(chat_export / variant["graphs"][0]["file"]).graph
        assert list(graph.outputs[-1].shape) == [1, 1, 1200]
        assert len(variant["graphs"][0]["cache"]) == 6


def test_graphs_compute_in_fp32_unless_fp16_is_asked_for(chat_checkpoint, cli, tmp_path):
    def computes(*flags):
        assert cli("export", chat_checkpoint, "--out", tmp_path, "--precision", "fp16", *flags).returncode == 0
        (variant,) = json.loads((tmp_path / "manifest.json").read_text())["variants"]
        return {graph["compute"] for graph in variant["graphs"]}

    assert (computes(), computes("--fp16-compute")) == ({"fp32"}, {"fp16", "fp32"})


def cross_the_caches(graph):
    """The first layer's values go to the second. A prompt that is read in one run never meets them."""
    first, second = [node for node in graph if node.op_type == "GroupQueryAttention"][:2]
    second.replace_input_with(4, first.inputs[4])


def interleave_rope(graph):
    last = [node for node in graph if node.op_type == "GroupQueryAttention"][-1]
    last.attributes.add(ir.AttrInt64("rotary_interleaved", 1))


@pytest.mark.parametrize(("damage", "layer"), [(cross_the_caches, "layers.1"), (interleave_rope, "layers.2")])
def test_a_fault_in_attention_fails_the_gate_and_is_traced_to_its_layer(damage, layer, export_copy, tmp_path):
    with editing_graph(export_copy, "model.fp16.onnx") as graph:
        damage(graph)
    report = tabship.parity(export_copy, cases=write_rows(tmp_path / "a.jsonl", {"prompt": "Hello"}), explain=True)
    (failed,) = (v for v in report.verdicts if v.status == "failed" and v.variant == "fp16")
    assert (failed.compute, failed.explanation.layer) == ("fp32", layer)


def test_another_template_than_the_checkpoints_fails_the_gate(export_copy, tmp_path):
    with editing_json(export_copy / "meta.json") as meta:
        meta["chat_template"] = meta["chat_template"].replace("assistant\n", "assistant:\n")
    reseal(export_copy)
    report = tabship.parity(export_copy, cases=write_rows(tmp_path / "a.jsonl", {"prompt": "Hello"}))
    assert all("tokenized otherwise" in verdict.reason for verdict in report.verdicts)


def test_calibration_on_a_file_passes_and_gives_a_smaller_int4(chat_checkpoint, few_prompts, tmp_path):
    own = write_rows(tmp_path / "own.jsonl", {"prompt": "Is it raining?"}, {"text": "Book a table."})
    options = {"precision": "int8,int4", "calibrate": own}
    exported = tabship.export(chat_checkpoint, tmp_path / "export", **options)
    eight, four = tabship.parity(exported.folder).verdicts
    assert (exported.manifest.calibration.own_cases, eight.status) == (2, "passed")
    assert (four.status, four.download_bytes < eight.download_bytes) == ("passed", True)
    *layers, head = (
        node for node in ir.load(exported.folder / "model.int4.onnx").graph if node.op_type == "MatMulNBits"
    )
    sizes = [node.attributes["K"].value * node.attributes["N"].value for node in layers]
    *widths, head_bits = exported.manifest.calibration.bits["int4"].values()
    assert 5.3 < np.average(widths, weights=sizes) <= 5.5 and head_bits == head.attributes["bits"].value == 8


def test_a_special_token_in_a_message_stays_text(chat_export):
    model = ChatModel(chat_export)
    (row,) = (row for row in Answers.open(chat_export / "gate/builtin.jsonl") if row.case.name == "special-tokens")
    assert END in row.case.state["messages"][0]["content"]
    assert row.outcome.decisions[0].tokens.count(*model.meta.stop_ids) == 1


def test_stored_answers_do_not_depend_on_the_day(few_prompts, tmp_path):
    checkpoint = write_chat(tmp_path / "model", template="Today is {{ strftime_now('%A %d %b %Y') }}. " + TEMPLATE)
    exported = tabship.export(checkpoint, tmp_path / "export", precision="fp32")
    assert tabship.parity(exported.folder).passed
    first = next(iter(Answers.open(exported.folder / "gate/builtin.jsonl"))).outcome.decisions[0]
    assert ChatModel(exported.folder).prompter.decode(first.tokens).startswith("Today is Wednesday 01 Jan 2025. ")


@pytest.mark.transformers4
def test_a_model_without_a_template_continues_text(few_prompts, cli, tmp_path):
    checkpoint = write_chat(tmp_path / "model", template=None)
    run = cli("export", checkpoint, "--out", tmp_path / "export", "--precision", "fp32")
    assert (run.returncode, "has no chat template" in run.stderr) == (0, True)
    assert tabship.parity(tmp_path / "export").passed


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"model_type": "gemma2"}, ["gemma2", "llama or qwen2"]),
        ({"rope_scaling": {"type": "longrope", "factor": 4}}, ["rope_scaling", "longrope"]),
        ({"rope_scaling": {"full_attention": {"rope_type": "default"}}}, ["rope_scaling", "each kind of layer"]),
        ({"is_causal": False}, ["is_causal", "those after it"]),
        ({"partial_rotary_factor": 0.5}, ["partial_rotary_factor", "a part of each head"]),
        ({"per_layer_config": {"1": {"intermediate_size": 8}}}, ["per_layer_config"]),
        ({"sliding_window": 16}, ["sliding_window", "only 16 tokens"]),
        ({"hidden_act": "gelu"}, ["hidden_act", "gelu"]),
        ({"num_key_value_heads": 3}, ["no multiple"]),
        ({"num_hidden_layers": 4}, ["lacks the tensor", "layers.3"]),
        ({"tie_word_embeddings": False}, ["lacks the tensor", "lm_head"]),
        ({"quantization_config": {"bits": 4}}, ["already quantized"]),
    ],
)
def test_a_config_that_cannot_be_followed_is_refused(changes, words, chat_checkpoint, cli, tmp_path):
    checkpoint = shutil.copytree(chat_checkpoint, tmp_path / "model")
    with editing_json(checkpoint / "config.json") as config:
        config.update(changes)
    assert_refused(cli("export", checkpoint, "--out", tmp_path / "export"), *words)


def test_a_broken_template_and_a_foreign_tensor_are_refused(chat_checkpoint, cli, tmp_path):
    checkpoint = shutil.copytree(chat_checkpoint, tmp_path / "model")
    (checkpoint / "chat_template.jinja").write_text("{% for message in messages %}")
    assert_refused(cli("export", checkpoint, "--out", tmp_path / "export"), "chat template")
    with editing_weights(checkpoint) as tensors:
        tensors["model.layers.0.self_attn.q_norm.weight"] = torch.ones(16)
    assert_refused(cli("export", checkpoint, "--out", tmp_path / "export"), "unexpected tensor", "q_norm")


@pytest.mark.parametrize(
    ("row", "words"),
    [
        ({"prompt": 7}, ["Give a prompt as text"]),
        ({"messages": []}, ["messages"]),
        ({"messages": [{"role": "narrator", "content": "Hi"}]}, ["narrator"]),
        ({"messages": [{"role": "user", "content": "Hi"}], "max_tokens": 0}, ["max_tokens"]),
        ({"messages": [{"role": "user", "content": None}]}, ["message 1 has no `content`"]),
        ({"prompt": "Hi", "tools": ["search"]}, ["`tools`", "an object for each"]),
        ({"prompt": "Hi", "chat_template_kwargs": {"continue_final_message": True}}, ["continue_final_message"]),
        ({"prompt": "Hi", "chat_template_kwargs": {"chat_template": "rag"}}, ["no `chat_template` named 'rag'"]),
        ({"state": {"messages": "Hi", "temperature": 1}}, ["nothing reads `temperature`"]),
        ({"prompt": "far too long " * 2000}, ["takes 1 to 1,023"]),
    ],
)
def test_a_bad_case_is_refused_with_its_line(row, words, chat_export, cli, tmp_path):
    cases = write_rows(tmp_path / "cases.jsonl", {"prompt": "Fine"}, row)
    assert_refused(cli("predict", chat_export, "--cases", cases), "line 2", *words)
