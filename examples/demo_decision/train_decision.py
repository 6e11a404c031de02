"""Train demo:decision's delta on the written domains and on generated rows.

    python examples/demo_decision/train_decision.py delta.safetensors --device cuda

The default settings are meant for a GPU. `--merged FOLDER` also writes the checkpoint, which measure_decision.py
evaluates.
"""

import argparse
import math
import os
import time
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Any

import torch
from laya.common import collate_items
from safetensors.torch import save_file
from torch import Tensor
from transformers import AutoTokenizer

from decision_batches import HEAD_MAX_LEN, MAX_LEN, Pools, bucketed, held_out_items
from decision_learner import Learner
from decision_scores import accuracies, fit_temperatures
from decision_written import DOMAINS, Written
from tabship.exporter import hub
from tabship.exporter.families.decision.demo_delta import BASE_FILES, HEADER_KEY, Delta, DeltaHeader, encoder_sha256
from tabship.exporter.tensors import TensorFile

BASE, BASE_REVISION = "answerdotai/ModernBERT-base", "8949b909ec900327062f0ebf497f51aef5e6f0c8"
MAX_DELTA_BYTES = 10_000_000
CONFIG = {
    "encoder": BASE,
    "model_name": "tabship-demo-decision",
    "head_layers": 0,
    "max_len": MAX_LEN,
    "head_max_len": HEAD_MAX_LEN,
    "act_costs": {"escalate": 0.5},
    "amp_dtype": "bf16",
    "notice": "This model is a demonstration, trained on generated, model-labelled data, and it is often wrong. "
    "For real use, take Laya (convaiinnovations/laya on the Hugging Face Hub).",
}
_WARM_UP_SHARE, _AVERAGED_SHARE = 0.05, 0.1
_HEAD_RATE_SHARE = 0.2
_WEIGHT_DECAY = 0.05
_EVALUATION_TOKENS = 16384


@dataclass(frozen=True)
class Settings:
    seed: int = 0
    updates: int = 2000
    batch_tokens: int = 12288
    rate: float = 1e-3
    rank: int = 16
    dropout: float = 0.0
    """Two runs with attention dropout and half the batch failed to learn at all."""
    weight_noise: float = 0.008
    generated_share: float = 0.2
    evaluations: int = 5
    held_out_rows: int = 3000
    max_seconds: float = 7200.0
    """If this would run out before the updates do, the schedule follows the clock instead."""


def _optimizer(learner: Learner, rate: float) -> torch.optim.AdamW:
    factors = {"params": [*learner.ups, *learner.downs], "full_rate": rate, "weight_decay": _WEIGHT_DECAY}
    head = [weight for weight in learner.model.parameters() if weight.requires_grad]
    groups = [factors, {"params": head, "full_rate": rate * _HEAD_RATE_SHARE, "weight_decay": 0.0}]
    return torch.optim.AdamW(groups, betas=(0.9, 0.98), eps=1e-7)


def _figures(values: dict[str, float]) -> str:
    return " ".join(f"{name} {value:.1%}" for name, value in values.items())


def _save(path: Path, delta: dict[str, Tensor], base_sha256: str, config: dict[str, Any]) -> None:
    header = DeltaHeader(base=BASE, base_revision=BASE_REVISION, base_sha256=base_sha256, config=CONFIG | config)
    tensors = {name: value.cpu().contiguous().clone() for name, value in delta.items()}
    path.parent.mkdir(parents=True, exist_ok=True)
    save_file(tensors, path, {HEADER_KEY: header.to_json(indent=None)})


def train(
    out: Path, base: Path, settings: Settings, device: str = "cpu", workers: int = 0, domains: Path = DOMAINS
) -> dict[str, Any]:
    """Keep in `out` the averaged weights that do best on the held-out domains. Returns what its config gains."""
    tokenizer = AutoTokenizer.from_pretrained(base)
    written, held_out = Written(domains, held_out=False), Written(domains, held_out=True)
    # The workers start first, so that none is forked from a process that holds a GPU.
    pools = Pools(tokenizer, written, settings.seed, settings.batch_tokens, settings.generated_share)
    stream = pools.stream(settings.updates, workers)
    groups = bucketed(held_out_items(tokenizer, held_out, settings.held_out_rows), _EVALUATION_TOKENS)
    tests = [collate_items([group], tokenizer.pad_token_id) for group in groups]
    base_sha256 = encoder_sha256(TensorFile(base / "model.safetensors"))

    torch.manual_seed(settings.seed)
    learner = Learner(base, settings.rank, settings.dropout, settings.weight_noise).to(device)
    weights, optimizer = learner.trained(), _optimizer(learner, settings.rate)
    if (size := sum(value.nbytes for value in learner.delta(weights).values())) > 0.99 * MAX_DELTA_BYTES:
        raise ValueError(f"Rank {settings.rank} takes {size} bytes, too near {MAX_DELTA_BYTES} or over. Lower it.")
    learner.start_scorer(tokenizer, collate_items([next(pools.stream(1, 0))], tokenizer.pad_token_id))
    averages = {name: weight.detach().clone() for name, weight in weights.items()}
    print(f"{len(written.domains)} domains ({len(written.labelled)} labels), {len(held_out.domains)} held out")

    best: dict[str, Any] = {}
    losses: list[Tensor] = []
    started, done, evaluated, rows = time.monotonic(), 0.0, 0, 0
    learner.train()
    for update, items in enumerate(stream, 1):
        before, done = done, min(1, max(update / settings.updates, (time.monotonic() - started) / settings.max_seconds))
        for group in optimizer.param_groups:
            group["lr"] = group["full_rate"] * min(done / _WARM_UP_SHARE, 1.05 - done, 1)
        batch = collate_items([items], tokenizer.pad_token_id)
        target, rows = batch["target"].to(device), rows + len(items)
        loss = -(target * learner(batch).log_softmax(-1)).sum()
        # Over the mean batch's rows, since a row should not count for more because its batch holds few.
        (loss * update / rows).backward()
        torch.nn.utils.clip_grad_norm_(list(weights.values()), 1.0)
        optimizer.step()
        optimizer.zero_grad()
        losses.append(loss.detach() / len(items))
        for name, weight in weights.items():
            averages[name].lerp_(weight.detach(), min(1, (done - before) / (_AVERAGED_SHARE * done)))

        if math.floor(done * settings.evaluations) > evaluated:
            evaluated, delta = math.floor(done * settings.evaluations), learner.delta(averages)
            test_items = (item for group in groups for item in group)
            scored = list(zip(test_items, learner.stored_logits(delta, tests), strict=True))
            accuracy, mean_loss = accuracies(scored), torch.stack(losses).mean().item()
            if not math.isfinite(mean_loss):
                raise ValueError(f"The loss diverged by update {update}. Lower the rate from {settings.rate}.")
            seconds = time.monotonic() - started
            print(
                f"{update} updates, {rows} rows, {seconds:.0f} s: loss {mean_loss:.3f} {_figures(accuracy)}", flush=True
            )
            if not best or accuracy["mean"] >= best["training"]["held_out_accuracy"]["mean"]:
                record = {"settings": asdict(settings), "kept_update": update, "held_out_accuracy": accuracy}
                best = {**fit_temperatures(scored), "training": record}
                _save(out, delta, base_sha256, best)
            losses.clear()
            learner.train()
        if done == 1:
            break
    return best


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("out", type=Path)
    parser.add_argument("--base", type=Path, help=f"a folder with {BASE}, in place of the Hub's")
    parser.add_argument("--merged", type=Path, help="a new folder for the merged checkpoint")
    parser.add_argument("--domains", type=Path, default=DOMAINS)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--workers", type=int, default=3, help="processes that draw and tokenize rows")
    for field in fields(Settings):
        flag = "--" + field.name.replace("_", "-")
        parser.add_argument(flag, type=type(field.default), default=field.default, help="default: %(default)s")
    arguments = parser.parse_args()
    for path in (arguments.out, arguments.merged):
        if path and path.exists():
            parser.error(f"{path} exists. Choose another path, or remove it.")

    os.environ["TOKENIZERS_PARALLELISM"] = "false"
    torch.set_num_threads(min(4, torch.get_num_threads()))
    torch.backends.cuda.matmul.allow_tf32 = True
    # cuDNN plans its attention anew for every shape, and nearly every batch has its own.
    torch.backends.cuda.enable_cudnn_sdp(False)
    base = arguments.base or hub.download(BASE, BASE_REVISION, BASE_FILES)
    settings = Settings(**{field.name: getattr(arguments, field.name) for field in fields(Settings)})
    best = train(arguments.out, base, settings, arguments.device, arguments.workers, arguments.domains)
    record = best["training"]
    print(
        f"{arguments.out}: {arguments.out.stat().st_size} bytes, update {record['kept_update']}, "
        f"temperatures {best['temperature']}, held out: {_figures(record['held_out_accuracy'])}",
        flush=True,
    )
    if arguments.merged:
        Delta(arguments.out).merge(base, arguments.merged)


if __name__ == "__main__":
    main()
