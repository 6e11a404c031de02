"""The facts about a model's files, whether they are an export's or a site's."""

import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

import onnx
from pydantic import BaseModel

from tabship.bundles import parts
from tabship.bundles.assemble import RUNTIMES, TEMPLATE
from tabship.bundles.footprint import PHONE_BYTES, Footprint, Load
from tabship.bundles.site import VERDICTS_NAME, open_site
from tabship.bundles.widening import widened_graph
from tabship.core.manifest import Precision, Provenance, Target, Variant
from tabship.parity.verdicts import Report, Verdict

_BACKEND_NAMES = {"webgpu": "WebGPU", "wasm": "WASM"}


class VariantFacts(BaseModel):
    precision: Precision
    weight_bytes: int
    largest_tensor_bytes: int
    operators: dict[str, int]
    """Nodes by operator, the most frequent first, in the graph that computes in fp32 and as the page is given it."""
    loads: list[Load]


class ModelFacts(BaseModel):
    name: str
    family: str
    target: Target
    revision: str | None
    license: str | None
    parameters: int
    asset_bytes: int
    """The tokenizer, the heads and whatever else all variants share."""
    variants: list[VariantFacts]

    def warnings(self) -> Iterator[str]:
        for variant in self.variants:
            if over := [load for load in variant.loads if load.estimated_memory_bytes > PHONE_BYTES]:
                needs = (f"{o.estimated_memory_bytes / 1e9:.2f} GB on {_BACKEND_NAMES[o.backend]}" for o in over)
                remedy = "Use a smaller model for phones." if variant.precision == "int8" else "int8 needs less."
                yield (
                    f"{variant.precision} of {self.name} needs about {' and '.join(needs)}. A phone ends a tab at "
                    f"{PHONE_BYTES / 1e9:g} GB, or sooner. {remedy}"
                )


def site_facts(folder: Path) -> Iterator[ModelFacts]:
    site = open_site(folder)
    verdicts = Report.read(folder / VERDICTS_NAME, "Run `tabship bundle` again.").verdicts
    for model in site.models:
        graphs = [graph for variant in model.variants for graph in variant.whole_graphs]
        footprint = Footprint(
            variants=model.variants,
            assets=model.assets,
            file_bytes={name: file.bytes for name, file in model.files.items()},
            widened={graph.file for graph in graphs if graph.widen},
            runtime_bytes={backend: runtime.binary.bytes for backend, runtime in site.runtimes.items()},
            verdicts=[verdict for verdict in verdicts if verdict.model == model.name],
        )
        with tempfile.TemporaryDirectory(prefix="tabship-") as scratch:
            joined = Path(scratch) / "graph.onnx"
            operators = {}
            for graph in graphs:
                parts.rejoin(folder, model.files[graph.file], joined)
                operators[graph.file] = _operators(joined.read_bytes())
        source = model.source.model_copy(update={"name": model.name})
        yield _facts(source, model.family, model.target, model.parameters, footprint, operators)


def exported_facts(
    folder: Path,
    source: Provenance,
    family: str,
    target: Target,
    parameters: int,
    assets: Sequence[str],
    variants: Sequence[Variant],
    verdicts: Sequence[Verdict] = (),
) -> ModelFacts:
    """The files in `folder`, as `bundle` would put them in a site."""
    names = [graph.file for variant in variants for graph in variant.whole_graphs]
    widened = {name: graph for name in names if (graph := widened_graph(folder / name))}
    sizes = {path.name: path.stat().st_size for path in folder.iterdir()}
    footprint = Footprint(
        variants=variants,
        assets=assets,
        file_bytes=sizes | {name: len(graph) for name, graph in widened.items()},
        widened=set(widened),
        runtime_bytes={backend: (TEMPLATE / f"{stem}.wasm").stat().st_size for backend, (_, stem) in RUNTIMES.items()},
        verdicts=verdicts,
    )
    operators = {name: _operators(widened.get(name) or (folder / name).read_bytes()) for name in names}
    return _facts(source, family, target, parameters, footprint, operators)


def _operators(graph: bytes) -> dict[str, int]:
    nodes = onnx.load_model_from_string(graph).graph.node
    return dict(Counter(".".join(filter(None, (node.domain, node.op_type))) for node in nodes).most_common())


def _facts(
    source: Provenance,
    family: str,
    target: Target,
    parameters: int,
    footprint: Footprint,
    operators: dict[str, dict[str, int]],
) -> ModelFacts:
    variants = [
        VariantFacts(
            precision=variant.precision,
            weight_bytes=footprint.weight_bytes(variant),
            largest_tensor_bytes=variant.largest_tensor_bytes,
            operators=operators[footprint.graph(variant, "wasm").file],
            loads=list(footprint.loads(variant)),
        )
        for variant in footprint.variants
    ]
    return ModelFacts(
        name=source.name,
        family=family,
        target=target,
        revision=source.revision,
        license=source.license,
        parameters=parameters,
        asset_bytes=sum(footprint.file_bytes[name] for name in footprint.assets),
        variants=variants,
    )
