"""A chat model's built-in cases, and the rounding that has to pass them."""

import numpy as np
import onnx_ir as ir
import pytest

import tabship
from support.files import editing_graph
from tabship.exporter.calibration import calibrate
from tabship.exporter.families.chat.builtin_cases import BuiltinCases
from tabship.exporter.families.chat.conversation import Conversation
from tabship.exporter.families.chat.model import ChatModel
from tabship.exporter.weights import formats
from tiny_chat import TEMPLATE, write_chat


def words(state):
    """They stand in for tokens."""
    return [word for message in Conversation.of(state).messages for word in message["content"].split()]


def sized_for(context):
    return BuiltinCases(lambda state: len(words(state)), context)


def long_cases(context):
    return [case.state for case in sized_for(context).gated if case.name.startswith("long-")]


def test_the_cases_have_thousands_of_tokens_that_do_not_repeat_and_a_long_reply():
    states = long_cases(4096)
    longest = max(map(words, states), key=len)
    assert len(longest) > 1800 and len(set(longest)) > 800
    assert max(len(state["messages"]) for state in states) >= 15
    assert max(state["max_tokens"] for state in states) == 200


@pytest.mark.parametrize("context", [128, 1024])
def test_a_shorter_context_gets_every_long_case_with_room_for_its_reply(context):
    lengths = [len(words(state)) + state["max_tokens"] for state in long_cases(context)]
    assert len(lengths) == 4 and 0.9 * context < max(lengths) <= context


def test_calibration_shares_no_passage_with_the_gate():
    def passages(cases):
        texts = [words(case.state) for case in cases]
        return {tuple(text[start : start + 6]) for text in texts for start in range(len(text) - 5)}

    builtin = sized_for(4096)
    assert passages(builtin.gated) & passages(builtin.calibration()) == set()


def test_a_template_that_takes_one_message_alone_can_be_calibrated(monkeypatch, tmp_path):
    monkeypatch.setattr(calibrate, "MAX_TOKENS", 500)
    template = "{% if messages[1:] %}{{ raise_exception('One at a time.') }}{% endif %}" + TEMPLATE
    export = tabship.export(write_chat(tmp_path / "model", template=template), tmp_path / "export")
    assert export.manifest.calibration.tokens >= 500


def test_a_fault_past_two_thousand_tokens_fails_on_the_built_in_cases(monkeypatch, tmp_path):
    every = ChatModel.builtin_cases
    kept = ("length-1000", "long-documents")
    monkeypatch.setattr(ChatModel, "builtin_cases", lambda self: [case for case in every(self) if case.name in kept])
    checkpoint = write_chat(tmp_path / "model", max_position_embeddings=2304, num_hidden_layers=1)
    export = tabship.export(checkpoint, tmp_path / "export", precision="fp32")
    with editing_graph(export.folder, "model.fp32.onnx") as graph:
        sines = next(node for node in graph if node.op_type == "GroupQueryAttention").inputs[-1]
        damaged = sines.const_value.numpy() * (np.arange(2304) < 2048)[:, None]
        sines.const_value = ir.Tensor(damaged, name=sines.name)
    (verdict,) = tabship.parity(export.folder).verdicts
    assert verdict.status == "failed" and {worst.case for worst in verdict.worst} == {"long-documents"}


@pytest.mark.parametrize(("model_type", "target"), [("llama", "web"), ("qwen2", "portable")])
def test_int8_is_calibrated_unasked_head_and_all(model_type, target, cli, monkeypatch, tmp_path):
    monkeypatch.setattr(calibrate, "MAX_TOKENS", 1000)
    # The vocabulary is then cut in two, as a large one is.
    monkeypatch.setattr(formats, "MAX_SHARD_VALUES", 50_000)
    checkpoint = write_chat(tmp_path / "model", model_type, num_hidden_layers=2)
    (cases := tmp_path / "cases.txt").write_text("Where is my parcel?\n")
    errors, heads = [], []
    for name, flags in (("default", []), ("plain", ["--calibrate", "none"])):
        assert cli("export", checkpoint, "--out", tmp_path / name, "--target", target, *flags).returncode == 0
        (verdict,) = tabship.parity(tmp_path / name, cases=cases).verdicts
        errors.append(verdict.metrics.relative_errors["logits"])
        stored = ir.load(tmp_path / name / "model.int8.onnx").graph.initializers
        head = "head[" if model_type == "qwen2" else "embed["
        heads.append([v.const_value.tobytes() for n, v in stored.items() if n.startswith(head) and n.endswith("#0")])
    assert errors[0] < errors[1]
    assert [ours != plain for ours, plain in zip(*heads, strict=True)] == [True, True]
