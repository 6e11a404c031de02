"""Labelled cases, whose options are not asked in the order in which they are written."""

from support.files import QUESTIONS
from support.text_models import write_rows

SHUFFLED = {
    "desk": {**QUESTIONS["desk"], "option_order": [2, 0, 3, 1]},
    "grade": {**QUESTIONS["grade"], "option_order": [1, 2, 0]},
    "upset": {**QUESTIONS["upset"], "option_order": [1, 0], "labels": {"false": "calm", "true": "cross"}},
}
STATES = ["Charged twice.", "Where is my parcel?", "It broke on day one.", "Thank you all!"]


def labelled(path, labels):
    rows = ({"state": s, "questions": SHUFFLED, "expected": label} for s, label in zip(STATES, labels, strict=True))
    return write_rows(path, rows)
