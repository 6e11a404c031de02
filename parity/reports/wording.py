"""The words that the terminal and every report share. All of it is plain text."""

import math
import re
from collections import Counter
from collections.abc import Iterator

from tabship.core.sizes import format_size
from tabship.parity.compare.accuracy import CALIBRATION_BINS, Accuracy
from tabship.parity.compare.findings import AgainstBaseline, Change, Crossing, Difference, Explanation, Mismatch
from tabship.parity.compare.metrics import EMBEDDING
from tabship.parity.compare.threshold import Crossings
from tabship.parity.reports.numbers import format_cosine
from tabship.parity.verdicts.tolerances import ACCURACY
from tabship.parity.verdicts.verdict import DOWNLOAD, Report, Verdict

LAYER_HEADINGS = ["Layer", "Relative error", "Max |Δ|", ""]
_WORST_SHOWN_ON_A_PASS = 3
_NODES_SHOWN = 5
_CHANGED_SHOWN = 50
_CROSSED_SHOWN = 5
_SWAPS_SHOWN = 5
_LAYERS_SHOWN = 12
_NAME_CHARS = 200
# Controls, which XML cannot hold and terminals obey, and the marks that reorder or break the text around them.
_UNSAFE = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def visible(text: str) -> str:
    """`text` with its control characters spelled out, but for tabs and line feeds."""
    return _UNSAFE.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def one_line(text: str) -> str:
    return visible(text).replace("\n", "\\n").replace("\t", "\\t")


def short(name: str) -> str:
    """A user's name for a case or a question, which may be as long as the case itself."""
    return name if len(name) <= _NAME_CHARS else f"{name[:_NAME_CHARS]}…"


def outcome(report: Report) -> str:
    return "passed" if report.passed else "failed"


def by_model(report: Report) -> dict[str, list[Verdict]]:
    return {v.model: [other for other in report.verdicts if other.model == v.model] for v in report.verdicts}


def model_prefix(report: Report, model: str) -> str:
    """A lone model goes without saying."""
    return f"{short(model)}: " * any(verdict.model != model for verdict in report.verdicts)


def coverage(report: Report) -> str:
    """What a report's headline must add to its outcome: nothing, if every variant had all its cases in a browser."""
    if not (samples := report.samples):
        return ""
    least = min(samples, key=lambda verdict: verdict.cases / verdict.cases_total)
    return f" ({describe_sample(least)})"


def cautions(report: Report) -> list[str]:
    """What a headline must add if matching PyTorch is worth nothing, since the checkpoint itself is broken."""
    scored = {f"{model_prefix(report, v.model)}PyTorch itself": v.labelled for v in report.verdicts if v.labelled}
    if report.release and report.release.new.labelled:
        scored = {"The new release": report.release.new.labelled}
    return [
        f"{who} gets {guess.accuracy:.1%} of the labels{' that it knows' * bool(labelled.left_out)} right, which is "
        f"worse than always giving the commonest one ({guess.commonest:.1%})."
        for who, labelled in scored.items()
        if (guess := labelled.guessing) and guess.is_better
    ]


def describe_sample(verdict: Verdict) -> str:
    return f"sampled {verdict.cases:,} of {verdict.cases_total:,} cases"


def headline(verdict: Verdict) -> str:
    sample = f" ({describe_sample(verdict)})" * verdict.sampled
    return f"{verdict.label}: {verdict.status}{sample}{': ' * bool(verdict.reason)}{verdict.reason}"


def _listed_nodes(nodes: list[str]) -> str:
    """A traced graph leaves a hundred or so on the CPU, which are counted by operator."""
    if len(nodes) <= _NODES_SHOWN:
        return ", ".join(nodes) or "none"
    counts = Counter(node.partition(" ")[0] for node in nodes)
    return ", ".join(f"{count} {operator}" for operator, count in counts.most_common())


def sameness(verdict: Verdict) -> Iterator[str]:
    """Of what the decisions add up to, such as a plan, some spans or an order."""
    if not (m := verdict.metrics):
        return
    cases = verdict.cases - verdict.cases_too_long
    yield from (f"same {kind} in {count}/{cases} cases" for kind, count in m.same_texts.items())
    if (rankings := m.rankings) and rankings.queries:
        yield f"same order in {rankings.queries - rankings.reordered:,}/{rankings.queries:,} queries"


def facts(verdict: Verdict) -> Iterator[str]:
    """What the table has no room for. No line names a case."""
    m = verdict.metrics
    if m and verdict.browser_version:
        yield f"browser: {verdict.browser_version}" + "; kept from the last build" * verdict.kept
    if verdict.sampled and verdict.shortest_first:
        yield f"the sample is the shortest cases, of up to {verdict.longest_case_tokens:,} tokens"
    elif verdict.sampled and verdict.budget_s is not None:
        yield "the sample is seeded, with any worst cases that `parity` found; token ids were compared for every case"
    if m and verdict.adapter:
        nodes = "not reported" if verdict.cpu_nodes is None else _listed_nodes(verdict.cpu_nodes)
        yield f"adapter: {verdict.adapter}; nodes on the CPU: {nodes}"
    if verdict.cases_too_long:
        yield f"{verdict.cases_too_long:,} cases are longer than this path holds, and the page refuses them"
    if m and m.max_hidden_diff is not None:
        errors = ", ".join(f"{output} {error:.2g}" for output, error in m.relative_errors.items())
        yield "; ".join([f"max |Δhidden| {m.max_hidden_diff:.2g}; relative error: {errors}", *sameness(verdict)])
    else:
        yield from sameness(verdict)
    if m and (embeddings := m.embeddings) and m.not_finite < m.decisions:
        yield (
            f"relative error {m.relative_errors[EMBEDDING]:.2g}; neighbours changed order for {embeddings.reordered:,} "
            f"of {embeddings.ranked:,} texts; swaps up to {verdict.limits.tie_margin:g} are forgiven"
        )
    if m and m.crossings:
        yield describe_crossings(m.crossings)
    if baseline := verdict.baseline:
        parts = [*map(describe_change, baseline.changes), describe_shared(baseline), baseline.note]
        yield f"against the baseline: {'; '.join(filter(None, parts))}"


def named_decisions(verdict: Verdict) -> Iterator[str]:
    """The cases at fault, and the decisions that changed, crossed the threshold or moved most."""
    yield from map(describe_mismatch, verdict.mismatches)
    changed = verdict.changed[:_CHANGED_SHOWN]
    if verdict.metrics and verdict.metrics.embeddings:
        # Near ties among neighbours swap all the time.
        changed = [difference for difference in changed if difference.lead > verdict.limits.tie_margin][:_SWAPS_SHOWN]
    yield from map(describe_difference, changed)
    if verdict.metrics and (unshown := verdict.metrics.changed_tops - len(changed)) > 0:
        yield f"and {unshown:,} more changed answers, none with a larger lead"
    yield from map(describe_crossing, verdict.crossed[:_CROSSED_SHOWN])
    if verdict.strays:
        yield from (describe_difference(difference) for difference in verdict.worst if difference not in changed)
    elif verdict.worst:
        yield f"worst: {'; '.join(map(describe_difference, verdict.worst[:_WORST_SHOWN_ON_A_PASS]))}"


def name_of(about: Difference | Crossing) -> str:
    return "/".join(map(short, filter(None, (about.case, about.decision))))


def describe_mismatch(mismatch: Mismatch) -> str:
    return f"{short(mismatch.case)} {mismatch.fault}{': ' * bool(mismatch.detail)}{mismatch.detail}"


def describe_difference(difference: Difference) -> str:
    return f"{name_of(difference)} {amount_of(difference)}"


def amount_of(difference: Difference) -> str:
    if difference.cosine is not None:
        swapped = f", neighbours swapped (gap {difference.lead:.2g})" * difference.top_changed
        return f"cosine {format_cosine(difference.cosine)}{swapped}"
    if difference.value_diff is not None:
        return f"|Δvalue| {difference.value_diff:.2g}"
    amount = "not finite" if difference.dp is None else f"Δp {difference.dp:.2g}"
    return amount + f", top changed (lead {difference.lead:.2g})" * difference.top_changed


def describe_accuracy(both: Accuracy) -> str:
    return (
        f"on {both.labels:,} labels: accuracy {both.variant.accuracy:.1%} (PyTorch {both.pytorch.accuracy:.1%}); "
        f"calibration error {both.variant.calibration_error:.3f} (PyTorch {both.pytorch.calibration_error:.3f}), "
        f"over {CALIBRATION_BINS} bins"
    )


def describe_crossings(counts: Crossings) -> str:
    return (
        f"threshold {counts.threshold:g}: {counts.fell + counts.rose:,} of {counts.decisions:,} decisions cross it "
        f"({counts.fell:,} fell below, {counts.rose:,} rose to it or above)"
    )


def describe_crossing(crossing: Crossing) -> str:
    move = (
        f"{'fell' if crossing.found < crossing.expected else 'rose'} from {crossing.expected:g} to {crossing.found:g}"
    )
    return f"{name_of(crossing)} confidence {move}"


def describe_shared(baseline: AgainstBaseline) -> str:
    shared = f"{baseline.cases:,} shared cases" * bool(baseline.cases)
    others = baseline.other_answers
    return shared if others is None else f"{shared}, of which PyTorch answers {others:,} otherwise than it did"


def describe_change(change: Change) -> str:
    def amount(value: float) -> str:
        if change.figure == DOWNLOAD:
            return format_size(value)
        if change.figure == ACCURACY:
            return f"{value:.1%}"
        return f"{value:.3g}" if value < 100 else f"{value:,.0f}"

    side = "under" if change.figure == ACCURACY else "over"
    over = f", {side} the {amount(change.allowed)} allowed" if change.regressed else ""
    return f"{change.figure} {amount(change.before)} → {amount(change.after)}{over}"


def layer_rows(explanation: Explanation) -> list[list[str]]:
    return [
        [
            layer.name,
            *("not finite" if value is None else f"{value:.2g}" for value in (layer.relative_error, layer.max_diff)),
            "← departs" if layer.name == explanation.layer else "",
        ]
        for layer in explanation.layers
    ]


def layer_lines(explanation: Explanation) -> Iterator[str]:
    """The explanation, with its table in columns of fixed width. A deep model's table keeps only some layers."""
    yield f"Layers on {short(explanation.case)}: {explanation.summary}"
    every = layer_rows(explanation)
    marked = [index for index, row in enumerate(every) if row[-1]]
    kept = {index + offset for index in marked for offset in (-2, -1, 0, 1)}
    kept |= {*range(0, len(every), math.ceil(len(every) / _LAYERS_SHOWN)), len(every) - 1}
    rows = [LAYER_HEADINGS, *(row for index, row in enumerate(every) if index in kept)]
    width = max(len(row[0]) for row in rows)
    for name, error, largest, mark in rows:
        yield f"  {name:<{width}}  {error:>14}  {largest:>10}  {mark}".rstrip()
    if len(rows) <= len(every):
        yield f"  ({len(rows) - 1} of {len(every)} layers; the JSON, Markdown and HTML reports have them all)"
