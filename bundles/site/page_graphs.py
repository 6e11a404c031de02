"""The graphs that a site gives the page: an export's own, widened or expanded, and their plans for the kernels."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from tabship.bundles.site.footprint import MAX_WASM_BYTES, expanded_memory_bytes
from tabship.bundles.site.index import Expansion, Kernels, SiteGraph, SiteVariant
from tabship.core.manifest import Variant
from tabship.core.names import Precision

ProbeLogits = Mapping[Precision, list[float]]


@dataclass
class PageGraphs:
    variants: list[SiteVariant] = field(default_factory=list)
    files: dict[str, bytes] = field(default_factory=dict)
    """Those that the export lacks, or holds in another form."""


def page_graphs(folder: Path, variants: Sequence[Variant], probe_logits: ProbeLogits) -> PageGraphs:
    """Each variant's packed graphs come before its expanded ones."""
    found = PageGraphs()
    for variant in variants:
        graphs = [
            SiteGraph(**graph.model_dump(), widen=False, probe_logits=probe_logits[variant.precision])
            for graph in variant.graphs
        ]
        for graph in (graph for graph in graphs if graph.compute == "fp32"):
            _lower(folder, graph, found.files)
        if variant.precision == "fp16":
            _widen(folder, graphs, found.files)
        elif variant.precision != "fp32" and variant.weights:
            graphs += list(_expanded(folder, graphs, found.files))
        found.variants.append(
            SiteVariant(**variant.model_dump(exclude={"graphs", "narrow", "rounding"}), graphs=graphs)
        )
    return found


def _lower(folder: Path, graph: SiteGraph, files: dict[str, bytes]) -> None:
    # Here and below, because onnx_ir takes over a second to import.
    from tabship.bundles.engines.kernels.expressions import NotLowerable
    from tabship.bundles.engines.kernels.plan import plan_of

    stem = f"{graph.file.removesuffix('.onnx')}.kernels"
    try:
        plan = plan_of(folder / graph.file, f"{stem}.data")
    except NotLowerable as cause:
        graph.not_lowered = str(cause)
        return
    graph.kernels = Kernels(
        plan=f"{stem}.json", constants=f"{stem}.data", largest_buffer_bytes=plan.largest_buffer_bytes
    )
    files[graph.kernels.plan], files[graph.kernels.constants] = plan.document, plan.constants


def _widen(folder: Path, graphs: list[SiteGraph], files: dict[str, bytes]) -> None:
    from tabship.exporter.passes.weight_widening import widened_graph

    for graph in graphs:
        if widened := widened_graph(folder / graph.file):
            graph.widen, files[graph.file] = True, widened


def _expanded(folder: Path, graphs: list[SiteGraph], files: dict[str, bytes]) -> Iterator[SiteGraph]:
    from tabship.exporter.passes.weight_expansion import expanded_graph

    for graph in graphs:
        if graph.compute != "fp32" or not (expanded := expanded_graph(folder / graph.file)):
            continue
        memory_bytes = expanded_memory_bytes(sum(expanded.tensor_bytes))
        if memory_bytes > MAX_WASM_BYTES:
            continue
        stem = f"{graph.file.removesuffix('.onnx')}.expanded"
        expansion = Expansion(plan=f"{stem}.json", memory_bytes={"wasm": memory_bytes})
        files[f"{stem}.onnx"], files[expansion.plan] = expanded.graph, expanded.plan.model_dump_json().encode()
        changes = {"weights": "expanded", "expansion": expansion, "kernels": None, "not_lowered": None}
        yield graph.model_copy(update={"file": f"{stem}.onnx", **changes})
