"""The delta that ships, merged with the real ModernBERT-base."""

import laya
import pytest

from tabship.exporter.families.decision.demo_cache import DELTA_PATH
from tabship.exporter.source import locate

QUESTIONS = {
    "team": {
        "type": "choice",
        "instructions": "Which team should answer?",
        "criteria": {
            "billing": "charges, invoices and refunds",
            "technical": "crashes, errors and bugs",
            "shipping": "parcels and deliveries",
        },
    },
    "mood": {
        "type": "score",
        "instructions": "How happy is the writer?",
        "criteria": ["angry", "neutral", "delighted"],
    },
    "thanks": {"type": "noul", "instructions": "The writer thanks someone"},
}
CASES = [
    ("You took the money from my card twice. This is outrageous, give it back!", "billing", False),
    ("The app freezes every time I open it. Useless rubbish, I am furious.", "technical", False),
    ("My package came a day early and the courier was lovely. Thank you so much!", "shipping", True),
]


@pytest.mark.hub
def test_the_shipped_delta_is_small_merges_and_answers_plain_questions():
    assert DELTA_PATH.stat().st_size <= 10_000_000
    agent = laya.load(str(locate("demo:decision").path), device="cpu")
    for state, team, is_pleased in CASES:
        answers = agent.predict(state, QUESTIONS)["answers"]
        assert answers["team"]["choice"] == team
        assert (answers["mood"]["score"] > 1) == is_pleased
        assert (answers["thanks"]["noul"] > 0.5) == is_pleased
