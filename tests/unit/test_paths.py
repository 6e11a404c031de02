"""A site's list of paths, and the plan of what a browser runs of them."""

import pytest

from tabship.bundles.check.browsers.interface import Adapter
from tabship.bundles.check.plan import plan_path
from tabship.bundles.site.index import open_site
from tabship.bundles.site.paths import default_path
from tabship.bundles.site.record import unjudged
from tabship.settings.browser import SOFTWARE_SAMPLE_S, BrowserGateSettings

GPU, SOFTWARE = Adapter("a card", False, True), Adapter("a program", True, False)


@pytest.fixture
def model(site):
    return open_site(site).models[0]


def test_paths_are_valid_and_best_first(model):
    whole = [(p.backend, p.engine, p.variant, p.weights, p.compute) for p in model.paths]
    assert whole == [
        *(("webgpu", "kernels", variant, "packed", "fp32") for variant in ("int8", "fp16", "fp32")),
        ("webgpu", "onnxruntime", "int8", "packed", "fp32"),
        ("webgpu", "onnxruntime", "int8", "packed", "fp16"),
        ("webgpu", "onnxruntime", "fp16", "packed", "fp16"),
        ("webgpu", "onnxruntime", "fp16", "packed", "fp32"),
        ("webgpu", "onnxruntime", "fp32", "packed", "fp32"),
        ("wasm", "onnxruntime", "int8", "expanded", "fp32"),
        *(("wasm", "onnxruntime", variant, "packed", "fp32") for variant in ("int8", "fp16", "fp32")),
    ]


def test_the_default_path_follows_the_record(model):
    def taken(backend, *verdicts):
        path = default_path(paths, backend, verdicts)
        return path.variant, path.weights, path.compute

    paths = model.paths
    blanks = {(v.variant, v.weights, v.compute): v for v in unjudged(model, "chromium") if v.backend == "webgpu"}
    failure = blanks["int8", "packed", "fp32"].failed("wrong", "")
    proof = blanks["fp16", "packed", "fp16"].model_copy(update={"status": "passed"})
    assert (taken("webgpu"), taken("wasm")) == (("int8", "packed", "fp32"), ("int8", "expanded", "fp32"))
    assert taken("webgpu", failure) == taken("wasm", failure) == ("fp16", "packed", "fp32")
    assert taken("webgpu", failure, proof) == ("fp16", "packed", "fp32")
    paths = [path for path in paths if path.engine == "onnxruntime"]
    assert taken("webgpu", failure, proof) == ("fp16", "packed", "fp16")


@pytest.mark.parametrize(
    ("adapter", "is_large", "path", "given", "expected"),
    [
        (GPU, True, {}, {}, (None, False)),
        (None, False, {}, {}, "failed"),
        (None, False, {"browser": "webkit"}, {}, "not run"),
        (SOFTWARE, False, {}, {}, (SOFTWARE_SAMPLE_S, False)),
        (SOFTWARE, False, {}, {"backend": "webgpu"}, (None, False)),
        (SOFTWARE, False, {}, {"budget": 5, "software_budget": 200}, (200, False)),
        (SOFTWARE, True, {}, {}, (SOFTWARE_SAMPLE_S, True)),
        (SOFTWARE, True, {}, {"require": "webgpu"}, (None, False)),
        (SOFTWARE, True, {"compute": "fp16"}, {}, "not run"),
        (SOFTWARE, True, {"backend": "wasm"}, {"budget": 5}, (5, False)),
    ],
)
def test_plan(adapter, is_large, path, given, expected, model):
    """A path is either settled at once, or gets its seconds and whether its shortest cases come first."""
    model.multiply_adds_per_token = 10**9 if is_large else 1
    wanted = {"variant": "int8", "compute": "fp32", "weights": "packed", "backend": "webgpu"} | path
    blank = next(
        v for v in unjudged(model, path.get("browser", "chromium")) if wanted.items() <= v.model_dump().items()
    )
    verdict, seconds = plan_path(blank, model, adapter, BrowserGateSettings(**given))
    assert (verdict.status if verdict.reason else (seconds, verdict.shortest_first)) == expected


@pytest.mark.parametrize(("cache", "first"), [([], "packed"), (["present.0.key"], "expanded")])
def test_a_large_encoder_is_expanded_only_by_name_and_a_decoder_always(site, cache, first):
    index = open_site(site)
    model = index.models[0]
    (graph,) = (graph for graph in model.variants[0].graphs if graph.expansion)
    graph.expansion.memory_bytes["wasm"], graph.cache = 2 * 10**9, cache
    model.paths = index.files_of(model).paths()
    assert default_path(model.paths, "wasm", []).weights == first
    (blank,) = (v for v in unjudged(model, "chromium") if v.weights == "expanded")
    assert ("--weights expanded" in blank.reason) == (blank.path in model.spare_paths()) == (first == "packed")
