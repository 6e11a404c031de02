"""Every encoder that tabship builds takes every task, in every precision, for both targets."""

import json
from functools import partial

import onnx_ir as ir
import pytest

import tabship
from support.text_models import TEXTS, assert_passes, predictions
from tabship.bundles.engines.kernels.plan import plan_of
from tiny_text import write_classifier, write_embedder, write_extractor, write_tagger

ARCHITECTURES = ["bert", "distilbert", "roberta", "xlm-roberta", "modernbert"]
PAIRS = [["Who [PAD] is it?", text] for text in TEXTS]
TASKS = {
    "classifier": (write_classifier, TEXTS + PAIRS),
    "reranker": (partial(write_classifier, labels=["score"]), [["a parcel", TEXTS]]),
    "embedder": (write_embedder, TEXTS),
    "tagger": (write_tagger, TEXTS),
    "extractor": (write_extractor, PAIRS),
}


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_both_targets_give_pytorchs_answers_and_the_kernels_take_the_graph(architecture, task, tmp_path):
    write, states = TASKS[task]
    source = write(tmp_path / "model", architecture=architecture)
    for target in ("portable", "web"):
        export = tabship.export(source, tmp_path / target, precision="fp32", target=target)
        assert export.manifest.variants[0].route == "direct"
        assert_passes(export.folder, states)
    assert plan_of(export.folder / "model.fp32.onnx", "constants").document


@pytest.mark.slow
@pytest.mark.parametrize(
    ("architecture", "task", "target"),
    [("roberta", "tagger", "web"), ("distilbert", "extractor", "portable"), ("xlm-roberta", "reranker", "portable")],
)
def test_fewer_bits_are_smaller_and_further_from_pytorch(architecture, task, target, tmp_path):
    source = TASKS[task][0](tmp_path / "model", architecture=architecture)
    export = tabship.export(source, tmp_path / "export", precision="fp16,int8,int6,int4", calibrate=True, target=target)
    verdicts = [verdict for verdict in tabship.parity(export.folder).verdicts if verdict.compute == "fp32"]
    sizes, errors = [v.download_bytes for v in verdicts], [v.metrics.errors.mean for v in verdicts]
    assert sizes == sorted(sizes, reverse=True) and errors == sorted(errors)
    assert [verdict.status for verdict in verdicts[:3]] == ["passed"] * 3
    if target == "portable":
        assert ir.load(export.folder / "model.int4.onnx").opset_imports == {"": 17}


def test_a_portable_graph_gives_transformers_own_names_for_an_answers_ends(tmp_path):
    export = tabship.export(write_extractor(tmp_path / "model"), tmp_path / "export", target="portable")
    outputs = ir.load(export.folder / "model.int8.onnx").graph.outputs
    assert {value.name for value in outputs} == {"start_logits", "end_logits", "logits"}


@pytest.fixture(scope="module")
def long_source(tmp_path_factory):
    source = write_classifier(tmp_path_factory.mktemp("long") / "model", config={"num_hidden_layers": 2})
    settings = json.loads((source / "tokenizer_config.json").read_text())
    (source / "tokenizer_config.json").write_text(json.dumps(settings | {"model_max_length": 10**30}))
    return source


def test_a_model_reads_as_far_as_its_checkpoint_does(long_source, tmp_path):
    export = tabship.export(long_source, tmp_path / "export", precision="fp32").folder
    assert json.loads((export / "meta.json").read_text())["max_len"] == 8192
    (result,) = predictions(export, [TEXTS[1] * 7])
    assert result["usage"]["input_tokens"] > 2048 and not result["usage"]["truncated"]
    assert_passes(export, [TEXTS[1] * 7, "short"])


def test_max_length_lowers_that_and_nothing_raises_it(long_source, checkpoint, tmp_path):
    export = tabship.export(long_source, tmp_path / "export", precision="fp32", max_length=40).folder
    assert predictions(export, [TEXTS[1]])[0]["usage"] == {"input_tokens": 40, "truncated": True}
    assert_passes(export, TEXTS)
    for source, length, message in [
        (long_source, 8193, "own 8,192"),
        (long_source, 7, "from 8"),
        (checkpoint, 40, "not decision"),
    ]:
        with pytest.raises(tabship.InputError, match=message):
            tabship.export(source, tmp_path / "refused", max_length=length)


@pytest.mark.hub
@pytest.mark.parametrize(
    ("name", "max_bytes"),
    [
        ("distilbert/distilbert-base-uncased-finetuned-sst-2-english", 75e6),
        ("cross-encoder/ms-marco-MiniLM-L6-v2", 26e6),
    ],
)
def test_real_models_in_int8(name, max_bytes, tmp_path):
    export = tabship.export(name, tmp_path / "export")
    assert export.download_bytes(export.manifest.variants[0]) < max_bytes
    states = [*TEXTS, "A warm, funny film.", "Two hours that I will never get back.", ["Who wrote it?", "Ann did."]]
    assert_passes(export.folder, states)
