"""What a person needs from a report, in about ten lines."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping

from tabship.core.names import BACKEND_NAMES, BROWSER_NAMES, Backend
from tabship.core.sizes import format_size
from tabship.parity.reports import release, wording
from tabship.parity.reports.numbers import format_cosine
from tabship.parity.reports.tables import kinds
from tabship.parity.verdicts.tolerances import ACCURACY
from tabship.parity.verdicts.verdict import FirstVisit, Report, Verdict

_AUDIENCES: dict[Backend, str] = {"webgpu": "with a GPU", "wasm": "without one"}
_PLACES: list[Backend] = ["cpu", "wasm", "webgpu"]


def headline(report: Report) -> str:
    return " ".join([_outcome(report), *wording.cautions(report)])


def _outcome(report: Report) -> str:
    if report.release:
        return f"{wording.outcome(report).upper()}: {release.headline(report.release)}"
    names = _listed(wording.short(verdict.model) for verdict in report.verdicts)
    if not report.passed:
        return f"FAILED: {names}" + "." * bool(wording.cautions(report))
    reference = "its source's ONNX graph" if all(v.reference == "onnx" for v in report.verdicts) else "PyTorch"
    where = "on the CPU" if report.stage == "parity" else "in the browser"
    verb = "matches" if len(wording.by_model(report)) == 1 else "match"
    return f"PASSED{wording.coverage(report)}: {names} {verb} {reference} {where}, within the limits."


def lines(report: Report, brief: bool = False) -> Iterator[tuple[str, str]]:
    """Each is a topic and its text. A topic is named once, on its first line. `brief` keeps only what was found."""
    groups = (_topics(report, model, brief) for model in wording.by_model(report))
    for topics in [release.topics(report.release)] if report.release else groups:
        for topic, texts in topics.items():
            yield from ((topic * (not index), text) for index, text in enumerate(texts))


def _topics(report: Report, model: str, brief: bool) -> Mapping[str, Iterable[str]]:
    verdicts, visits = wording.by_model(report)[model], [visit for visit in report.first_visits if visit.model == model]
    ran = [verdict for verdict in verdicts if verdict.metrics]
    return {
        "Model": filter(None, [wording.model_prefix(report, model).removesuffix(": ")]),
        "Visitors get": [] if brief else map(_visit, visits),
        "Download": [] if visits else [_sizes(verdicts)],
        "Checked": _coverage(ran),
        "Agreement": _agreement(ran),
        "Accuracy": _accuracy(ran),
        "Baseline": _against_baseline(ran),
        "Not checked": [] if brief else _gaps(report, verdicts, visits),
    }


def _listed(words: Iterable[str]) -> str:
    *others, last = [*dict.fromkeys(words)] or [""]
    return f"{', '.join(others)} and {last}" if others else last


def _visit(visit: FirstVisit) -> str:
    parts = {"model": visit.model_bytes, "runtime": visit.runtime_bytes, "page": visit.page_bytes}
    shares = ", ".join(f"{name} {format_size(size)}" for name, size in parts.items() if size)
    where = f"{_AUDIENCES[visit.backend]}, {visit.variant} weights on {BACKEND_NAMES[visit.backend]}"
    return f"{where}: a first visit is {format_size(sum(parts.values()))} ({shares})"


def _sizes(verdicts: list[Verdict]) -> str:
    return _listed(f"{format_size(v.download_bytes or 0)} in {v.variant}" for v in verdicts) + ", without the runtime"


def _place(verdict: Verdict) -> str:
    if verdict.browser is None:
        return "on the CPU"
    backend = "software " * verdict.software_adapter + BACKEND_NAMES[verdict.backend]
    engine = f" with {verdict.engine}" * (verdict.backend == "webgpu")
    return f"on {backend}{engine} in {BROWSER_NAMES[verdict.browser]}" + f" on {verdict.device}" * bool(verdict.device)


def _coverage(ran: list[Verdict]) -> Iterator[str]:
    places = defaultdict(list)
    for verdict in sorted(ran, key=lambda verdict: _PLACES.index(verdict.backend)):
        places[_place(verdict)].append(verdict)
    for place, verdicts in places.items():
        fewest = min(verdicts, key=lambda verdict: verdict.cases)
        count = "all" if fewest.cases == fewest.cases_total else f"{fewest.cases:,} of"
        cases = f"{fewest.cases_total:,} {'cases of yours' if fewest.private else 'built-in cases'}"
        why = ", in the time allowed" * fewest.sampled
        if fewest.sampled and fewest.shortest_first:
            why = f": the shortest, of up to {fewest.longest_case_tokens:,} tokens, through every layer"
        if too_long := max(verdict.cases_too_long for verdict in verdicts):
            why += f", of which the page refuses {too_long:,} as too long for this path"
        why += ", as in the last build" * all(verdict.kept for verdict in verdicts)
        yield f"{count} {cases} {place} ({_listed(verdict.variant for verdict in verdicts)}){why}"


def _each_variants_fullest(ran: Iterable[Verdict]) -> Iterable[Verdict]:
    """Of the runs with the most cases, the one with the largest error."""
    whole = [(v.cases, v.metrics.errors.worst, index, v) for index, v in enumerate(ran) if v.metrics]
    worst = {verdict.variant: verdict for *_, verdict in sorted(whole)}
    return (worst[variant] for variant in dict.fromkeys(verdict.variant for *_, verdict in whole))


def _agreement(ran: list[Verdict]) -> Iterator[str]:
    for verdict in _each_variants_fullest(ran):
        m = verdict.metrics
        if m is None or m.not_finite:
            continue
        if m.embeddings:
            figures = f"every embedding has a cosine of at least {format_cosine(m.embeddings.worst_cosine)}"
        elif m.values:
            figures = f"values differ by at most {m.values.worst_diff:.2g}"
        else:
            same = f"{m.decisions - m.changed_tops:,} of {m.decisions:,}"
            figures = f"the same top answer in {same} decisions; probabilities differ by at most {m.worst_dp:.2g}"
            figures += f" (side outputs by {m.worst_extra_dp:.2g})" * (m.worst_extra_dp > m.worst_dp)
            figures += "; the other answers were near ties" * bool(m.changed_tops and verdict.status == "passed")
        figures += "".join(f"; {same}" for same in wording.sameness(verdict))
        crossings = f"; {wording.describe_crossings(m.crossings)}" if m.crossings else ""
        yield f"{verdict.variant}: {figures}{crossings}"


def _accuracy(ran: list[Verdict]) -> Iterator[str]:
    for verdict in _each_variants_fullest(ran):
        if both := verdict.accuracy:
            shares = f"{both.variant.accuracy:.1%} (PyTorch {both.pytorch.accuracy:.1%})"
            yield f"{verdict.variant}: {shares} on {both.labels:,} labels"


def _against_baseline(ran: list[Verdict]) -> Iterator[str]:
    for verdict in _each_variants_fullest(ran):
        if (baseline := verdict.baseline) and baseline.cases:
            accuracy = (wording.describe_change(change) for change in baseline.changes if change.figure == ACCURACY)
            yield f"{verdict.variant}: {'; '.join([wording.describe_shared(baseline), *accuracy])}"
            if any(change.figure == ACCURACY and change.regressed for change in baseline.changes):
                yield "`tabship compare` lists the cases that flipped, and any change in the labels' order"


def _gaps(report: Report, verdicts: list[Verdict], visits: list[FirstVisit]) -> Iterator[str]:
    if not any(verdict.browser for verdict in verdicts):
        yield "any browser" + "; `tabship check` does that, after `tabship bundle`" * (report.stage == "parity")
    if any(verdict.private for verdict in verdicts) and "probabilities" in kinds(verdicts):
        why = "no label names an option" if any(v.labelled for v in verdicts) else "your cases have no labels"
        yield from [f"accuracy, since {why}"] * (
            not any(v.accuracy or (v.labelled and v.labelled.labels) for v in verdicts)
        )
    if unchecked := [visit for visit in visits if not visit.checked]:
        paths = _listed(
            f"{'expanded ' * (v.weights == 'expanded')}{v.variant} on {BACKEND_NAMES[v.backend]}" for v in unchecked
        )
        yield f"the model as visitors get it, for {paths}"
    skipped = [verdict for verdict in verdicts if verdict.status == "not run"]
    ran = {verdict.path for verdict in verdicts if verdict.metrics}
    others = [
        *("a real GPU" for verdict in verdicts if verdict.software_adapter),
        *(
            "fp16 arithmetic on WebGPU (unused until it passes there)"
            for v in skipped
            if v.compute == "fp16" and v.path not in ran
        ),
        *(
            f"WebGPU in {BROWSER_NAMES[v.browser]}, which has none here"
            for v in skipped
            if v.browser and v.backend == "webgpu" and not v.adapter
        ),
    ]
    if others:
        yield "; ".join(dict.fromkeys(others))
    yield from dict.fromkeys(f"the baseline: {v.baseline.note}" for v in verdicts if v.baseline and v.baseline.note)
