"""The facts about a model's files, whether they are an export's or a site's."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

import onnx
from pydantic import BaseModel

from tabship.bundles.engines.onnxruntime import RUNTIMES
from tabship.bundles.site import parts
from tabship.bundles.site.assemble import TEMPLATE
from tabship.bundles.site.footprint import PHONE_BYTES, Footprint, Load
from tabship.bundles.site.index import VERDICTS_NAME, open_site
from tabship.bundles.site.page_graphs import page_graphs
from tabship.bundles.site.paths import ModelFiles
from tabship.core.bit_packing import saved_bytes
from tabship.core.held_files import scratch_folder
from tabship.core.manifest import Provenance, Variant
from tabship.core.names import BACKEND_NAMES, Precision, Target
from tabship.parity.verdicts.verdict import Report, Verdict

_FOR_PHONES = {"int8": "int4 needs less.", "int6": "int4 needs less.", "int4": "Use a smaller model for phones."}


class VariantFacts(BaseModel):
    precision: Precision
    weight_bytes: int
    largest_tensor_bytes: int
    operators: dict[str, int]
    """Nodes by operator, the most frequent first, in the packed fp32 graph as the page is given it."""
    loads: list[Load]
    """What the page takes on each backend."""
    other_loads: list[Load] = []
    """The same with expanded weights where those have packed ones, and the reverse."""
    not_lowered: str | None = None
    """Why the kernels cannot run it."""


class Trimming(BaseModel):
    """What `--scripts` saves of a checkpoint's first variant, or would if it were given."""

    scripts: list[str]
    applied: bool
    tokens: int
    kept_tokens: int
    saved_bytes: int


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
    trimming: Trimming | None = None

    def warnings(self) -> Iterator[str]:
        for variant in self.variants:
            packed = (load for load in (*variant.loads, *variant.other_loads) if load.weights == "packed")
            if over := [load for load in packed if load.estimated_memory_bytes > PHONE_BYTES]:
                needs = (f"{o.estimated_memory_bytes / 1e9:.2f} GB on {BACKEND_NAMES[o.backend]}" for o in over)
                remedy = _FOR_PHONES.get(variant.precision, "int8 needs less.")
                yield (
                    f"{variant.precision} of {self.name} needs about {' and '.join(needs)}. A phone ends a tab at "
                    f"{PHONE_BYTES / 1e9:g} GB, or sooner. {remedy}"
                )


def site_facts(folder: Path) -> Iterator[ModelFacts]:
    site = open_site(folder)
    verdicts = Report.read(folder / VERDICTS_NAME, "Run `tabship bundle` again.").verdicts
    for model in site.models:
        footprint = Footprint(site.files_of(model), model.paths, [v for v in verdicts if v.model == model.name])
        with scratch_folder() as scratch:
            joined = scratch / "graph.onnx"
            operators = {}
            for name in (variant.graph().file for variant in model.variants):
                parts.rejoin(folder, model.files[name], joined)
                operators[name] = _operators(joined.read_bytes())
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
    graphs = page_graphs(folder, variants, probe_logits=defaultdict(list))
    sizes = {path.name: path.stat().st_size for path in folder.iterdir()}
    files = ModelFiles(
        variants=graphs.variants,
        assets=assets,
        file_bytes=sizes | {name: len(content) for name, content in graphs.files.items()},
        saved_bytes={name: saved_bytes(runs) for variant in variants for name, runs in variant.narrow.items()},
        runtime_bytes={backend: (TEMPLATE / f"{stem}.wasm").stat().st_size for backend, (_, stem) in RUNTIMES.items()},
    )
    names = (variant.graph().file for variant in graphs.variants)
    operators = {name: _operators(graphs.files.get(name) or (folder / name).read_bytes()) for name in names}
    return _facts(source, family, target, parameters, Footprint(files, files.paths(), verdicts), operators)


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
            operators=operators[variant.graph().file],
            loads=list(footprint.loads(variant)),
            other_loads=list(footprint.other_loads(variant)),
            not_lowered=variant.graph().not_lowered,
        )
        for variant in footprint.files.variants
    ]
    return ModelFacts(
        name=source.name,
        family=family,
        target=target,
        revision=source.revision,
        license=source.license,
        parameters=parameters,
        asset_bytes=footprint.files.bytes_of(footprint.files.assets),
        variants=variants,
    )
