"""Each layer's output for a case, from PyTorch and from a graph, without the padding and in the same order."""

import copy
from collections import defaultdict
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tabship.core.names import Target
from tabship.core.outcomes import Answered
from tabship.exporter.families.protocol import Answer, Arrays, RunGraph, tapped


def _read_mask(marker_mask: NDArray[Any]) -> NDArray[np.bool_]:
    """The head reads each question's CLS token, and then its markers."""
    return np.pad(marker_mask.astype(bool), ((0, 0), (1, 0)), constant_values=True)


def pytorch_states(agent: Any, row: Answered) -> Arrays:
    model, encoder = agent.model, agent.model.encoder
    modules = {
        "encoder.embeddings": encoder.embeddings,
        **{f"encoder.layers.{index}": layer for index, layer in enumerate(encoder.layers)},
        "encoder.final_norm": encoder.final_norm,
        "type_emb": model.type_emb,
        **{f"head.layers.{index}": layer for index, layer in enumerate(model.head.layers if model.head else [])},
        "scorer": model.scorer,
        "act_head": model.act_head,
    }
    outputs: dict[str, NDArray[Any]] = {}
    batch: dict[str, NDArray[Any]] = {}

    def keep(name: str, _module: Any, _inputs: Any, output: Any) -> None:
        # Before transformers 5, a layer gives a tuple.
        outputs[name] = (output[0] if isinstance(output, tuple) else output).numpy().copy()

    def forward(collated: dict[str, Any]) -> Any:
        batch.update({name: collated[name].numpy() for name in ("attention_mask", "marker_pos", "marker_mask")})
        return agent._forward(collated)

    watched = copy.copy(agent)
    watched._forward = forward
    with ExitStack() as hooks:
        for name, module in modules.items():
            hooks.enter_context(module.register_forward_hook(partial(keep, name)))
        watched.predict(row.case.state, row.case.questions)

    outputs["type_emb"] = outputs["encoder.final_norm"] + outputs["type_emb"][:, None]
    *per_token, last, _, _ = modules
    read_rows = np.pad(batch["marker_pos"].clip(min=0), ((0, 0), (1, 0)))
    return {
        **{name: outputs[name][batch["attention_mask"].astype(bool)] for name in per_token},
        last: np.take_along_axis(outputs[last], read_rows[..., None], axis=1)[_read_mask(batch["marker_mask"])],
        "scorer": outputs["scorer"][..., 0][batch["marker_mask"]],
        "act_head": outputs["act_head"],
    }


def graph_states(
    answerer: Callable[[RunGraph, Target], Answer], run: RunGraph, target: Target, row: Answered
) -> Arrays:
    pieces: dict[str, list[NDArray[Any]]] = defaultdict(list)

    def watched(feeds: Arrays) -> Arrays:
        outputs = run(feeds)
        states = tapped(outputs)
        *per_token, last, scorer, act_head = states
        padded = target == "portable"
        for name in per_token:
            pieces[name].append(states[name][feeds["attention_mask"].astype(bool) if padded else 0])
        pieces[last].append(states[last][_read_mask(feeds["marker_mask"]) if padded else 0])
        pieces[scorer].append(states[scorer][feeds["marker_mask"].astype(bool)])
        pieces[act_head].append(states[act_head])
        return outputs

    answerer(watched, target)(row.case)
    return {name: np.concatenate(parts) for name, parts in pieces.items()}
