"""A result is held to PyTorch's in every field, with room for no more than the model's numbers moved."""

import copy
import json
from itertools import islice

import numpy as np
import pytest

from support.text_exports import text_export
from tabship.core.files import read_json
from tabship.core.manifest import Export
from tabship.core.outcomes import Case, Decision, Outcome
from tabship.exporter.families.registry import family_named
from tabship.parity.compare.comparison import Comparison
from tabship.parity.compare.public_results import ResultRules
from tabship.parity.cpu_session import open_graph
from tabship.parity.reference.answers_file import Answers
from tabship.parity.verdicts.breaches import faults


def leaves(holder):
    for key in holder if isinstance(holder, dict) else range(min(len(holder), 3)):
        yield holder, key
        if isinstance(holder[key], dict | list):
            yield from leaves(holder[key])


def wrong(value):
    if isinstance(value, bool):
        return not value
    return value + 1.5 if isinstance(value, int | float) else f"{value}!"


@pytest.mark.parametrize(
    "kind",
    ["int8", "agent", "chat", "classifier", "multi-label", "regression", "nli", "embedder", "tagger", "extractor"],
)
def test_any_changed_or_missing_field_is_found(kind, request, tmp_path_factory):
    is_shared = kind in ("int8", "agent", "chat")
    export = Export.open(
        request.getfixturevalue(f"{kind}_export") if is_shared else text_export(kind, tmp_path_factory)
    )
    family = family_named(export.manifest.family)
    graph = export.manifest.variants[-1].graph("fp32")
    answer = family.open_model(export.folder).answerer(open_graph(export.folder, graph), "web")
    rules = ResultRules(family, read_json(export.folder / "meta.json"))
    tried = 0
    for row in islice(Answers.open(export.gate_folder / "builtin.jsonl"), 3):
        found = answer(row.case.following(row.outcome))
        public = json.loads(json.dumps(found.result))
        assert rules.departure(row.case, row.outcome, found, [public]) is None
        assert rules.departure(row.case, row.outcome, found, [public | {"extra": 1}])
        if found.texts != row.outcome.texts:
            continue
        for holder, key in list(leaves(public)):
            before, tried = copy.copy(holder), tried + 1
            holder[key] = wrong(holder[key])
            assert rules.departure(row.case, row.outcome, found, [public]), (key, before)
            del holder[key]
            assert rules.departure(row.case, row.outcome, found, [public]), (key, before)
            holder.clear()
            holder.update(before) if isinstance(holder, dict) else holder.extend(before)
    assert tried > 10


def typed(p, threshold=None, **changes):
    """A choice among 1, 2 and 3, as laya gives it."""
    entropy = -float(np.dot(p, np.log(p)))
    answer = {
        "type": "choice",
        "choice": int(np.argmax(p)) + 1,
        "probabilities": {str(option): round(share, 4) for option, share in enumerate(p, 1)},
        "confidence": round(1 - entropy / np.log(3), 4),
        "answer_confidence": round(max(p), 4),
    }
    if threshold:
        is_low = max(p) < threshold
        answer |= {"abstention": "abstained", "low_confidence": True} if is_low else {"abstention": "passed"}
        answer["abstention_threshold"] = threshold
    decision = Decision(name="q", tokens=[1], probabilities=list(p))
    return Outcome(result={"answers": {"q": answer | changes}}, decisions=[decision])


def departure(expected, found, binning=None):
    rules = ResultRules(family_named("decision"), {"binning_map": binning or {}})
    return rules.departure(Case(name="case", state=""), expected, found, [])


def test_whatever_follows_from_moved_probabilities_is_no_fault():
    rng = np.random.default_rng(0)
    for _ in range(500):
        logits = rng.normal(size=3) * rng.choice([0.01, 1, 8])
        p, q = (np.exp(z) / np.exp(z).sum() for z in (logits, logits + rng.normal(size=3) * rng.choice([1e-5, 0.3])))
        assert departure(typed(p.tolist(), 0.5), typed(q.tolist(), 0.5)) is None


def test_a_choice_and_its_marks_must_follow_the_probabilities():
    expected, moved = typed([0.51, 0.39, 0.1], 0.5), [0.44, 0.46, 0.1]
    assert "choice is 1" in departure(expected, typed(moved, 0.5, choice=1))
    assert "choice is 3" in departure(expected, typed(moved, 0.5, choice=3))
    assert "abstention" in departure(expected, typed(moved, 0.5, abstention="passed"))
    assert "answer_confidence" in departure(expected, typed([0.511, 0.389, 0.1], 0.5, answer_confidence=0.513))


def test_a_binned_confidence_is_that_of_its_own_bin():
    binning = {"choice:3-5": {"bins": 2, "values": [0.2, 0.9]}}
    expected, moved = typed([0.51, 0.39, 0.1], answer_confidence=0.9), [0.49, 0.41, 0.1]
    assert departure(expected, typed(moved, answer_confidence=0.2), binning) is None
    assert departure(expected, typed(moved, answer_confidence=0.9), binning)


@pytest.mark.parametrize(("max_tokens", "is_allowed"), [(99, True), (100, False), (None, False)])
def test_a_path_may_refuse_only_what_it_cannot_hold(max_tokens, is_allowed):
    comparison = Comparison(rules=ResultRules(family_named("classifier"), {}, max_tokens=max_tokens))
    expected = Outcome(result={"usage": {"input_tokens": 100}}, decisions=[])
    comparison.add(Case(name="long", state=""), expected, Outcome(result=None, decisions=[], is_too_long=True))
    assert comparison.cases_too_long == is_allowed
    assert bool(faults(comparison.metrics)) == bool(comparison.mismatches) == (not is_allowed)
