"""Each layer's output for a case. Both sides read PyTorch's transcript, since a variant's plan may go another way."""

from contextlib import ExitStack
from typing import TYPE_CHECKING

from tabship.core.names import Target
from tabship.core.outcomes import Answered
from tabship.exporter.families.agent.readers import READERS
from tabship.exporter.families.protocol import Arrays, RunGraph, layers_over_runs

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
    transcripts = _transcripts(row)
    # Step by step, so that a fault in the cache shows.
    states = layers_over_runs(run, lambda watched: list(map(READERS[target](watched), transcripts)))
    # With a cache the runs add up to the transcript, and without one the last run is all of it.
    return {name: rows[-len(transcripts[-1]) :] for name, rows in states.items()}
