"""A checkpoint of the published size and layout: a real ModernBERT encoder under a seeded, untrained head.

python benchmarks/stand_in.py answerdotai/ModernBERT-large OUT_DIR
"""

import sys
from pathlib import Path

import torch
from laya.common import QTYPES, build_model, build_sequence
from laya.train import save_checkpoint
from transformers import AutoTokenizer

from tabship.exporter.calibration.sample import written_texts

# An untrained scorer gives every option nearly the same logit, which no gate could get wrong.
_LOGIT_SPREAD, _TEMPERATURE = 2.0, 1.7
_QUESTION = {"t": "choice", "ins": "What is this about?", "crit": dict.fromkeys(["work", "money", "health", "travel"])}
_SAMPLE_STATES = 8


def write_stand_in(encoder: str, folder: Path) -> Path:
    config = {"encoder": encoder, "head_layers": 2, "max_len": 512, "head_max_len": 192}
    config |= {"act_costs": {"escalate": 0.5}, "temperature": [_TEMPERATURE] * len(QTYPES)}
    torch.manual_seed(0)
    model, tokenizer = build_model(config).float().eval().requires_grad_(False), AutoTokenizer.from_pretrained(encoder)

    def variance_of_logits(state: str) -> torch.Tensor:
        ids, markers = (torch.tensor([row]) for row in build_sequence(tokenizer, state, _QUESTION))
        logits: torch.Tensor = model(
            ids, torch.ones_like(ids), markers, markers >= 0, torch.tensor([QTYPES["choice"]])
        )[0]
        return logits.var(correction=0)

    variances = torch.stack([variance_of_logits(state) for state in written_texts()[:_SAMPLE_STATES]])
    model.scorer[3].weight *= _LOGIT_SPREAD / variances.mean().sqrt()
    save_checkpoint(model, tokenizer, config, str(folder))
    return folder


if __name__ == "__main__":
    write_stand_in(sys.argv[1], Path(sys.argv[2]))
