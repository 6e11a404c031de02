"""The gate in the browser: which graphs to run on which backend, and the verdict on each."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice

from tabship.bundles.browser.chromium import Chromium
from tabship.bundles.browser.page import LoadedPage, PageFailure, open_page
from tabship.bundles.record import unjudged
from tabship.bundles.site import SiteModel, SiteVariant
from tabship.core.manifest import pick_variant
from tabship.core.outcomes import Answered
from tabship.core.progress import Progress
from tabship.core.time_limits import TimeLimits
from tabship.parity.answers import Answers
from tabship.parity.comparison import Comparison
from tabship.parity.limits import LimitOverrides
from tabship.parity.threshold import Confidences
from tabship.parity.verdicts import Backend, Verdict

MIN_SAMPLE_DECISIONS = 8
# SwiftShader manages well under a billion of these a second, so a larger model takes many seconds per question.
_MAX_SOFTWARE_MULTIPLY_ADDS = 20_000_000


class Sample:
    """The cases for one model: the user's if there are any, topped up with built-in ones to the minimum sample."""

    def __init__(self, builtin: Answers, private: Answers | None, confidences: Confidences) -> None:
        self.confidences = confidences
        self.private = private is not None
        self._answers = private or builtin
        self._extra: list[Answered] = []
        if private:
            decisions = sum(len(row.outcome.decisions) for row in islice(private, MIN_SAMPLE_DECISIONS))
            for row in builtin:
                if decisions >= MIN_SAMPLE_DECISIONS:
                    break
                self._extra.append(row)
                decisions += len(row.outcome.decisions)

    def __len__(self) -> int:
        return len(self._answers) + len(self._extra)

    def __iter__(self) -> Iterator[Answered]:
        return chain(self._answers, self._extra)


def _is_uncuttable(variant: SiteVariant) -> bool:
    """As opposed to a model that has no cut graph because it is no deeper than one."""
    return variant.route == "optimum" or not variant.weights


@dataclass(frozen=True)
class BrowserGate:
    chromium: Chromium
    url: str
    overrides: LimitOverrides
    recorded: Sequence[Verdict]
    """The site's record. A variant is held to the limits that parity used for it, unless overridden."""
    cut: bool | None
    time_limits: TimeLimits
    progress: Progress
    requires_webgpu: bool = False

    def verdicts(self, model: SiteModel, answers: Sample, backend: Backend) -> Iterator[Verdict]:
        adapter = self.chromium.adapter
        for blank in unjudged(model, backend):
            gated = (v.limits for v in self.recorded if v.key[:2] == blank.key[:2] and v.backend == "cpu")
            limits = self.overrides.apply(next(gated, blank.limits), blank.variant)
            verdict = blank.model_copy(
                update={"limits": limits, "cases_total": len(answers), "private": answers.private, "reason": ""}
            )
            if backend != "webgpu":
                yield self._run(verdict, model, answers, self.time_limits.budget_s)
                continue
            if adapter is None:
                yield verdict.failed("the browser has no WebGPU adapter", "Use a newer Chromium, or --backend wasm.")
                continue
            verdict.adapter = adapter.name
            budget_s = self.time_limits.software_budget_s if adapter.software else self.time_limits.budget_s
            too_slow = adapter.software and model.multiply_adds_per_token > _MAX_SOFTWARE_MULTIPLY_ADDS
            variant = pick_variant(model.variants, verdict.variant)
            has_cut = variant.graph(verdict.compute, cut=True) is not None
            if verdict.compute == "fp16" and not adapter.fp16:
                yield verdict.skipped("the adapter has no shader-f16")
            elif has_cut and (too_slow if self.cut is None else self.cut):
                yield verdict.skipped("too slow on a software GPU" if too_slow else "a cut graph was asked for")
                if verdict.weights == "packed":
                    yield self._run(verdict.model_copy(update={"cut": True}), model, answers, budget_s)
            elif verdict.weights == "expanded" and adapter.software and not self.requires_webgpu:
                yield verdict.skipped("a page takes it only when asked; on a software GPU, `--require webgpu` runs it")
            elif too_slow and self.cut is None and not self.requires_webgpu and _is_uncuttable(variant):
                yield verdict.skipped("too slow on a software GPU, and its graph cannot be cut")
            else:
                yield self._run(verdict, model, answers, budget_s)

    def _run(self, verdict: Verdict, model: SiteModel, answers: Sample, budget_s: float) -> Verdict:
        self.progress.note(f"Loading {verdict.label} in Chromium")
        try:
            with open_page(self.chromium, self.url, verdict, self.time_limits.step_s) as page:
                if verdict.backend == "webgpu":
                    verdict = verdict.model_copy(
                        update={"adapter": page.info["adapter"], "cpu_nodes": page.cpu_nodes()}
                    )
                comparison = self._compare(page, verdict, answers, budget_s)
                if not verdict.cut and not comparison.metrics.not_finite:
                    page.press_run()
        except PageFailure as failure:
            return verdict.failed(str(failure), "Open it with `tabship serve`. On a slow machine, raise --timeout.")

        verdict = verdict.judged(comparison)
        if verdict.status == "failed":
            return verdict
        # A traced graph works out its shapes on the CPU. Its nodes there are reported, and are no fault.
        is_direct = pick_variant(model.variants, verdict.variant).route == "direct"
        if verdict.cpu_nodes and model.target == "web" and is_direct:
            reason = f"{len(verdict.cpu_nodes)} nodes ran on the CPU, each a round trip from the GPU"
            return verdict.failed(reason, "Export and bundle with the same version of tabship.")
        if comparison.metrics.decisions < MIN_SAMPLE_DECISIONS:
            covered = comparison.metrics.decisions
            return verdict.skipped(f"{budget_s:g} s covered {covered} decisions; a pass needs {MIN_SAMPLE_DECISIONS}")
        return verdict

    def _compare(self, page: LoadedPage, verdict: Verdict, answers: Sample, budget_s: float) -> Comparison:
        comparison = verdict.new_comparison(answers.confidences)
        deadline = time.monotonic() + budget_s
        for row in self.progress.track(verdict.label, answers, len(answers)):
            expected = row.cut_outcome if verdict.cut else row.outcome
            if expected is None:
                break
            comparison.add(row.case, expected, page.answer(row.case.following(expected)))
            if time.monotonic() > deadline:
                break
        return comparison
