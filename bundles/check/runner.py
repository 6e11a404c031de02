"""Running one model's cases on one path in a browser, and the verdict on that."""

import json
import math
import threading
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from tabship.bundles.check.browsers.interface import Browser, PageFailure
from tabship.bundles.check.page import LoadedPage, open_page
from tabship.bundles.check.plan import Step
from tabship.bundles.check.sample import MIN_SAMPLE_DECISIONS, Numbered, Sample, tokens_of
from tabship.bundles.check.tokenizer_gate import TokenizerComparison, compare_tokenizer
from tabship.bundles.engines import ENGINES
from tabship.bundles.serving.location import OpenSite
from tabship.bundles.site.index import SiteModel
from tabship.core.manifest import TOKENIZER_NAME, pick_variant
from tabship.core.names import Backend, Compute
from tabship.core.progress import Progress
from tabship.exporter.families.protocol import Family
from tabship.parity.compare.comparison import Comparison
from tabship.parity.compare.public_results import ResultRules
from tabship.parity.verdicts.breaches import exceeded, faults
from tabship.parity.verdicts.verdict import Verdict

_RERUN_NOISE: dict[Compute, float] = {"fp32": 1e-3, "fp16": 0.1}
_TOKENIZED_AT_ONCE = 100
# On a software GPU, the time limit counts once for so much work. It is about a minute on two cores.
_MULTIPLY_ADDS_PER_STEP = 40e9
# The probe, once for each variant of the kernels.
_TOKENS_WHILE_LOADING = 256
_LIMITS_ON_AVERAGES = {"max_mean_dp", "max_relative_error", "min_agreement"}
# One hard case can spoil the average of fewer.
_DECISIONS_FOR_AN_AVERAGE = 40


def new_comparison(verdict: Verdict, model: SiteModel, family: Family, meta: dict[str, Any]) -> Comparison:
    has_cache = any(graph.cache for graph in pick_variant(model.variants, verdict.variant).graphs)
    limits = (
        path.max_tokens for path in model.paths if (path.engine, path.backend) == (verdict.engine, verdict.backend)
    )
    rules = ResultRules(family, meta, _RERUN_NOISE[verdict.compute] * has_cache, next(limits, None))
    return verdict.new_comparison(family.confidences, rules)


@dataclass
class PathRunner:
    """For one model in one kind of browser. Several threads may run paths at once, each in a browser of its own."""

    opened: OpenSite
    model: SiteModel
    family: Family
    cases: Sample
    on_cpu: Sequence[Verdict]
    """Whatever is known of the CPU's gate, whose worst cases are in every seeded sample."""
    failures: Sequence[Verdict]
    """Those that stand. A sample of the shortest cases goes as far as one that it could clear."""
    timeout_s: float
    progress: Progress
    _tokenizer: TokenizerComparison | None = None
    _tokenizing: threading.Lock = field(default_factory=threading.Lock)

    def run(self, browser: Browser, step: Step) -> Verdict:
        verdict, comparison, log_fault = step.verdict.model_copy(), None, ""
        self.progress.note(f"Loading {verdict.label}")
        load_steps = self._steps_for(verdict, _TOKENS_WHILE_LOADING)
        try:
            with open_page(browser, self.opened.url, verdict, self.timeout_s, load_steps) as page:
                if verdict.backend == "webgpu":
                    route = pick_variant(self.model.variants, verdict.variant).route
                    is_built = self.model.target == "web" and route == "direct"
                    verdict.cpu_nodes, log_fault = ENGINES[verdict.engine].read_log(page.tab.console, is_built)
                    verdict.adapter = page.info["adapter"]
                comparison = new_comparison(verdict, self.model, self.family, page.meta())
                self._compare(page, verdict, step.seconds, comparison)
                # The page's first example may take longer than such a sample.
                if not verdict.shortest_first and not comparison.metrics.not_finite:
                    page.press_run(load_steps)
            tokenizer = self._compare_tokenizer(browser, verdict.backend)
        except PageFailure as failure:
            verdict.cases = min(comparison.cases + 1, len(self.cases)) if comparison else 0
            return verdict.failed(str(failure), "Open it with `tabship serve`. On a slow machine, raise --timeout.")

        verdict = verdict.judged(comparison).model_copy(update={"tokenizer_strings": tokenizer.compared})
        if verdict.status == "failed":
            return verdict
        if tokenizer.differing:
            return verdict.failed(
                f"{len(tokenizer.differing):,} of {tokenizer.compared:,} seeded strings were tokenized otherwise than "
                f"for PyTorch, such as {json.dumps(tokenizer.differing[0][:60])}",
                "The tokenizers disagree, and no limit can excuse that. Bundle again; if this stays, report it.",
            )
        if log_fault:
            return verdict.failed(log_fault, "Export and bundle with the same version of tabship.")
        if (covered := comparison.metrics.decisions) < MIN_SAMPLE_DECISIONS:
            what = "the cases that this path holds gave" if comparison.cases_too_long else "the time covered"
            return verdict.skipped(f"{what} {covered} decisions; a pass needs {MIN_SAMPLE_DECISIONS}")
        return verdict

    def _steps_for(self, verdict: Verdict, tokens: int) -> int:
        work = tokens * self.model.multiply_adds_per_token * verdict.software_adapter
        return max(1, math.ceil(work / _MULTIPLY_ADDS_PER_STEP))

    def _compare_tokenizer(self, browser: Browser, backend: Backend) -> TokenizerComparison:
        """Once for all the model's paths."""
        with self._tokenizing:
            if self._tokenizer is None and TOKENIZER_NAME in self.model.files:
                with browser.tab(self.timeout_s, backend) as tab:
                    self._tokenizer = compare_tokenizer(tab, self.opened, self.model, self.family.decodes_tokens)
        return self._tokenizer or TokenizerComparison()

    def _compare(self, page: LoadedPage, verdict: Verdict, seconds: float | None, comparison: Comparison) -> None:
        cases, is_named = self.cases, verdict.budget_s is not None
        if is_named and not page.has_token_ids():
            self.progress.warn("Every case runs, since this site's library cannot be sampled. Bundle it again.")
            is_named, seconds = False, None
        worst = self._worst_on_cpu(verdict) if is_named and not verdict.shortest_first else []
        comparison.by_case.picked = len(worst)

        def in_order() -> Iterator[Numbered]:
            if verdict.shortest_first:
                return cases.shortest_first()
            return cases.shuffled(worst) if is_named else enumerate(cases, 1)

        # These must be able to pass, however slow the machine.
        fewest_decisions = MIN_SAMPLE_DECISIONS * (is_named or verdict.shortest_first)
        to_clear = (
            v.cases for v in self.failures if v.key == verdict.key and v.shortest_first and verdict.shortest_first
        )
        fewest_cases = max([len(worst), *to_clear])
        deadline = time.monotonic() + (seconds or math.inf)
        for number, row in self.progress.track(verdict.label, in_order(), len(cases)):
            steps = self._steps_for(verdict, tokens_of(row))
            found, public = page.answer_in_full(row.case.following(row.outcome), steps=steps)
            comparison.add(row.case, row.outcome, found, public, number, row.place)
            verdict.longest_case_tokens = max(verdict.longest_case_tokens, tokens_of(row))
            is_enough = comparison.cases >= fewest_cases and comparison.metrics.decisions >= fewest_decisions
            if time.monotonic() > deadline and is_enough:
                if not _is_too_soon_to_fail(verdict, comparison):
                    break
                # All the way, or a sample could stop at a lucky moment.
                fewest_decisions = _DECISIONS_FOR_AN_AVERAGE
        for _, row in islice(in_order(), comparison.cases, None) if cases.private else ():
            comparison.labelled.pass_over(row.case, row.outcome)
        if is_named and (left := len(cases) - comparison.cases):
            rest = self.progress.track("Token ids", islice(in_order(), comparison.cases, None), left)
            while batch := list(islice(rest, _TOKENIZED_AT_ONCE)):
                for numbered, ids in zip(batch, page.token_ids([row.case for _, row in batch]), strict=True):
                    comparison.add_tokens(*numbered, ids)

    def _worst_on_cpu(self, verdict: Verdict) -> list[int]:
        same = (v for v in self.on_cpu if (v.variant, v.cases_tag) == (verdict.variant, verdict.cases_tag))
        numbers = (n for v in same for n in v.worst_case_numbers)
        return list(dict.fromkeys(number for number in numbers if 0 < number <= verdict.cases_total))


def _is_too_soon_to_fail(verdict: Verdict, comparison: Comparison) -> bool:
    """Whether only an average is beyond its limit, over too few decisions to stand for all."""
    metrics = comparison.metrics
    broken = exceeded(metrics, verdict.limits).keys()
    is_few = metrics.decisions < _DECISIONS_FOR_AN_AVERAGE
    return is_few and bool(broken) and broken <= _LIMITS_ON_AVERAGES and not faults(metrics)
