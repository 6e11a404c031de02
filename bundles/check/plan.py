"""Whether a browser runs one of a model's paths, and for how long. Nothing here runs any."""

from typing import NamedTuple

from tabship.bundles.check.browsers.interface import Adapter
from tabship.bundles.site.index import SiteModel
from tabship.core.names import DEFAULT_BROWSER
from tabship.parity.verdicts.verdict import Verdict
from tabship.settings.browser import SOFTWARE_SAMPLE_S, BrowserGateSettings

# SwiftShader manages under a billion of these a second, so a larger model takes minutes over a long case.
_MAX_SOFTWARE_MULTIPLY_ADDS = 20_000_000


class Step(NamedTuple):
    verdict: Verdict
    """It is final if it has a reason. Otherwise it is still to be run."""
    seconds: float | None = None
    """After which the run stops, as a sample."""


def plan_path(blank: Verdict, model: SiteModel, adapter: Adapter | None, settings: BrowserGateSettings) -> Step:
    verdict = blank.model_copy(update={"reason": "", "budget_s": settings.budget})
    if verdict.backend != "webgpu":
        return Step(verdict, settings.budget)
    if adapter is None:
        reason, advice = "the browser has no WebGPU adapter", "Use a newer browser, or --backend wasm."
        # Chromium brings one in software, so there its lack is a fault.
        return Step(verdict.failed(reason, advice) if verdict.browser == DEFAULT_BROWSER else verdict.skipped(reason))
    verdict.adapter, verdict.software_adapter = adapter.name, adapter.software
    if verdict.compute == "fp16" and not adapter.fp16:
        return Step(verdict.skipped("the adapter has no shader-f16"))
    if not adapter.software:
        return Step(verdict, settings.budget)

    seconds = verdict.budget_s = settings.software_budget or settings.budget
    if not settings.software_budget and "wasm" in settings.backends and "webgpu" not in settings.required_backends:
        seconds = min(seconds or SOFTWARE_SAMPLE_S, SOFTWARE_SAMPLE_S)
    verdict.shortest_first = seconds is not None and model.multiply_adds_per_token > _MAX_SOFTWARE_MULTIPLY_ADDS
    return Step(verdict, seconds)
