"""Embedders and rerankers that sentence-transformers saved give that library's own answers."""

import json
import shutil

import numpy as np
import pytest
import torch
from sentence_transformers import CrossEncoder, SentenceTransformer, SparseEncoder
from sentence_transformers.sentence_transformer.modules import (
    Dense,
    Dropout,
    LayerNorm,
    Normalize,
    Pooling,
    Router,
    Transformer,
)
from sentence_transformers.sparse_encoder.modules import SpladePooling

import tabship
from support.files import editing_json
from support.optimum_route import NEEDS_OPTIMUM
from support.owners import both_sides
from tiny_text import NLI_LABELS, write_classifier, write_embedder

LONG = "The night ferry left the harbour late. " * 30
TEXTS = ["Charged TWICE.", "", " Rain in the west\n", "\x1fA [MASK] ΟΔΟΣ\ufeff", LONG]
PAIRS = [["Is it late?", " The ferry left.\n"], [" Where?", ""], ["Why?", LONG], [LONG, LONG]]
PROMPTS = {"prompts": {"query": "Find this: ", "document": "Text: "}, "default_prompt_name": "query"}
SETTINGS, ENCODER = "config_sentence_transformers.json", "sentence_bert_config.json"
WIDTH = 64
# New in version 6.
RESIDUAL = {"use_residual": True} if "use_residual" in Dense.config_keys else {}
TRACED = pytest.param("electra", marks=NEEDS_OPTIMUM)


@pytest.fixture(scope="module")
def encoder(tmp_path_factory):
    """Gives the library's module for a tiny encoder."""
    folder = tmp_path_factory.mktemp("encoders")

    def load(architecture="modernbert", **options):
        if not (folder / architecture).exists():
            write_embedder(folder / architecture, architecture)
        torch.manual_seed(0)
        return Transformer(str(folder / architecture), **options)

    return load


def layer_norm(width):
    module = LayerNorm(width)
    for weight in module.parameters():
        torch.nn.init.normal_(weight)
    return module


def saved(model, tmp_path):
    model.save(str(tmp_path / "model"), create_model_card=False)
    return tmp_path / "model"


def assert_same_vectors(folder, target="web", tidy=str):
    expected = SentenceTransformer(str(folder), device="cpu").encode([tidy(text) for text in TEXTS])
    for results in both_sides(folder, TEXTS, target=target):
        np.testing.assert_allclose([result["embedding"] for result in results], expected, atol=1e-4)


def assert_same_scores(folder, tidy=str, **options):
    pairs = [[tidy(text) for text in pair] for pair in PAIRS]
    expected = CrossEncoder(str(folder), device="cpu").predict(pairs, **options).reshape(len(PAIRS), -1)
    for results in both_sides(folder, PAIRS):
        np.testing.assert_allclose([[*result["scores"].values()] for result in results], expected, atol=1e-4)
    assert json.loads((folder.with_name("export-web") / "meta.json").read_text())["pairs"]


@pytest.mark.parametrize("architecture", ["modernbert", "bert", TRACED])
@pytest.mark.transformers4
def test_every_module_with_a_prompt_a_length_and_fewer_dimensions(architecture, encoder, tmp_path):
    modules = [
        encoder(architecture, max_seq_length=40, do_lower_case=True),
        Pooling(WIDTH, "mean"),
        Normalize(),
        Dense(WIDTH, 32, **RESIDUAL),
        Dropout(),
        layer_norm(32),
        Dense(32, 32, bias=False, activation_function=torch.nn.GELU(), **RESIDUAL),
        Normalize(),
    ]
    model = SentenceTransformer(modules=modules, truncate_dim=20, similarity_fn_name="dot", **PROMPTS)
    assert_same_vectors(saved(model, tmp_path))
    meta = json.loads((tmp_path / "export-web/meta.json").read_text())
    assert [meta[key] for key in ("dimensions", "normalize", "similarity", "max_len")] == [20, False, "dot", 40]


@pytest.mark.parametrize(
    ("architecture", "mode"),
    [
        *(("modernbert", mode) for mode in ("mean", "mean_sqrt_len_tokens", "weightedmean", "lasttoken")),
        pytest.param("electra", "weightedmean", marks=NEEDS_OPTIMUM),
    ],
)
@pytest.mark.transformers4
def test_a_prompt_that_is_not_pooled(architecture, mode, encoder, tmp_path):
    modules = [encoder(architecture), Pooling(WIDTH, mode, include_prompt=False)]
    folder = saved(SentenceTransformer(modules=modules, **PROMPTS), tmp_path)
    for target in ("web", "portable"):
        assert_same_vectors(folder, target)


@pytest.mark.parametrize(
    "settings",
    [
        {"do_lower_case": True},
        {"max_seq_length": 50, "tokenizer_args": {"model_max_length": 30}},
        {"max_seq_length": 50, "processing_kwargs": {"text": {"max_length": 20, "truncation": True}}},
    ],
)
@pytest.mark.transformers4
def test_settings_written_into_the_encoders_file(settings, encoder, tmp_path):
    folder = saved(SentenceTransformer(modules=[encoder(), Pooling(WIDTH, "cls")]), tmp_path)
    with editing_json(folder / ENCODER) as stored:
        stored |= settings
    assert_same_vectors(folder)


@pytest.mark.parametrize(("version", "tidy"), [("5.3.0", lambda text: text.strip().lower()), ("5.4.0", str)])
@pytest.mark.transformers4
def test_texts_are_tidied_as_by_the_version_that_saved_the_model(version, tidy, encoder, tmp_path):
    """Until 5.4 the library stripped and lowered a text in Python. Today's is given texts that already are."""
    folder = saved(SentenceTransformer(modules=[encoder(), Pooling(WIDTH)]), tmp_path)
    with editing_json(folder / SETTINGS) as settings, editing_json(folder / ENCODER) as stored:
        settings["__version__"]["sentence_transformers"] = version
        stored["do_lower_case"] = True
    assert_same_vectors(folder, tidy=tidy)


@pytest.mark.parametrize(
    ("architecture", "labels", "options", "predicting"),
    [
        ("modernbert", ["LABEL_0"], {"max_length": 40, **PROMPTS}, {}),
        ("modernbert", ["LABEL_0"], {"activation_fn": torch.nn.Identity()}, {}),
        ("modernbert", ["LABEL_0"], {"activation_fn": torch.nn.Tanh()}, {}),
        ("modernbert", NLI_LABELS, PROMPTS, {"apply_softmax": True}),
        ("modernbert", NLI_LABELS, {"activation_fn": torch.nn.Sigmoid()}, {}),
        pytest.param("electra", ["LABEL_0"], PROMPTS, {}, marks=NEEDS_OPTIMUM),
    ],
)
@pytest.mark.transformers4
def test_rerankers_prompt_length_and_activation(architecture, labels, options, predicting, tmp_path):
    base = write_classifier(tmp_path / "base", architecture, labels)
    assert_same_scores(saved(CrossEncoder(str(base), **options), tmp_path), **predicting)


@pytest.mark.parametrize(
    ("config", "tidy"),
    [
        ({"sentence_transformers": {"version": "4.1.0"}, "problem_type": "regression"}, str),
        ({"sentence_transformers": {"activation_fn": "torch.nn.modules.linear.Identity"}}, str),
        # Version 3 stripped both texts.
        ({"sbert_ce_default_activation_function": "torch.nn.modules.linear.Identity"}, str.strip),
    ],
)
@pytest.mark.transformers4
def test_rerankers_that_keep_their_settings_in_the_config(config, tidy, tmp_path):
    assert_same_scores(write_classifier(tmp_path / "model", labels=["LABEL_0"], config=config), tidy)


@pytest.mark.parametrize("architecture", ["modernbert", TRACED])
@pytest.mark.transformers4
def test_reranker_whose_head_is_in_its_modules(architecture, encoder, tmp_path):
    modules = [
        encoder(architecture),
        Pooling(WIDTH, "cls"),
        Dense(WIDTH, WIDTH, bias=False, activation_function=torch.nn.GELU()),
        layer_norm(WIDTH),
        Dense(WIDTH, 1, activation_function=torch.nn.Identity(), module_output_name="scores"),
    ]
    assert_same_scores(saved(CrossEncoder(modules=modules), tmp_path))


def refused(folder, cause):
    with pytest.raises(tabship.InputError, match=cause):
        tabship.export(folder, folder.with_name("export"))


@pytest.mark.transformers4
def test_router_and_each_of_its_routes_are_refused(encoder, tmp_path):
    router = Router.for_query_document([encoder(), Pooling(WIDTH)], [encoder(), Pooling(WIDTH, "cls")])
    folder = saved(SentenceTransformer(modules=[router]), tmp_path)
    refused(folder, "Router sends queries and documents through different modules")
    refused(folder / "query_0_Transformer", "one part of the model that .*router_config.json")


@pytest.mark.parametrize("padding", [{"padding": "max_length"}, {"pad_to_multiple_of": 16}])
def test_padding_that_moves_every_text_is_refused(padding, encoder, tmp_path):
    folder = saved(SentenceTransformer(modules=[encoder("bert"), Pooling(WIDTH)]), tmp_path)
    with editing_json(folder / ENCODER) as settings:
        settings["processing_kwargs"] = {"text": padding}
    assert_same_vectors(folder)
    with editing_json(folder / "tokenizer_config.json") as settings:
        settings["padding_side"] = "left"
    refused(folder, f"`{next(iter(padding))}`.* on the left")


@pytest.mark.transformers4
def test_sparse_encoder_is_refused(encoder, tmp_path):
    model = SparseEncoder(modules=[encoder(transformer_task="fill-mask"), SpladePooling()])
    refused(saved(model, tmp_path), "SparseEncoder, which gives a weight for each word")


@pytest.mark.transformers4
def test_encoder_that_was_a_classifier(tmp_path):
    """Its config may still name that class. modules.json decides, unless the weights have the head as well."""
    base = write_classifier(tmp_path / "base")
    folder = saved(SentenceTransformer(str(base)), tmp_path)
    shutil.copy(base / "config.json", folder)
    assert_same_vectors(folder)
    shutil.copy(base / "model.safetensors", folder)
    refused(folder, "unexpected tensor, `classifier.bias`")
