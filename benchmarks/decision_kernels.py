"""Ways to multiply by the same int8 download on WebGPU, each with its error and its speed."""

import shutil
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import onnx_ir as ir

from decision_fidelity import compare, pytorch_answers
from decision_latency import GRAPH_SCRIPT, files_of, loads_for, plain_feeds, repeats
from decision_work import Entrant, Kernel, Work
from harness import Call, open_bench
from tabship.commands.opened_export import OpenedExport
from tabship.core.manifest import pick_variant
from tabship.core.progress import SILENT
from tabship.exporter.families.protocol import Arrays
from tabship.exporter.passes.weight_expansion import expanded_graph

_GRAPH_NAME, _NIBBLES_NAME = "option.onnx", "nibbles.data"
# The first layers are the ones that rounding moves most, so each row spares more of them.
_ROUNDED_SHARES = {"all products": 1, "the last three quarters": 0.75, "the last half": 0.5}


def _products(graph: ir.Graph) -> list[ir.Node]:
    return [node for node in graph if node.op_type == "MatMulNBits" and node.attributes["bits"].value == 8]


def round_activations(graph: ir.Graph, share: float) -> None:
    """Let the last `share` of the products round their inputs to 8 bits. The runtime does so where their sizes suit."""
    products = _products(graph)
    for node in products[round(len(products) * (1 - share)) :]:
        node.attributes["accuracy_level"] = ir.AttrInt64("accuracy_level", 4)


def split_into_nibbles(graph: ir.Graph) -> None:
    """A stored byte less 128 is 16 × (its high half − 8) + its low half, so two 4-bit products give the same sum."""
    for node in _products(graph):
        x, stored, scales = node.inputs
        assert stored and stored.const_value and scales and scales.dtype
        values, tape = stored.const_value.numpy(), ir.tape.Tape()

        def constant(array: Any, name: str, tape: ir.tape.Tape = tape, node: ir.Node = node) -> ir.Value:
            return tape.initializer(ir.tensor(array), f"{node.name}/{name}")

        high, low = (half[..., ::2] | half[..., 1::2] << 4 for half in (values >> 4, values & 15))
        zeros = constant(np.zeros((len(values), -(-values.shape[1] // 2)), np.uint8), "zero_points")
        sixteenfold = tape.op("Mul", [scales, constant(np.array(16, scales.dtype.numpy()), "16")])
        sizes = {name: attribute.value for name, attribute in node.attributes.items()} | {"bits": 4}
        halves = [
            tape.op("MatMulNBits", [x, *operands], sizes, domain=node.domain)
            for operands in ((constant(high, "high"), sixteenfold), (constant(low, "low"), scales, zeros))
        ]
        total = tape.op("Add", halves)
        ir.convenience.replace_nodes_and_values(graph, node, [node], tape.nodes, node.outputs, [total])
        for value in tape.initializers:
            graph.register_initializer(value)
        if not stored.uses():
            del graph.initializers[str(stored.name)]


def _options(work: Work, has_fp16: bool) -> Iterator[tuple[str, Entrant, Any]]:
    """Each option's files last until the next is asked for. The third value is an expanded graph's plan."""
    ours, folder = work.shipped_int8(), work.folder / "kernels"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    for name in ours.weights:
        shutil.copyfile(ours.folder / name, folder / name)
    option, path = replace(ours, folder=folder, graph=_GRAPH_NAME), folder / _GRAPH_NAME

    def rewritten(change: Callable[[ir.Graph], None]) -> ir.Model:
        model = ir.load(ours.folder / ours.graph)
        change(model.graph)
        return model

    for graph in pick_variant(work.shipped().manifest.variants, "int8").whole_graphs:
        if graph.compute == "fp32" or has_fp16:
            yield f"packed, {graph.compute}", replace(ours, graph=graph.file), None
            expanded = expanded_graph(ours.folder / graph.file)
            assert expanded
            path.write_bytes(expanded.graph)
            yield f"expanded, {graph.compute}", option, expanded.plan.model_dump()
    for name, share in _ROUNDED_SHARES.items():
        path.write_bytes(ir.to_proto(rewritten(partial(round_activations, share=share))).SerializeToString())
        yield f"`accuracy_level=4` on {name}", option, None
    ir.save(rewritten(split_into_nibbles), path, external_data=_NIBBLES_NAME)
    yield "two 4-bit products", replace(option, weights=[_NIBBLES_NAME]), None
    shutil.rmtree(folder)


def _run_in_tab(call: Call, feeds: Arrays) -> Arrays:
    outputs = call("run", {"feeds": plain_feeds([feeds])[0]})
    return {name: np.array(found["values"], np.float32).reshape(found["dims"]) for name, found in outputs.items()}


def measure(work: Work, files: Sequence[Path], calls: int | None, on_software: bool) -> list[Kernel]:
    """Empty without a hardware GPU, unless `on_software`, whose times mean nothing."""
    export, kernels = work.shipped(), []
    with open_bench(work.folder) as bench:
        if not (adapter := bench.chromium.adapter) or (adapter.software and not on_software):
            return []
        rows, model = pytorch_answers(export, files, work.folder), OpenedExport(export, None, SILENT).model
        timing = {"loads": loads_for(work, "web"), **repeats("webgpu", calls)}
        for name, entrant, plan in _options(work, adapter.fp16):
            with bench.tab(GRAPH_SCRIPT, "webgpu") as call:
                call("open", files_of(bench, entrant) | {"plan": plan})
                fidelity = compare(model.answerer(partial(_run_in_tab, call), "web"), rows)
                median_ms = call("time", timing)
            kernels.append(Kernel(name=name, device=bench.device("webgpu"), fidelity=fidelity, median_ms=median_ms))
            print(name, *fidelity.cells(), median_ms, sep="; ", file=sys.stderr)
    return kernels
