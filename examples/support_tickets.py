"""Fine-tune the tiny checkpoint on made-up support messages with laya-train, in a few seconds and offline.

    python examples/support_tickets.py OUT_DIR

The model learns the handful of phrases below and nothing else. It is for trying tabship, not for real tickets.
"""

import json
import subprocess
import sys
import tempfile
from itertools import product
from pathlib import Path

from tiny_checkpoint import write_checkpoint

QUESTIONS = {
    "desk": {"type": "choice", "instructions": "Which desk?", "criteria": ["billing", "delivery", "technical"]},
    "urgent": {"type": "noul", "instructions": "It is urgent"},
}
OPENINGS = ["", "Hello. ", "Hi there, ", "Dear team, "]
PROBLEMS = {
    "billing": ["I was charged twice for my March order.", "My card was charged twice.", "I want a refund."],
    "delivery": ["My parcel has not arrived.", "Tracking has said 'in transit' for days.", "The parcel is lost."],
    "technical": ["The app closes when I attach a photo.", "My reset link has expired.", "I get an error."],
}
ENDINGS = {
    True: [" Please sort this out today.", " I need an answer within the hour!", " Nobody has answered my emails."],
    False: ["", " Whenever you can, thanks.", " There is no hurry."],
}


def write_tickets(path: Path) -> Path:
    rows = [
        {"state": opening + problem + ending, "questions": QUESTIONS, "expected": {"desk": desk, "urgent": urgent}}
        for (desk, problems), (urgent, endings) in product(PROBLEMS.items(), ENDINGS.items())
        for opening, problem, ending in product(OPENINGS, problems, endings)
    ]
    path.write_text("".join(json.dumps(row) + "\n" for row in rows), encoding="utf-8")
    return path


def fine_tune(out: Path, epochs: int = 12) -> Path:
    with tempfile.TemporaryDirectory() as scratch:
        paths = {"data": write_tickets(Path(scratch, "tickets.jsonl")), "base": write_checkpoint(Path(scratch, "base"))}
        settings = {"out": out, "epochs": epochs, "grad-accum": 1, "encoder-lr": 1e-3, "head-lr": 1e-3}
        flags = [f"--{name}={value}" for name, value in {**paths, **settings, "loss": "soft-ce"}.items()]
        # laya-train warns, rightly, that so few rows calibrate poorly.
        subprocess.run(
            [sys.executable, "-Wignore::RuntimeWarning", "-m", "laya.train_cli", *flags],
            check=True,
            stdout=subprocess.DEVNULL,
        )
    return out


if __name__ == "__main__":
    fine_tune(Path(sys.argv[1]))
