"""Each layer's output for a case. Both sides read PyTorch's transcript, since a variant's plan may go another way."""

from collections import defaultdict
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from tabship.core.manifest import Target
from tabship.core.outcomes import Answered
from tabship.exporter.families.agent.readers import READERS
from tabship.exporter.families.protocol import Arrays, RunGraph, tapped

if TYPE_CHECKING:
    from tabship.exporter.families.agent.network import Backbone


def _transcripts(row: Answered) -> list[bytes]:
    """One for each step. Each begins with the one before."""
    return [bytes(decision.tokens) for decision in row.outcome.decisions if decision.tokens]


def pytorch_states(backbone: "Backbone", row: Answered) -> Arrays:
    import torch

    # A layer's output is taken where the next one reads it, as in the graph: with a new loop's embedding added.
    streams = []
    with ExitStack() as hooks:
        for module in (*backbone.blocks, backbone.norm):
            hooks.enter_context(module.register_forward_pre_hook(lambda _, inputs: streams.append(inputs[0])))
        logits, hidden = backbone(torch.tensor([list(_transcripts(row)[-1])]))
    config = backbone.config
    blocks = [config.block_name(loop, index) for loop, indices in enumerate(config.schedule()) for index in indices]
    names = ["embed", *blocks, "norm", "lm_head"]
    return {name: state[0].numpy() for name, state in zip(names, (*streams, hidden, logits), strict=True)}


def graph_states(run: RunGraph, target: Target, row: Answered) -> Arrays:
    pieces: dict[str, list[NDArray[Any]]] = defaultdict(list)

    def watched(feeds: Arrays) -> Arrays:
        outputs = run(feeds)
        for name, state in tapped(outputs).items():
            pieces[name].append(state[0])
        return outputs

    # Step by step, so that a fault in the cache shows.
    read, transcripts = READERS[target](watched), _transcripts(row)
    for ids in transcripts:
        read(ids)
    # With a cache the pieces add up to the transcript, and without one the last piece is all of it.
    return {name: np.concatenate(parts)[-len(transcripts[-1]) :] for name, parts in pieces.items()}
