"""`tabship predict`"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any, get_args

from tabship.bundles.check.browsers import BROWSERS
from tabship.bundles.check.browsers.interface import PageFailure
from tabship.bundles.check.page import open_page
from tabship.bundles.serving.location import open_location
from tabship.bundles.site import parts
from tabship.bundles.site.index import SITE_NAME, VERDICTS_NAME, open_site
from tabship.commands.settings import PredictSettings
from tabship.core.errors import InputError
from tabship.core.held_files import scratch_folder
from tabship.core.manifest import Export, pick_variant
from tabship.core.names import Backend
from tabship.core.output import require_outside_sites
from tabship.core.run import Run
from tabship.exporter.families.protocol import Answer, Model
from tabship.exporter.families.registry import family_named
from tabship.parity.cpu_gate import last_report
from tabship.parity.cpu_session import open_graph
from tabship.parity.verdicts.verdict import Report, Verdict
from tabship.settings.declaration import choose, command

_OpenModel = Callable[[str, Path], Model]


@command(PredictSettings)
def predict(settings: PredictSettings) -> Iterator[dict[str, Any]]:
    """Yield the result for each case, from an export or a site. It computes in fp32, and needs no checkpoint."""
    folder, progress, file = Path(settings.folder), settings.progress, settings.cases_file(settings.cases)
    assert file is not None
    chosen: Backend = choose("--backend", settings.backend, get_args(Backend))
    if len(settings.browsers) > 1 or (settings.weights and len(settings.weight_forms) > 1):
        raise InputError("`predict` takes one path. Give --browser and --weights one value each.")
    if (chosen, settings.weight_forms[0]) == ("cpu", "expanded"):
        raise InputError("Only a page expands weights. Add --backend wasm or webgpu, or leave --weights out.")
    require_outside_sites(file.path)

    def open_model(family: str, assets: Path) -> Model:
        """Reads the whole file once, so that a malformed case is found before any result is printed."""
        opened = family_named(family).open_model(assets)
        progress.note(file.reading(opened.read_cases).sentence)
        return opened

    try:
        with ExitStack() as stack:
            if (folder / SITE_NAME).exists():
                opened, answer = _from_site(stack, folder, settings, chosen, open_model)
            elif chosen == "cpu":
                opened, answer = _from_export(Export.open(folder), settings.precision, open_model)
            else:
                raise InputError(f"{folder} is not a site, which {chosen} needs. Run `tabship bundle` first.")
            for case in opened.read_cases(file):
                if (result := answer(case).result) is None:
                    raise InputError(f"The model gives NaN on {case.name}. Run `tabship parity` on its export.")
                yield result
    except PageFailure as failure:
        raise InputError(f"{folder} on {chosen}: {failure}") from failure


def _first_sound(precisions: Sequence[str], verdicts: Sequence[Verdict]) -> str:
    failed = {verdict.variant for verdict in verdicts if verdict.status == "failed"}
    for precision in precisions:
        if precision not in failed:
            return precision
    raise InputError(f"Every variant has failed a gate. To run one all the same, add --precision {precisions[0]}.")


def _from_export(export: Export, precision: str | None, open_model: _OpenModel) -> tuple[Model, Answer]:
    variants, report = export.manifest.variants, last_report(export)
    precision = precision or _first_sound([v.precision for v in variants], report.verdicts if report else [])
    graph = pick_variant(variants, precision).graph()
    model = open_model(export.manifest.family, export.folder)
    return model, model.answerer(open_graph(export.folder, graph), export.manifest.target)


def _from_site(
    stack: ExitStack, folder: Path, settings: PredictSettings, backend: Backend, open_model: _OpenModel
) -> tuple[Model, Answer]:
    entry, precision, held = open_site(folder).model(settings.model), settings.precision, settings.weight_forms[0]
    if precision is None:
        record = Report.read(folder / VERDICTS_NAME, "Run `tabship bundle` again, or name a --precision.")
        own = [verdict for verdict in record.verdicts if verdict.model == entry.name]
        if not own:
            raise InputError(f"{folder} records no gate for {entry.name}. Bundle it again, or name a --precision.")
        precision = _first_sound([variant.precision for variant in entry.variants], own)
    variant = pick_variant(entry.variants, precision)
    if not any((graph.compute, graph.weights) == ("fp32", held) for graph in variant.graphs):
        raise InputError(f"{folder} has no {held} graph for {variant.precision}. `tabship inspect` lists what it has.")
    scratch = stack.enter_context(scratch_folder())
    for asset in entry.assets:
        parts.rejoin(folder, entry.files[asset], scratch / asset)
    model = open_model(entry.family, scratch)
    if backend == "cpu":
        graph = variant.graph()
        parts.rejoin(folder, entry.files[graph.file], scratch / graph.file)
        for weights in variant.weights:
            parts.rejoin(folder, entry.files[weights], scratch / weights, widen=graph.widen)
        return model, model.answerer(open_graph(scratch, graph), entry.target)

    wanted = (variant.precision, "fp32", held, backend)
    paths = (p for p in entry.paths if (p.variant, p.compute, p.weights, p.backend) == wanted)
    if (path := next((path for path in paths if path.engine in settings.engines), None)) is None:
        raise InputError(f"{folder} has no path with these flags. `tabship inspect` lists those that it has.")
    run, opened = Run(**path.path._asdict(), model=entry.name), stack.enter_context(open_location(folder))
    browser = stack.enter_context(BROWSERS[settings.browsers[0]].launch(settings, backend == "webgpu", opened.reach))
    return model, stack.enter_context(open_page(browser, opened.url, run, settings.timeout)).answer
