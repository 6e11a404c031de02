"""Holding metrics to limits, and the report that records the outcome."""

import re
from typing import Literal, Self

from pydantic import Field, computed_field, model_validator

from tabship.core.documents import Document
from tabship.core.limits import Limits
from tabship.core.manifest import Count, ReferenceName
from tabship.core.names import DEFAULT_BROWSER, Precision
from tabship.core.run import ExecutionPath, Run
from tabship.core.sizes import format_size
from tabship.parity.compare.accuracy import Accuracy, Labelled
from tabship.parity.compare.case_figures import CaseFigures
from tabship.parity.compare.comparison import Comparison
from tabship.parity.compare.findings import AgainstBaseline, Crossing, Difference, Explanation, Mismatch, WorstCase
from tabship.parity.compare.metrics import Metrics
from tabship.parity.compare.plot_data import Spread
from tabship.parity.compare.public_results import ResultRules
from tabship.parity.compare.threshold import Confidences
from tabship.parity.release.changes import Release
from tabship.parity.verdicts.breaches import exceeded, faults
from tabship.parity.verdicts.tolerances import ACCURACY
from tabship.settings.declaration import flag_for

Status = Literal["passed", "failed", "not run"]
_VERSION_1_SOFTWARE = re.compile("swiftshader|llvmpipe|lavapipe|warp", re.IGNORECASE)
DOWNLOAD = "download"
_MORE_PRECISE: dict[Precision, Precision] = {"int4": "int6", "int6": "int8", "int8": "fp16", "fp16": "fp32"}
_SMALLER = {larger: smaller for smaller, larger in _MORE_PRECISE.items()}


class PublicVerdict(Run):
    """The part of a verdict that a site may carry."""

    family: str = ""
    download_bytes: Count | None = None
    """What a visitor fetches for the variant, the runtime aside."""
    emulated: bool = False
    """fp16 arithmetic was imitated by rounding every node's output, for want of a GPU."""
    cut: bool = False
    """The first release judged a large model's first few layers in its place, where there was no GPU."""
    browser_version: str | None = None
    """With its product's name. On someone's own device, its user agent."""
    reference: ReferenceName = "pytorch"
    """`onnx` if the source had no PyTorch weights. Wherever a report then says PyTorch, read the source's own graph."""
    status: Status = "not run"
    reason: str = ""
    """Why it failed or was not run. It names no case, so that a site can carry it."""
    advice: str = ""
    private: bool = False
    """Judged on the user's own cases."""
    cases: Count = 0
    cases_total: Count = 0
    cases_too_long: Count = 0
    """Of `cases`, those that the path refused, since it cannot hold them."""
    cases_tag: str | None = None
    """Tells one set of cases from another. It is too short to confirm a guess at them."""
    budget_s: float | None = None
    """The time that the user allowed, who thereby accepted a sample."""
    shortest_first: bool = False
    """The order of a large model's sample on a software GPU."""
    worst_case_numbers: list[int] = Field(default_factory=list)
    """Their places among the cases, by which a browser's sample takes in the CPU's worst."""
    tokenizer_strings: Count = 0
    """The seeded strings on which the page's tokenizer was compared."""
    limits: Limits
    metrics: Metrics | None = None
    adapter: str | None = None
    software_adapter: bool = False
    cpu_nodes: list[str] | None = None
    """Under WebGPU, the nodes that ran on the CPU."""

    @computed_field  # type: ignore[prop-decorator]
    @property
    def sampled(self) -> bool:
        return self.status == "passed" and self.cases < self.cases_total

    @property
    def is_whole_pass(self) -> bool:
        """Of the whole model, on every case."""
        return self.status == "passed" and not self.cut and not self.sampled

    @property
    def is_accepted_pass(self) -> bool:
        """A whole pass, or one on a sample that the user asked for."""
        return self.is_whole_pass or (self.sampled and not self.cut and self.budget_s is not None)


class Verdict(PublicVerdict):
    cases_sha256: str | None = None
    """Of the cases' states and questions, by which a baseline is known to be about the same ones."""
    worst: list[Difference] = Field(default_factory=list)
    changed: list[Difference] = Field(default_factory=list)
    """The changed top answers with the largest leads. `metrics` counts them all."""
    crossed: list[Crossing] = Field(default_factory=list)
    mismatches: list[Mismatch] = Field(default_factory=list)
    worst_cases: list[WorstCase] = Field(default_factory=list)
    spread: Spread | None = None
    baseline: AgainstBaseline | None = None
    explanation: Explanation | None = None
    accuracy: Accuracy | None = None
    """Not for a site, since over a few cases it gives their labels away."""
    labelled: Labelled | None = None
    """PyTorch on all the cases."""
    by_case: CaseFigures | None = None
    labels_left_out: Count = 0
    """Those in the cases file that name no option."""
    longest_case_tokens: Count = 0
    """Among the cases that ran."""
    kept: bool = False
    """An earlier build earned this pass, on the same bytes, cases, limits and browser."""

    @property
    def label(self) -> str:
        notes = [f"{self.compute} compute", *["emulated"] * self.emulated, *["cut"] * self.cut]
        notes += ["expanded"] * (self.weights == "expanded")
        notes += ["against the source's ONNX graph"] * (self.reference == "onnx")
        return f"{self.variant} on {self.place} ({', '.join(notes)})"

    @property
    def accuracy_of_all(self) -> float | None:
        """A case that did not run has PyTorch's answer, so that chance cannot fail a sample."""
        gained = self.accuracy.variant.right - self.accuracy.pytorch.right if self.accuracy else 0
        return self.labelled.accuracy_with(gained) if self.labelled else None

    def failed(self, reason: str, advice: str) -> Self:
        return self.model_copy(update={"status": "failed", "reason": reason, "advice": advice})

    def skipped(self, reason: str) -> Self:
        return self.model_copy(update={"status": "not run", "reason": reason})

    def public(self) -> Self:
        """A copy with nothing of the cases in it."""
        kept = self.model_dump(include=set(PublicVerdict.model_fields))
        if self.private and self.metrics is None:
            # After the colon come the page's own words, which may quote the case that it stumbled on.
            kept["reason"] = self.reason.partition(":")[0]
        return self.model_validate(kept)

    def new_comparison(self, confidences: Confidences, rules: ResultRules | None = None) -> Comparison:
        """An empty comparison that collects what this verdict's limits ask for."""
        return Comparison(confidences, self.limits.threshold, rules)

    def judged(self, comparison: Comparison) -> Self:
        metrics = comparison.metrics
        findings = {
            "cases": comparison.cases,
            "cases_too_long": comparison.cases_too_long,
            "metrics": metrics,
            "worst": comparison.worst,
            "changed": comparison.changed,
            "crossed": comparison.gate.widest if comparison.gate else [],
            "mismatches": comparison.mismatches,
            "worst_cases": comparison.worst_cases,
            "worst_case_numbers": [case.number for case in comparison.worst_cases],
            "spread": comparison.plotted.spread,
            "accuracy": comparison.labelled.accuracy,
            "labelled": comparison.labelled.labelled,
            "by_case": comparison.by_case.figures,
        }
        verdict = self.model_copy(update={"status": "passed", **findings})
        broken = exceeded(metrics, self.limits)
        reasons = [*faults(metrics), *broken.values()]
        advice = [self._advice(metrics, list(broken))] if reasons else []
        if shortfall := verdict._shortfall():
            reasons.append(shortfall[0])
            advice.append(shortfall[1])
        size, budget = self.download_bytes, self.limits.max_size
        if size is not None and budget is not None and size > budget:
            over = f"{format_size(size - budget)} over the budget of {format_size(budget)}"
            reasons.append(f"the download is {format_size(size)}, {over}")
            smaller = f", or try --precision {_SMALLER[self.variant]}" if self.variant in _SMALLER else ""
            advice.append(f"Raise --max-size{smaller}.")
        return verdict.failed("; ".join(reasons), " ".join(advice)) if reasons else verdict

    @property
    def strays(self) -> bool:
        """Whether its answers, as opposed to its size or its accuracy, fail a limit or the baseline."""
        changes = self.baseline.changes if self.baseline else []
        regressed = any(change.regressed and change.figure not in (DOWNLOAD, ACCURACY) for change in changes)
        return regressed or bool(self.metrics and (faults(self.metrics) or exceeded(self.metrics, self.limits)))

    def _shortfall(self) -> tuple[str, str] | None:
        """A reason and advice. A site may carry them, so they leave the accuracy itself out."""
        lowest, accuracy, labelled = self.limits.min_accuracy, self.accuracy_of_all, self.labelled
        if lowest is None or accuracy is None or labelled is None or accuracy >= lowest:
            return None
        reason = f"accuracy is under the limit of {100 * lowest:g}%"
        reason += ", counting as wrong the labels that name no option" * bool(labelled.left_out)
        if labelled.accuracy_with() < lowest:
            return reason, "PyTorch is under that limit too, so look at the checkpoint, its `id2label` and your labels."
        return reason, f"PyTorch meets that limit, so try --precision {_MORE_PRECISE.get(self.variant, 'fp32')}."

    def _advice(self, metrics: Metrics, broken: list[str]) -> str:
        if metrics.uncovered:
            return "Add that script to --scripts, or take such cases out if the model will never see their like."
        if metrics.unexplained or metrics.other_results:
            return "The code around the model disagrees, and no limit can excuse that. Report it to tabship."
        if metrics.other_tokens:
            return "The tokenizers disagree, and no limit can excuse that. Report it to tabship with tokenizer.json."
        if metrics.not_finite and self.compute == "fp16":
            return (
                "Activations overflow fp16. Export with --precision fp32, or --no-fp16-compute to keep these weights."
            )
        if metrics.not_finite or self.variant not in _MORE_PRECISE:
            return "fp32 arithmetic should match. Export again; if this stays, report it with the checkpoint's configs."
        flags = " and ".join(flag_for(name) for name in broken)
        other_compute = ", or --no-fp16-compute if only fp16 compute fails" if self.compute == "fp16" else ""
        return (
            "Try --precision auto, which looks for the smallest recipe that passes, "
            f"or --precision {_MORE_PRECISE[self.variant]}{other_compute}. "
            f"If your application can bear the worst cases, change {flags}."
        )


class FirstVisit(ExecutionPath):
    """What a page takes by itself on one backend, and all that it downloads."""

    model: str
    model_bytes: Count
    runtime_bytes: Count
    page_bytes: Count
    """The scripts, styles and examples, with those that are kept for use offline."""
    checked: bool
    """Whether the site's record has a pass on this very path."""


class Report(Document):
    format: str = "tabship-report"
    version: int = 2
    stage: Literal["parity", "check", "build", "site", "compare"]
    passed: bool
    problems: list[str] = Field(default_factory=list)
    """Why the stage failed although no verdict did, such as a regression, or a required backend not run."""
    verdicts: list[Verdict]
    files: dict[str, str]
    """The SHA-256 of each file that was judged."""
    first_visits: list[FirstVisit] = Field(default_factory=list)
    release: Release | None = None
    """What `compare` found. Its report has no verdicts."""

    @model_validator(mode="after")
    def _migrated(self) -> Self:
        """Version 1 knew one engine, which is the default, and one browser."""
        for verdict in self.verdicts if self.version == 1 else ():
            if verdict.backend != "cpu" and verdict.browser is None:
                verdict.browser = DEFAULT_BROWSER
                verdict.software_adapter = bool(_VERSION_1_SOFTWARE.search(verdict.adapter or ""))
        return self

    @property
    def samples(self) -> list[Verdict]:
        """The passes on a sample, of the variants that their browser never ran on every case."""
        in_browser = [verdict for verdict in self.verdicts if verdict.backend != "cpu" and not verdict.cut]
        whole = {(v.model, v.variant, v.browser, v.device) for v in in_browser if v.is_whole_pass}
        return [v for v in in_browser if v.sampled and (v.model, v.variant, v.browser, v.device) not in whole]
