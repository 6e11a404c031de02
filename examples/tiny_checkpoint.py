"""Write a tiny, seeded, untrained Laya checkpoint, without touching the network.

python examples/tiny_checkpoint.py OUT_DIR
"""

import json
import sys
from importlib.resources import files
from pathlib import Path
from typing import Any

import torch
from laya.common import DecisionModel
from laya.train import save_checkpoint
from tokenizers import Tokenizer, decoders, models, normalizers, pre_tokenizers, trainers
from transformers import ModernBertConfig, ModernBertModel, PreTrainedTokenizerFast

SPECIAL_TOKENS = {"pad_token": "[PAD]", "cls_token": "[CLS]", "sep_token": "[SEP]", "mask_token": "[MASK]"}
ENCODER = {
    "hidden_size": 64,
    "num_attention_heads": 1,
    "intermediate_size": 80,
    "num_hidden_layers": 4,
    "local_attention": 32,
}
AGENT = {
    "encoder": "tiny",
    "head_layers": 2,
    "max_len": 192,
    "head_max_len": 128,
    "act_costs": {"escalate": 0.5},
    "temperature": [1.6, 1.25, 2.0],
    "temperature_by_options": {"choice:2": 1.9, "choice:11+": 0.1},
}


def train_tokenizer() -> Any:
    """Byte-level BPE, as ModernBERT's is, learnt from the text of tabship's built-in cases."""
    text = (files("tabship.exporter.families.decision") / "builtin_cases.json").read_text(encoding="utf-8")
    tokenizer = Tokenizer(models.BPE())
    tokenizer.normalizer = normalizers.NFC()
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    trainer = trainers.BpeTrainer(
        vocab_size=1500,
        special_tokens=list(SPECIAL_TOKENS.values()),
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
        show_progress=False,
    )
    wording = "choice score noul question: level no, the statement does not hold yes, the statement holds true false "
    tokenizer.train_from_iterator([json.dumps(json.loads(text), ensure_ascii=False), wording * 20], trainer)
    return PreTrainedTokenizerFast(tokenizer_object=tokenizer, **SPECIAL_TOKENS)


def write_checkpoint(
    folder: Path,
    encoder: dict[str, Any] | None = None,
    agent: dict[str, Any] | None = None,
    tokenizer: Any = None,
    seed: int = 0,
) -> Path:
    """`encoder` and `agent` override keys of the two configurations."""
    tokenizer = tokenizer or train_tokenizer()
    config: dict[str, Any] = AGENT | (agent or {})
    ids = {f"{role}_token_id": getattr(tokenizer, f"{role}_token_id") for role in ("pad", "cls", "sep")}
    settings = {"vocab_size": len(tokenizer), "bos_token_id": None, "eos_token_id": None, **ids}
    torch.manual_seed(seed)
    model = DecisionModel(
        ModernBertModel(ModernBertConfig(**settings | ENCODER | (encoder or {}))),
        config["head_layers"],
        len(config["act_costs"]) + 1,
    )
    # The usual initial weights are so small that attention barely matters, which would hide a wrong mask.
    with torch.no_grad():
        for name, weight in model.named_parameters():
            if weight.dim() == 2:
                weight.normal_(std=weight.shape[1] ** -0.5 * (3 if name == "scorer.3.weight" else 1))
            else:
                weight.normal_(mean=float(name.endswith("weight")), std=0.1)
    save_checkpoint(model, tokenizer, config, str(folder))
    return folder


if __name__ == "__main__":
    write_checkpoint(Path(sys.argv[1]))
