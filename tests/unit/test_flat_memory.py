"""Many cases in flat memory, with progress. Python's own allocations are counted, which no other process disturbs."""

import json
import random
import tracemalloc

import pytest

import tabship
from support.files import QUESTIONS
from tabship.core.cases.file import CasesFile
from tabship.core.limits import Limits
from tabship.core.outcomes import Case, Decision, Outcome
from tabship.core.progress import Progress
from tabship.exporter.families.registry import family_named
from tabship.parity.compare.case_figures import CaseFiguresCollector
from tabship.parity.verdicts.verdict import Verdict


def peak_bytes(work, *arguments):
    tracemalloc.start()
    try:
        return work(*arguments), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.slow
def test_ten_thousand_changed_answers_take_no_more_than_one_thousand_but_for_their_figures(monkeypatch):
    def outcome(p):
        decision = Decision(name="q", tokens=[], logits=[], probabilities=[p, 1 - p])
        return Outcome(result={"answers": {"q": {"answer_confidence": max(p, 1 - p)}}}, decisions=[decision])

    def judge(count):
        limits = Limits(tie_margin=0, threshold=0.6)
        blank = Verdict(model="m", variant="int8", compute="fp32", backend="cpu", family="decision", limits=limits)
        comparison = blank.new_comparison(family_named("decision").confidences)
        for n in range(count):
            p = 0.99 if n == count // 2 else random.Random(n).uniform(0.6, 0.9)
            comparison.add(Case(name=f"case {n}", state=f"state {n}"), outcome(p), outcome(0.45))
        return blank.judged(comparison)

    assert len(judge(1000).by_case.model_dump_json()) < 50 * 1000
    monkeypatch.setattr(CaseFiguresCollector, "add", lambda *_: None)
    (_, few), (verdict, many) = peak_bytes(judge, 1000), peak_bytes(judge, 10_000)
    assert many < few + 50_000
    assert len(verdict.model_dump_json()) < 40_000
    assert verdict.metrics.changed_tops == verdict.metrics.crossings.fell == sum(verdict.spread.dp_counts) == 10_000
    kept = (verdict.changed[0].case, verdict.crossed[0].case, verdict.worst[0].case, verdict.worst_cases[0].name)
    assert kept == ("case 5000",) * 4


@pytest.mark.parametrize(
    ("name", "header", "row"),
    [
        ("cases.jsonl", "", '{{"state": "Order {}"}}\n'),
        ("cases.csv", "text,label\n", "Order {},a\n"),
        ("c.txt", "", "{}\n"),
    ],
)
def test_files_are_read_a_case_at_a_time(name, header, row, tmp_path):
    (tmp_path / name).write_text(header + "".join(map(row.format, range(10_000))))
    count, peak = peak_bytes(lambda: sum(1 for _ in CasesFile(tmp_path / name).read()))
    assert (count, peak < 200_000) == (10_000, True)


class Gauge(Progress):
    """Notes the memory in use a third of the way through each stage, and at its end."""

    def __init__(self):
        self.growth = {}

    def track(self, label, items, total):
        tracemalloc.start()
        try:
            for done, item in enumerate(items, 1):
                if done == total // 3:
                    early = tracemalloc.get_traced_memory()[0]
                if done == total:
                    self.growth[label] = (total, tracemalloc.get_traced_memory()[0] - early)
                yield item
        finally:
            tracemalloc.stop()


def test_parity_holds_no_case_once_it_is_done_with_it(checkpoint, tmp_path):
    # The ids make each case weigh 50 kB at no cost to the model, so that holding the last 40 would take 2 MB.
    rows = ({"id": f"{n:050000}", "state": f"Order {n}", "questions": {"q": QUESTIONS["desk"]}} for n in range(60))
    (tmp_path / "cases.jsonl").write_text("\n".join(map(json.dumps, rows)))
    folder = tabship.export(checkpoint, tmp_path / "export", precision="fp32").folder
    gauge = Gauge()
    assert tabship.parity(folder, cases=tmp_path / "cases.jsonl", progress=gauge).passed
    assert gauge.growth.keys() == {"PyTorch, private cases", "fp32 on cpu (fp32 compute)"}
    assert all(total == 60 and growth < 700_000 for total, growth in gauge.growth.values()), gauge.growth
