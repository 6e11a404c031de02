"""Lowers a graph, and runs it through the kernels on software WebGPU and through onnxruntime on the CPU."""

import base64
from pathlib import Path

import numpy as np
import onnx_ir as ir
import onnxruntime

from support.differential import REPOSITORY
from tabship.bundles.engines.kernels.plan import plan_of

_ORIGIN = "http://localhost"
_ROOTS = {"lib": REPOSITORY / "web_template" / "lib", "drivers": REPOSITORY / "tests" / "js" / "drivers", "files": "/"}


def open_kernels_page(page):
    def answer(route):
        root, _, name = route.request.url.removeprefix(f"{_ORIGIN}/").partition("/")
        if root in _ROOTS:
            route.fulfill(path=Path(_ROOTS[root]) / name)
        else:
            route.fulfill(content_type="text/html", body="")

    page.route(f"{_ORIGIN}/**", answer)
    page.goto(f"{_ORIGIN}/")
    page.evaluate("async () => { window.kernels = await import('/drivers/kernels.js'); }")


def write_plan(graph):
    """Gives the address of its folder."""
    plan = plan_of(graph, "constants.data")
    graph.with_name("plan.json").write_bytes(plan.document)
    graph.with_name("constants.data").write_bytes(plan.constants)
    return f"/files{graph.parent}"


def sent(feeds):
    return {
        name: {"type": array.dtype.name, "data": base64.b64encode(array.tobytes()).decode(), "dims": array.shape}
        for name, array in feeds.items()
    }


def _output_names(graph):
    return [value.name for value in ir.load(graph).graph.outputs if not value.name.startswith("present.")]


def on_kernels(page, graph, runs, variants=(None,), parents=None):
    """For each variant, the outputs of each run. A run extends the cache of its parent, by default the run before."""
    parents = parents or range(-1, len(runs) - 1)
    asked = [{"feeds": sent(feeds), "from": parent} for feeds, parent in zip(runs, parents, strict=True)]
    request = {"folder": write_plan(graph), "runs": asked, "names": _output_names(graph), "variants": list(variants)}
    return [
        [
            {name: np.frombuffer(base64.b64decode(x["data"]), np.float32).reshape(x["dims"]) for name, x in run.items()}
            for run in of_variant
        ]
        for of_variant in page.evaluate("(request) => kernels.run(request)", request)
    ]


def on_onnxruntime(graph, runs, parents=None):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    session = onnxruntime.InferenceSession(graph, options)
    empty = {
        value.name: np.zeros([n if isinstance(n, int) else 0 for n in value.shape], np.float32)
        for value in session.get_inputs()
        if value.name.startswith("past.")
    }
    names, results = [value.name for value in session.get_outputs()], []
    for feeds, parent in zip(runs, parents or range(-1, len(runs) - 1), strict=True):
        cache = {name: results[parent][name.replace("past", "present", 1)] for name in empty} if parent >= 0 else empty
        results.append(dict(zip(names, session.run(None, feeds | cache), strict=True)))
    return [{name: result[name] for name in _output_names(graph)} for result in results]


def assert_close(found, expected, tolerance=2e-5):
    """Within a share of the largest value of its own row, so that one huge row hides no other."""
    assert found.shape == expected.shape
    largest = np.abs(expected).max(axis=-1, keepdims=True)
    assert (np.abs(found - expected) / np.maximum(largest, 1e-3)).max() <= tolerance
