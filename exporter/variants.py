"""Writing one variant: its weights once, and a graph for each way of computing over them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from tabship.core.errors import InputError
from tabship.core.manifest import Graph, Variant
from tabship.core.names import NARROW_PRECISIONS, Compute, Precision, Target
from tabship.exporter.families.protocol import PRESENT, Answer, ExportOptions, RunGraph
from tabship.exporter.graph.builder import Builder
from tabship.exporter.graph.layers import Layers
from tabship.exporter.tensors import Tensors
from tabship.exporter.weights.formats import WeightFormat
from tabship.exporter.weights.registry import WEIGHT_FORMATS, Formats
from tabship.exporter.weights.store import WeightStore
from tabship.exporter.weights.tuning import Tuning

# Protobuf ends at 2 GiB, and the nodes and small tensors need some of that.
MAX_SINGLE_FILE_BYTES = 2_000_000_000

BuildGraph = Callable[[Layers], None]
"""Adds a model's inputs, nodes and outputs to `layers.builder`."""


def planned_graphs(precision: Precision, computes: Sequence[Compute], with_fp16: bool) -> list[Graph]:
    stem = f"model.{precision}"
    main, *others = (compute for compute in computes if compute != "fp16" or with_fp16)
    graphs = [Graph(file=f"{stem}.onnx", compute=main)]
    graphs += [Graph(file=f"{stem}.compute-{compute}.onnx", compute=compute) for compute in others]
    return graphs


class Rehearsal(NamedTuple):
    """A graph over the same matrices that shows calibration more in a run, and how to put a case to it."""

    build: BuildGraph
    answerer: Callable[[Any, RunGraph, Target], Answer]
    """As `Model.answerer`, with the family's own model first."""


@dataclass(frozen=True)
class Blueprint:
    """A model whose graphs are written straight from its weights."""

    options: ExportOptions
    tensors: Tensors
    build: BuildGraph
    formats: Formats = field(default_factory=lambda: WEIGHT_FORMATS)
    single_file: bool = False
    """One graph that holds its weights. It computes in fp32, the one arithmetic that every backend has."""
    only_gaps_count: bool = False
    """The first output is rows of logits for a softmax, so an error that a whole row shares does no harm."""
    rehearsal: Rehearsal | None = None
    kept_ids: Sequence[int] | None = None
    """The only tokens whose embeddings are stored, if `--scripts` leaves any out."""
    extra_bits: float = 0
    """For each weight of int4, beyond what is usual for a model of this size."""

    def write(self, folder: Path, precision: Precision, tuning: Tuning | None = None) -> Variant:
        store = WeightStore(folder, f"model.{precision}")
        weights = self.formats[precision, self.options.target](store, tuning)
        computes: Sequence[Compute] = ["fp32"] if self.single_file else weights.computes
        # The kernels run every graph for the web, and need no fp16 arithmetic to keep its weights small.
        asked, is_portable = self.options.fp16_compute, self.options.target != "web"
        graphs = planned_graphs(precision, computes, is_portable if asked is None else asked)
        for graph in graphs:
            builder = self.built(weights, graph.compute)
            if self.single_file:
                _require_one_file(graph, sum((folder / name).stat().st_size for name in store.files))
            builder.save(folder / graph.file, self_contained=self.single_file)
            graph.cache = [name for name in builder.output_names if name.startswith(PRESENT)]
        variant = Variant(
            precision=precision,
            weights=store.files,
            graphs=graphs,
            largest_tensor_bytes=store.largest_tensor_bytes,
            calibrated=tuning is not None,
            narrow=store.narrow if precision in NARROW_PRECISIONS else {},
        )
        if self.single_file:
            store.delete()
            # The runtime widens fp16 weights as it loads them.
            variant.weights, variant.largest_tensor_bytes = [], 2 * store.largest_tensor_bytes
        return variant

    def built(self, weights: WeightFormat, compute: Compute = "fp32") -> Builder:
        builder = Builder(compute)
        self.build(Layers(builder, self.options.target, self.tensors, weights, self.kept_ids))
        return builder


def _require_one_file(graph: Graph, size_bytes: int) -> None:
    if size_bytes > MAX_SINGLE_FILE_BYTES:
        raise InputError(
            f"{graph.file} would hold {size_bytes:,} bytes of weights, and one ONNX file takes at most "
            f"{MAX_SINGLE_FILE_BYTES:,}. Use a smaller --precision, or --target web, which keeps weights apart."
        )
