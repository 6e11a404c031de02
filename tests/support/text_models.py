"""Putting texts to exported classifiers and embedders."""

import json

import numpy as np
import pytest

import tabship
from support.differential import run_driver
from tabship.core.manifest import Graph
from tabship.exporter.families.registry import FAMILIES
from tabship.parity.cpu_session import open_graph


def write_rows(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def _cases(export, states, questions=None):
    if states is None:
        return None
    return write_rows(export.with_name("cases.jsonl"), [{"state": state, "questions": questions} for state in states])


def predictions(export, states, questions=None):
    return list(tabship.predict(export, _cases(export, states, questions)))


def assert_passes(export, states=None):
    """On `states`, or else on the built-in cases."""
    report = tabship.parity(export, cases=_cases(export, states))
    assert [verdict.reason for verdict in report.verdicts if verdict.status != "passed"] == []
    assert report.passed


def failure(export, states=None):
    """The verdict on an export of one graph, which must fail."""
    (verdict,) = tabship.parity(export, cases=_cases(export, states), explain=True).verdicts
    assert verdict.status == "failed"
    return verdict


def assert_batches_change_nothing(export, family):
    """Texts that share a run, packed or padded, get the outputs that they get alone."""
    model, runs = FAMILIES[family].open_model(export), []
    graph = open_graph(export, Graph(file="model.fp32.onnx", compute="fp32"))

    def run(feeds):
        runs.append(feeds["input_ids"].size)
        return graph(feeds)

    batch = [("Rain was coming in. " * (index % 12),) for index in range(36)]
    together = [reading.output for reading in model.read(run, batch)]
    assert 1 < len(runs) < 12 and max(runs) <= model.meta.row_len
    alone = [model.read(graph, [texts])[0].output for texts in batch[:12]]
    np.testing.assert_allclose(together, alone * 3, atol=1e-4)


def in_library(export, calls):
    """Each call is a method's name and then its arguments."""
    return run_driver("real-graph", calls, folder=str(export))


def in_code_points(text, span):
    """A span of the library's, whose offsets count UTF-16 units."""
    units = text.encode("utf-16-le")
    return span | {key: len(units[: 2 * span[key]].decode("utf-16-le")) for key in ("start", "end")}


def approximately(found):
    """transformers' entity or answer, in plain numbers."""
    return found | {"score": pytest.approx(float(found["score"]), abs=1e-4)}


TEXTS = [
    "👋🏽 Zoe\u0308 Müller and José flew from São Paulo to 𠮷野家, [PAD] via the ﬁrm's İstanbul office.",
    "The parcel came a week late, and the mug inside was in pieces. " * 14 + "🎉 Ask for Marta in Leeds.",
    "No",
]
