"""The gate in the browser: which graphs to run on which backend, and the verdict on each."""

import json
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice

from tabship.bundles.check.browsers.chromium import Chromium
from tabship.bundles.check.page import LoadedPage, PageFailure, open_page
from tabship.bundles.check.sample import MIN_SAMPLE_DECISIONS, Numbered, Sample
from tabship.bundles.check.tokenizer_gate import TokenizerComparison, compare_tokenizer
from tabship.bundles.serving.location import OpenSite
from tabship.bundles.site.index import SiteModel, SiteVariant
from tabship.bundles.site.record import unjudged
from tabship.core.manifest import Compute, pick_variant
from tabship.core.progress import Progress
from tabship.core.time_limits import SOFTWARE_SAMPLE_S, TimeLimits
from tabship.parity.compare.comparison import Comparison
from tabship.parity.compare.public_results import ResultRules
from tabship.parity.verdicts.limit_overrides import LimitOverrides
from tabship.parity.verdicts.verdict import Backend, Verdict

# SwiftShader manages well under a billion of these a second, so a larger model takes many seconds per question.
_MAX_SOFTWARE_MULTIPLY_ADDS = 20_000_000
_RERUN_NOISE: dict[Compute, float] = {"fp32": 1e-3, "fp16": 0.1}
_TOKENIZED_AT_ONCE = 100


def _is_uncuttable(variant: SiteVariant) -> bool:
    """As opposed to a model that has no cut graph because it is no deeper than one."""
    return variant.route == "optimum" or not variant.weights


@dataclass(frozen=True)
class BrowserGate:
    chromium: Chromium
    opened: OpenSite
    overrides: LimitOverrides
    recorded: Sequence[Verdict]
    """The site's record. A variant is held to the limits that parity used for it, unless overridden."""
    on_cpu: Sequence[Verdict]
    """Whatever is known of the CPU's gate, whose worst cases are in every sample."""
    cut: bool | None
    time_limits: TimeLimits
    progress: Progress
    backends: Sequence[Backend]
    requires_webgpu: bool = False
    _tokenizers: dict[str, TokenizerComparison] = field(default_factory=dict)

    def verdicts(self, model: SiteModel, cases: Sample, backend: Backend) -> Iterator[Verdict]:
        adapter = self.chromium.adapter
        for blank in unjudged(model, backend):
            gated = (v.limits for v in self.recorded if v.key[:2] == blank.key[:2] and v.backend == "cpu")
            limits = self.overrides.apply(next(gated, blank.limits), blank.variant)
            about_cases = {"cases_total": len(cases), "cases_tag": cases.tag, "private": cases.private}
            budget_s = self.time_limits.budget_s
            verdict = blank.model_copy(update={"limits": limits, "reason": "", "budget_s": budget_s, **about_cases})
            if backend != "webgpu":
                yield self._run(verdict, model, cases, budget_s)
                continue
            if adapter is None:
                yield verdict.failed("the browser has no WebGPU adapter", "Use a newer Chromium, or --backend wasm.")
                continue
            verdict.adapter = adapter.name
            if adapter.software:
                budget_s = verdict.budget_s = self.time_limits.software_budget_s or budget_s
                if not self.time_limits.software_budget_s and "wasm" in self.backends and not self.requires_webgpu:
                    budget_s = min(budget_s or SOFTWARE_SAMPLE_S, SOFTWARE_SAMPLE_S)
            too_slow = adapter.software and model.multiply_adds_per_token > _MAX_SOFTWARE_MULTIPLY_ADDS
            variant = pick_variant(model.variants, verdict.variant)
            has_cut = variant.graph(verdict.compute, cut=True) is not None
            if verdict.compute == "fp16" and not adapter.fp16:
                yield verdict.skipped("the adapter has no shader-f16")
            elif has_cut and (too_slow if self.cut is None else self.cut):
                yield verdict.skipped("too slow on a software GPU" if too_slow else "a cut graph was asked for")
                if verdict.weights == "packed":
                    # It proves no variant, so it gets no more time for being alone.
                    seconds = budget_s or (SOFTWARE_SAMPLE_S if adapter.software else None)
                    yield self._run(verdict.model_copy(update={"cut": True, "budget_s": None}), model, cases, seconds)
            elif verdict.weights == "expanded" and adapter.software and not self.requires_webgpu:
                yield verdict.skipped("a page takes it only when asked; on a software GPU, `--require webgpu` runs it")
            elif too_slow and self.cut is None and not self.requires_webgpu and _is_uncuttable(variant):
                yield verdict.skipped("too slow on a software GPU, and its graph cannot be cut")
            else:
                yield self._run(verdict, model, cases, budget_s)

    def _run(self, verdict: Verdict, model: SiteModel, cases: Sample, seconds: float | None) -> Verdict:
        self.progress.note(f"Loading {verdict.label} in Chromium")
        variant, comparison = pick_variant(model.variants, verdict.variant), None
        try:
            with open_page(self.chromium, self.opened.url, verdict, self.time_limits.step_s) as page:
                if verdict.backend == "webgpu":
                    verdict = verdict.model_copy(
                        update={"adapter": page.info["adapter"], "cpu_nodes": page.cpu_nodes()}
                    )
                noise = _RERUN_NOISE[verdict.compute] * any(graph.cache for graph in variant.graphs)
                rules = ResultRules(cases.allowed_result, page.meta(), noise)
                comparison = verdict.new_comparison(cases.confidences, rules)
                self._compare(page, verdict, cases, seconds, comparison)
                if not verdict.cut and not comparison.metrics.not_finite:
                    page.press_run()
                if model.name not in self._tokenizers:
                    found = compare_tokenizer(self.opened, model, page.process, self.time_limits.step_s)
                    self._tokenizers[model.name] = found
        except PageFailure as failure:
            reached = min(comparison.cases + 1, len(cases)) if comparison else 0
            advice = "Open it with `tabship serve`. On a slow machine, raise --timeout."
            return verdict.model_copy(update={"cases": reached}).failed(str(failure), advice)

        tokenizer = self._tokenizers[model.name]
        verdict = verdict.judged(comparison).model_copy(update={"tokenizer_strings": tokenizer.compared})
        if verdict.status == "failed":
            return verdict
        if tokenizer.differing:
            return verdict.failed(
                f"{len(tokenizer.differing):,} of {tokenizer.compared:,} seeded strings were tokenized otherwise than "
                f"for PyTorch, such as {json.dumps(tokenizer.differing[0][:60])}",
                "The tokenizers disagree, and no limit can excuse that. Bundle again; if this stays, report it.",
            )
        # A traced graph works out its shapes on the CPU. Its nodes there are reported, and are no fault.
        if verdict.backend == "webgpu" and model.target == "web" and variant.route == "direct":
            advice = "Export and bundle with the same version of tabship."
            if verdict.cpu_nodes is None:
                return verdict.failed("the runtime's log does not say which nodes ran on the CPU", advice)
            if count := len(verdict.cpu_nodes):
                return verdict.failed(f"{count} nodes ran on the CPU, each a round trip from the GPU", advice)
        if (covered := comparison.metrics.decisions) < MIN_SAMPLE_DECISIONS:
            return verdict.skipped(f"the time covered {covered} decisions; a pass needs {MIN_SAMPLE_DECISIONS}")
        return verdict

    def _compare(
        self, page: LoadedPage, verdict: Verdict, cases: Sample, seconds: float | None, comparison: Comparison
    ) -> None:
        is_named = verdict.budget_s is not None
        if is_named and not page.has_token_ids():
            self.progress.warn("Every case runs, since this site's library cannot be sampled. Bundle it again.")
            is_named, seconds = False, None
        worst = self._worst_on_cpu(verdict) if is_named else []
        rows: Iterator[Numbered] = cases.shuffled(worst) if is_named else enumerate(cases, 1)
        deadline = time.monotonic() + seconds if seconds else None
        for number, row in self.progress.track(verdict.label, rows, len(cases)):
            expected = row.cut_outcome if verdict.cut else row.outcome
            if expected is None:
                break
            found, public = page.answer_in_full(row.case.following(expected))
            comparison.add(row.case, expected, found, public, number, row.place)
            if deadline and time.monotonic() > deadline and comparison.cases >= len(worst):
                break
        if is_named and (left := len(cases) - comparison.cases):
            rest = self.progress.track("Token ids", islice(cases.shuffled(worst), comparison.cases, None), left)
            while batch := list(islice(rest, _TOKENIZED_AT_ONCE)):
                for numbered, ids in zip(batch, page.token_ids([row.case for _, row in batch]), strict=True):
                    comparison.add_tokens(*numbered, ids)

    def _worst_on_cpu(self, verdict: Verdict) -> list[int]:
        same = (v for v in self.on_cpu if (v.variant, v.cases_tag) == (verdict.variant, verdict.cases_tag))
        numbers = (n for v in same if v.model == verdict.model for n in v.worst_case_numbers)
        return list(dict.fromkeys(number for number in numbers if 0 < number <= verdict.cases_total))
