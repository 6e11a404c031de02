"""Generate the demo agent's data and train it, offline and on one CPU core.

    python examples/demo_agent/train.py OUT.pt

With the default settings this makes the checkpoint behind `demo:agent`. measure.py evaluates it.
"""

import argparse
import time
from collections import defaultdict
from pathlib import Path
from statistics import fmean
from typing import Any

import torch

from demo_batches import batches, hashed_catalogue, reworded_catalogue
from demo_catalogue import EXAMPLE_PROMPTS, POINTER_ARGS, TOOLS
from demo_learner import CONFIG, LOSS_WEIGHTS, PROJECTION, Learner, Muon
from demo_requests import Generator

UPDATES = 5000
BATCH_BYTES = 1280
MATRIX_RATE, OTHER_RATE = 0.008, 0.003
WARM_UP_UPDATES = 40
REPORT_EVERY = 100
EXAMPLES_PER_TOOL = 6


def _rate(update: int, updates: int) -> float:
    """The share of the full learning rate: up quickly, level, then down over the last 70%."""
    return min(update / WARM_UP_UPDATES, 1.0, (updates + 1 - update) / (0.7 * updates))


def train(seed: int, updates: int) -> dict[str, Any]:
    torch.manual_seed(seed)
    learner, generator = Learner(), Generator(seed, "train", noisy=True)
    catalogues = [reworded_catalogue(generator) for _ in range(200)]
    plain = Generator(seed, "train")
    examples = {name: [plain.call(name).text for _ in range(EXAMPLES_PER_TOOL)] for name in TOOLS}
    shipped = hashed_catalogue(examples)

    matrices = [weight for weight in learner.backbone.blocks.parameters() if weight.ndim == 2]
    others = [weight for weight in learner.parameters() if all(weight is not matrix for matrix in matrices)]
    muon = Muon(matrices, weight_decay=0.05)
    groups = [
        {"params": [weight for weight in others if weight.ndim > 1], "weight_decay": 0.05},
        {"params": [weight for weight in others if weight.ndim == 1], "weight_decay": 0.0},
    ]
    adam = torch.optim.AdamW(groups, betas=(0.9, 0.98), fused=True)

    history, started = defaultdict(list), time.monotonic()
    for update, pair in zip(range(1, updates + 1), batches(generator, BATCH_BYTES), strict=False):
        learner.zero_grad()
        for batch in pair:
            tools = shipped if generator.rng.random() < 0.4 else generator.rng.choice(catalogues)
            losses = learner.losses(batch, tools)
            torch.stack([LOSS_WEIGHTS[name] * loss for name, loss in losses.items()]).sum().backward()
            for name, loss in losses.items():
                history[name].append(loss.item())
        torch.nn.utils.clip_grad_norm_(learner.parameters(), 2.0)
        for group in adam.param_groups:
            group["lr"] = OTHER_RATE * _rate(update, updates)
        adam.step()
        muon.step(MATRIX_RATE * _rate(update, updates))
        if update % REPORT_EVERY == 0 or update == updates:
            means = "  ".join(f"{name} {fmean(history[name]):.3f}" for name in LOSS_WEIGHTS if name in history)
            print(f"{update}/{updates}  {time.monotonic() - started:.0f} s  {means}", flush=True)
            history.clear()
    return _checkpoint(learner, examples)


def _checkpoint(learner: Learner, examples: dict[str, list[str]]) -> dict[str, Any]:
    heads = {name: dict(getattr(learner, name).state_dict()) for name in ("ptr_head", "route_head", "dense_selector")}
    return {
        "cfg": {"name": "tabship-demo-agent", **CONFIG.model_dump()},
        "state_dict": dict(learner.backbone.state_dict()),
        **heads,
        "selector_proj": PROJECTION,
        "tool_head": None,
        "examples": examples,
        "ptr_args": list(POINTER_ARGS),
        "tools": [tool.model_dump(exclude={"examples"}) for tool in TOOLS.values()],
        "example_prompts": list(EXAMPLE_PROMPTS),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description="Generate the demo agent's data and train it.")
    parser.add_argument("out", type=Path, help="the checkpoint to write")
    parser.add_argument("--seed", type=int, default=0, help="for the samples and the weights; the splits stay the same")
    parser.add_argument("--updates", type=int, default=UPDATES)
    options = parser.parse_args()
    if options.out.exists():
        parser.error(f"{options.out} exists. Remove it, or name another file.")
    if options.updates < 1:
        parser.error("--updates must be at least 1.")
    options.out.parent.mkdir(parents=True, exist_ok=True)
    # The order of sums depends on the thread count, and a model this small gains little from more.
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    torch.save(train(options.seed, options.updates), options.out)
    print(f"Wrote {options.out} ({options.out.stat().st_size / 1e6:.1f} MB).")


if __name__ == "__main__":
    main()
