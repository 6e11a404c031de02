"""Running one model's cases on one path in a browser, and the verdict on that."""

import json
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from tabship.bundles.check.browsers.interface import Browser, PageFailure
from tabship.bundles.check.page import LoadedPage, open_page
from tabship.bundles.check.sample import MIN_SAMPLE_DECISIONS, Numbered, Sample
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
from tabship.parity.verdicts.verdict import Verdict

_RERUN_NOISE: dict[Compute, float] = {"fp32": 1e-3, "fp16": 0.1}
_TOKENIZED_AT_ONCE = 100


@dataclass
class PathRunner:
    browser: Browser
    opened: OpenSite
    model: SiteModel
    family: Family
    cases: Sample
    on_cpu: Sequence[Verdict]
    """Whatever is known of the CPU's gate, whose worst cases are in every sample."""
    timeout_s: float
    progress: Progress
    _tokenizer: TokenizerComparison | None = None

    def run(self, verdict: Verdict, seconds: float | None) -> Verdict:
        self.progress.note(f"Loading {verdict.label} in {self.browser.name.title()}")
        variant, comparison, log_fault = pick_variant(self.model.variants, verdict.variant), None, ""
        try:
            with open_page(self.browser, self.opened.url, verdict, self.timeout_s) as page:
                if verdict.backend == "webgpu":
                    is_built = self.model.target == "web" and variant.route == "direct"
                    cpu_nodes, log_fault = ENGINES[verdict.engine].read_log(page.tab.console, is_built)
                    verdict = verdict.model_copy(update={"adapter": page.info["adapter"], "cpu_nodes": cpu_nodes})
                noise = _RERUN_NOISE[verdict.compute] * any(graph.cache for graph in variant.graphs)
                rules = ResultRules(self.family.allowed_result, page.meta(), noise)
                comparison = verdict.new_comparison(self.family.confidences, rules)
                self._compare(page, verdict, seconds, comparison)
                if not verdict.cut and not comparison.metrics.not_finite:
                    page.press_run()
            tokenizer = self._compare_tokenizer(verdict.backend)
        except PageFailure as failure:
            reached = min(comparison.cases + 1, len(self.cases)) if comparison else 0
            advice = "Open it with `tabship serve`. On a slow machine, raise --timeout."
            return verdict.model_copy(update={"cases": reached}).failed(str(failure), advice)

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
            return verdict.skipped(f"the time covered {covered} decisions; a pass needs {MIN_SAMPLE_DECISIONS}")
        return verdict

    def _compare_tokenizer(self, backend: Backend) -> TokenizerComparison:
        """Once for all the model's paths."""
        if self._tokenizer is None and TOKENIZER_NAME in self.model.files:
            with self.browser.tab(self.timeout_s, backend) as tab:
                self._tokenizer = compare_tokenizer(tab, self.opened, self.model, self.family.decodes_tokens)
        return self._tokenizer or TokenizerComparison()

    def _compare(self, page: LoadedPage, verdict: Verdict, seconds: float | None, comparison: Comparison) -> None:
        cases, is_named = self.cases, verdict.budget_s is not None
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
            # A sample that was asked for must be able to pass, however slow the machine.
            is_enough = (
                comparison.cases >= len(worst) and comparison.metrics.decisions >= MIN_SAMPLE_DECISIONS * is_named
            )
            if deadline and time.monotonic() > deadline and is_enough:
                break
        if is_named and (left := len(cases) - comparison.cases):
            rest = self.progress.track("Token ids", islice(cases.shuffled(worst), comparison.cases, None), left)
            while batch := list(islice(rest, _TOKENIZED_AT_ONCE)):
                for numbered, ids in zip(batch, page.token_ids([row.case for _, row in batch]), strict=True):
                    comparison.add_tokens(*numbered, ids)

    def _worst_on_cpu(self, verdict: Verdict) -> list[int]:
        same = (v for v in self.on_cpu if (v.variant, v.cases_tag) == (verdict.variant, verdict.cases_tag))
        numbers = (n for v in same for n in v.worst_case_numbers)
        return list(dict.fromkeys(number for number in numbers if 0 < number <= verdict.cases_total))
