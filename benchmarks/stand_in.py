"""A checkpoint of the published size and layout: a real ModernBERT encoder under a seeded, untrained head.

python benchmarks/stand_in.py answerdotai/ModernBERT-large OUT_DIR
"""

import sys
from pathlib import Path

import torch
from laya.common import build_model
from laya.train import save_checkpoint
from transformers import AutoTokenizer

# An untrained scorer gives every option nearly the same logit, which no gate could get wrong.
_SCORER_GAIN = 20


def write_stand_in(encoder: str, folder: Path) -> Path:
    config = {"encoder": encoder, "head_layers": 2, "max_len": 512, "head_max_len": 192, "act_costs": {"escalate": 0.5}}
    torch.manual_seed(0)
    model = build_model(config)
    model.scorer[3].weight.data *= _SCORER_GAIN
    save_checkpoint(model, AutoTokenizer.from_pretrained(encoder), config, str(folder))
    return folder


if __name__ == "__main__":
    write_stand_in(sys.argv[1], Path(sys.argv[2]))
