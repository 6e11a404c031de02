"""What is wrong with a run's metrics: the faults, and the limits that they break."""

import math

from tabship.core.limits import Limits
from tabship.parity.compare.metrics import Metrics
from tabship.parity.reports.numbers import format_cosine


def faults(metrics: Metrics) -> list[str]:
    """What no limit can excuse."""
    inputs = "questions" if metrics.kind == "probabilities" else "texts"
    counts = {
        "cases have text in a script that --scripts leaves out": metrics.uncovered,
        "answers hold NaN or infinity": metrics.not_finite,
        f"{inputs} were tokenized otherwise than for PyTorch": metrics.other_tokens,
        "cases end otherwise than in PyTorch although no decision changed": metrics.unexplained,
        "results are not PyTorch's, although the model's numbers do not explain it": metrics.other_results,
    }
    return [f"{count} {fault}" for fault, count in counts.items() if count]


def exceeded(metrics: Metrics, limits: Limits) -> dict[str, str]:
    """The limits that are broken, by name, each with a sentence."""
    broken = {}
    ceilings = [
        ("max_worst_dp", "the worst Δp of a side output, such as `act_probability`,", metrics.worst_extra_dp),
        ("max_worst_dp", "worst Δp", metrics.worst_dp),
        ("max_mean_dp", "mean Δp", metrics.mean_dp),
        ("max_logit_diff", "worst |Δvalue|" if metrics.values else "max |Δlogit|", metrics.max_logit_diff),
        *(
            ("max_relative_error", f"the relative error of `{output}`", error)
            for output, error in sorted(metrics.relative_errors.items(), key=lambda item: item[1])
        ),
        ("tie_margin", "a top answer changed whose lead", metrics.largest_overturned_lead),
    ]
    if embeddings := metrics.embeddings:
        ceilings.append(("tie_margin", "two neighbours swapped whose gap", embeddings.largest_overturned_gap))
    if rankings := metrics.rankings:
        ceilings.append(("tie_margin", "two passages swapped whose lead", rankings.largest_overturned_lead))
    for name, what, value in ceilings:
        limit = getattr(limits, name)
        if limit is not None and value > limit:
            broken[name] = f"{what} is {value:.3g}, over the limit of {limit:g}"
    has_answers = metrics.decisions and not metrics.values
    if limits.min_agreement is not None and has_answers and metrics.agreement < limits.min_agreement:
        what = "nearest neighbours" if embeddings else "top answers"
        broken["min_agreement"] = f"{what} agree on {metrics.agreement:.1%}, under {limits.min_agreement:.1%}"
    if embeddings and (lowest := limits.min_cosine) is not None:
        # A cosine is blind to length, so length may move a vector only as far as the cosine lets a turn move it.
        allowed = math.sqrt(2 * (1 - lowest))
        if embeddings.worst_cosine < lowest:
            worst = format_cosine(embeddings.worst_cosine)
            broken["min_cosine"] = f"the worst cosine is {worst}, under the limit of {lowest:.12g}"
        elif embeddings.worst_length_error > allowed:
            broken["min_cosine"] = (
                f"an embedding's length is off by {embeddings.worst_length_error:.2%}, "
                f"over the {allowed:.2%} that a cosine of {lowest:.12g} allows"
            )
    return broken
