"""Which of a model's paths a browser runs, for how long, and why it leaves out the others. Nothing here runs any."""

from collections.abc import Iterator
from typing import NamedTuple

from tabship.bundles.check.browsers.interface import Adapter
from tabship.bundles.site.index import SiteModel
from tabship.core.manifest import pick_variant
from tabship.parity.verdicts.verdict import Verdict
from tabship.settings.browser import SOFTWARE_SAMPLE_S, BrowserGateSettings

# SwiftShader manages well under a billion of these a second, so a larger model takes many seconds per question.
_MAX_SOFTWARE_MULTIPLY_ADDS = 20_000_000


class Step(NamedTuple):
    verdict: Verdict
    """It is final if it has a reason. Otherwise it is still to be run."""
    seconds: float | None = None
    """After which the run stops, as a sample."""


def plan_path(
    blank: Verdict, model: SiteModel, adapter: Adapter | None, settings: BrowserGateSettings
) -> Iterator[Step]:
    verdict = blank.model_copy(update={"reason": "", "budget_s": settings.budget})
    if verdict.backend != "webgpu":
        yield Step(verdict, settings.budget)
    elif adapter is None:
        yield Step(verdict.failed("the browser has no WebGPU adapter", "Use a newer browser, or --backend wasm."))
    else:
        verdict.adapter, verdict.software_adapter = adapter.name, adapter.software
        yield from _on_webgpu(verdict, model, adapter, settings)


def _on_webgpu(verdict: Verdict, model: SiteModel, adapter: Adapter, settings: BrowserGateSettings) -> Iterator[Step]:
    may_spare = adapter.software and "webgpu" not in settings.required_backends
    if adapter.software:
        verdict.budget_s = settings.software_budget or settings.budget
    seconds = verdict.budget_s
    if may_spare and not settings.software_budget and "wasm" in settings.backends:
        seconds = min(seconds or SOFTWARE_SAMPLE_S, SOFTWARE_SAMPLE_S)

    too_slow = adapter.software and model.multiply_adds_per_token > _MAX_SOFTWARE_MULTIPLY_ADDS
    variant = pick_variant(model.variants, verdict.variant)
    cuts = variant.has_graph(verdict.compute, cut=True) and (too_slow if settings.cut is None else settings.cut)
    # As opposed to a model that has no cut graph because it is no deeper than one.
    uncuttable = variant.route == "optimum" or not variant.weights
    lacks_fp16 = verdict.compute == "fp16" and not adapter.fp16
    obstacles = {
        "the adapter has no shader-f16": lacks_fp16,
        "too slow on a software GPU" if too_slow else "a cut graph was asked for": cuts,
        "too slow on a software GPU, and its graph cannot be cut": (
            may_spare and too_slow and uncuttable and settings.cut is None
        ),
    }
    reason = next((reason for reason, applies in obstacles.items() if applies), "")
    yield Step(verdict.skipped(reason), seconds)
    if cuts and not lacks_fp16:
        # It proves no variant, so it gets no more time for being alone.
        seconds = seconds or (SOFTWARE_SAMPLE_S if adapter.software else None)
        yield Step(verdict.model_copy(update={"cut": True, "budget_s": None}), seconds)
