"""Holding metrics to limits, and the report that records the outcome."""

from typing import Literal, Self

from pydantic import BaseModel, Field

from tabship.core.documents import Document
from tabship.core.limits import Limits
from tabship.core.manifest import Compute, Precision
from tabship.parity.limits import flag_for
from tabship.parity.metrics import Comparison, Difference, Metrics

Backend = Literal["cpu", "wasm", "webgpu"]
Status = Literal["passed", "failed", "not run"]
_MORE_PRECISE: dict[Precision, Precision] = {"int8": "fp16", "fp16": "fp32"}


class Run(BaseModel):
    """One graph on one backend."""

    model: str
    variant: Precision
    compute: Compute
    backend: Backend
    cut: bool = False


class Verdict(Run):
    emulated: bool = False
    """fp16 arithmetic was imitated by rounding every node's output, for want of a GPU."""
    status: Status = "not run"
    reason: str = ""
    """Why it failed or was not run. It names no case, so that a site can carry it."""
    advice: str = ""
    private: bool = False
    """Judged on the user's own cases."""
    cases: int = 0
    cases_total: int = 0
    limits: Limits
    metrics: Metrics | None = None
    worst: list[Difference] = []
    changed: list[Difference] = []
    """Every changed top answer, the largest lead first."""
    adapter: str | None = None
    cpu_nodes: list[str] | None = None
    """Under WebGPU, the nodes that ran on the CPU."""

    @property
    def key(self) -> tuple[str, Precision, Compute, Backend, bool]:
        return self.model, self.variant, self.compute, self.backend, self.cut

    @property
    def label(self) -> str:
        notes = [f"{self.compute} compute", *["emulated"] * self.emulated, *["cut"] * self.cut]
        return f"{self.variant} on {self.backend} ({', '.join(notes)})"

    def failed(self, reason: str, advice: str) -> Self:
        return self.model_copy(update={"status": "failed", "reason": reason, "advice": advice})

    def skipped(self, reason: str) -> Self:
        return self.model_copy(update={"status": "not run", "reason": reason})

    def judged(self, comparison: Comparison) -> Self:
        metrics = comparison.metrics
        changed = sorted(comparison.changed, key=lambda difference: -difference.lead)
        findings = {"cases": comparison.cases, "metrics": metrics, "worst": comparison.worst, "changed": changed}
        verdict = self.model_copy(update={"status": "passed", **findings})
        exceeded = _exceeded(metrics, self.limits)
        faults = [f"{metrics.not_finite} answers hold NaN or infinity"] if metrics.not_finite else []
        if metrics.other_tokens:
            faults.append(f"{metrics.other_tokens} questions were tokenized otherwise than for PyTorch")
        if metrics.unexplained:
            faults.append(f"{metrics.unexplained} cases end otherwise than in PyTorch although no decision changed")
        if not faults and not exceeded:
            return verdict
        return verdict.failed("; ".join([*faults, *exceeded.values()]), self._advice(metrics, list(exceeded)))

    def _advice(self, metrics: Metrics, exceeded: list[str]) -> str:
        if metrics.unexplained:
            return "The code around the model disagrees, and no limit can excuse that. Report it to tabship."
        if metrics.other_tokens:
            return "The tokenizers disagree, and no limit can excuse that. Report it to tabship with tokenizer.json."
        if metrics.not_finite and self.compute == "fp16":
            return (
                "Activations overflow fp16. Export with --precision fp32, or --no-fp16-compute to keep these weights."
            )
        if metrics.not_finite or self.variant not in _MORE_PRECISE:
            return "fp32 arithmetic should match. Export again; if this stays, report it with the checkpoint's configs."
        flags = " and ".join(flag_for(name) for name in exceeded)
        other_compute = ", or --no-fp16-compute if only fp16 compute fails" if self.compute == "fp16" else ""
        return (
            f"Try --precision {_MORE_PRECISE[self.variant]}{other_compute}. "
            f"If your application can bear the worst cases, change {flags}."
        )


def _exceeded(metrics: Metrics, limits: Limits) -> dict[str, str]:
    """The limits that are broken, by name, each with a sentence."""
    broken = {}
    ceilings = [
        ("max_worst_dp", "the worst Δp of a side output", metrics.worst_extra_dp),
        ("max_worst_dp", "worst Δp", metrics.worst_dp),
        ("max_mean_dp", "mean Δp", metrics.mean_dp),
        ("max_logit_diff", "max |Δlogit|", metrics.max_logit_diff),
        *(
            ("max_relative_error", f"the relative error of `{output}`", error)
            for output, error in sorted(metrics.relative_errors.items(), key=lambda item: item[1])
        ),
        ("tie_margin", "a top answer changed whose lead", metrics.largest_overturned_lead),
    ]
    for name, what, value in ceilings:
        limit = getattr(limits, name)
        if limit is not None and value > limit:
            broken[name] = f"{what} is {value:.3g}, over the limit of {limit:g}"
    if limits.min_agreement is not None and metrics.agreement < limits.min_agreement:
        broken["min_agreement"] = f"top answers agree on {metrics.agreement:.1%}, under {limits.min_agreement:.1%}"
    return broken


class Report(Document):
    format: str = "tabship-report"
    version: int = 1
    stage: Literal["parity", "check", "build", "site"]
    passed: bool
    problems: list[str] = Field(default_factory=list)
    """Why the stage failed although no verdict did, such as a required backend that was not run."""
    verdicts: list[Verdict]
    files: dict[str, str]
    """The SHA-256 of each file that was judged."""
