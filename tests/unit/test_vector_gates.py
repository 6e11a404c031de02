"""The gates for embeddings and for regression values, on outcomes made by hand."""

import tracemalloc
from pathlib import Path

import numpy as np
import pytest

from tabship.bundles.publish import cards
from tabship.core.limits import Limits
from tabship.core.outcomes import Case, Decision, Outcome
from tabship.parity.reports.formats import FORMATS
from tabship.parity.reports.numbers import format_cosine
from tabship.parity.verdicts.baseline import Baseline
from tabship.parity.verdicts.verdict import Report, Verdict


def embedding(vector):
    vector = [*map(float, vector)]
    result = {"embedding": vector} if np.isfinite(vector).all() else None
    return Outcome(result=result, decisions=[Decision(name="embedding", tokens=[], vector=vector)])


def values(numbers):
    result = {"scores": dict(enumerate(numbers))} if np.isfinite(numbers).all() else None
    return Outcome(result=result, decisions=[Decision(name="value", tokens=[], logits=numbers)])


def judge(kind, pairs, tie_margin=0.02, **limits):
    limits = Limits(tie_margin=tie_margin, **limits)
    blank = Verdict(model="m", variant="int8", compute="fp32", backend="cpu", download_bytes=10**6, limits=limits)
    comparison = blank.new_comparison(lambda _: {})
    for number, (expected, found) in enumerate(pairs):
        comparison.add(Case(name=f"case {number}", state="text"), kind(expected), kind(found))
    return blank.judged(comparison)


def noisy(noise, count=40, dimensions=384):
    random = np.random.default_rng(0)
    for _ in range(count):
        vector = random.normal(size=dimensions)
        yield vector, vector + noise * random.normal(size=dimensions)


def at(degrees):
    return [np.cos(np.radians(degrees)), np.sin(np.radians(degrees))]


def report_of(verdict):
    return Report(stage="parity", passed=verdict.status == "passed", verdicts=[verdict], files={})


def rendered(verdict):
    texts = {name: form.render(report_of(verdict)) for name, form in FORMATS.items()}
    return texts | {"card": cards._table([cards._row(verdict.public())])}


def test_one_turned_embedding_fails():
    pairs = [(at(0), at(0)), (at(90), at(93))]
    failed = judge(embedding, pairs, min_cosine=0.999)
    assert failed.reason == "the worst cosine is 0.9986, under the limit of 0.999"
    assert "--min-cosine" in failed.advice
    assert failed.worst_cases[0].name == "case 1"
    assert failed.metrics.embeddings.mean_cosine == pytest.approx((1 + at(3)[0]) / 2)
    assert judge(embedding, pairs, min_cosine=0.998).status == "passed"


@pytest.mark.parametrize(
    ("found", "cause"),
    [([2, 0], "length is off by 100.00%"), ([0, 0], "cosine is 0.000"), ([np.nan, 0], "NaN"), ([1, 0, 0], "otherwise")],
)
def test_broken_embedding_fails_in_every_format(found, cause):
    verdict = judge(embedding, [([1, 0], found)], min_cosine=0.999)
    assert all(cause in text for text in rendered(verdict).values())


def test_swapped_neighbours_fail_unless_nearly_tied():
    # Seen from the last text, the first two change places.
    pairs = [(at(60), at(62)), (at(-62), at(-60)), (at(0), at(0))]
    gap = at(60)[0] - at(62)[0]
    failed = judge(embedding, pairs, min_cosine=0.999, tie_margin=gap - 1e-3)
    assert failed.reason.startswith(f"two neighbours swapped whose gap is {gap:.3g}")
    assert failed.changed[0].neighbours == ["case 0", "case 1"]
    forgiven = judge(embedding, pairs, min_cosine=0.999, tie_margin=gap + 1e-3)
    assert (forgiven.status, forgiven.metrics.embeddings.reordered, forgiven.metrics.agreement) == ("passed", 1, 0)
    assert "nearest neighbours agree on 0.0%" in judge(embedding, pairs, tie_margin=1, min_agreement=0.5).reason


def test_far_text_that_jumps_to_the_front_is_a_swap():
    pairs = [*((at(angle), at(angle)) for angle in range(10, 40)), (at(90), at(1)), (at(0), at(0))]
    assert judge(embedding, pairs).metrics.embeddings.largest_overturned_gap == pytest.approx(at(10)[0])


def test_repeated_texts_are_no_swap():
    pairs = [(at(60), at(60 + 1e-5)), (at(60 + 1e-5), at(60)), (at(0), at(0))]
    assert judge(embedding, pairs, tie_margin=0, min_agreement=1, min_cosine=0.999999).status == "passed"


def test_memory_does_not_grow_with_the_texts():
    peaks = []
    for count in (300, 700):
        tracemalloc.start()
        judge(embedding, noisy(0.03, count, dimensions=32))
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < peaks[0] + 100_000


def test_values_are_held_to_their_difference_and_relative_error():
    pairs = [([3.0, 0.0], [3.0, 0.5]), ([4.0, 0.0], [4.0, 0.0])]
    assert judge(values, pairs, max_logit_diff=0.4).reason == "worst |Δvalue| is 0.5, over the limit of 0.4"
    assert "`values` is 0.1, over" in judge(values, pairs, max_relative_error=0.09).reason
    passed = judge(values, pairs, max_logit_diff=0.5, max_relative_error=0.11, tie_margin=0, min_agreement=1)
    assert (passed.status, passed.metrics.values.mean_diff) == ("passed", 0.25)
    assert all("NaN" in text for text in rendered(judge(values, [([1.0], [np.inf])])).values())


@pytest.mark.parametrize(
    ("kind", "pairs", "measure"),
    [(embedding, list(noisy(0.03)), "cosine"), (values, [([n - 9.0], [n - 9.1]) for n in range(20)], "value")],
)
def test_reports_speak_in_the_measure_that_fits(kind, pairs, measure):
    verdict = judge(kind, pairs, min_cosine=0.999, threshold=0.5)
    texts = rendered(verdict)
    for text in texts.values():
        assert measure in text
        assert not any(word in text for word in ("Δp", "Same top", "probabilit", "Crossings"))
    assert texts["html"].count("<tr") < 120
    assert not {"mean_dp", "worst_dp"} & verdict.public().model_dump()["metrics"].keys()
    assert Report.model_validate_json(texts["json"]).verdicts[0].metrics == verdict.metrics


def test_drift_within_the_limits_fails_the_baseline():
    def problems(before, after):
        assert after.status == "passed"
        return " ".join(Baseline(Path("before.json"), report_of(before)).applied(report_of(after)).problems)

    before, same, worse = (judge(embedding, noisy(noise), min_cosine=0.999) for noise in (0.02, 0.021, 0.03))
    assert problems(before, same) == ""
    assert "has regressed: mean 1 − cosine" in problems(before, worse)
    before, worse = (judge(values, [([5.0], [5 + error])]) for error in (0.01, 0.1))
    assert problems(worse, before) == ""
    assert "has regressed: worst |Δvalue|" in problems(before, worse)


def test_cosine_never_looks_better_than_it_is():
    cosines = (1, 0.99899999, 0.999, 0.999527, 1 - 1e-13, -0.25)
    assert [*map(format_cosine, cosines)] == ["1", "0.9989", "0.9990", "0.99952", "0.999999999", "-0.250"]
