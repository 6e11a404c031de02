"""PyTorch's answers: the planner over the checkpoint's own backbone and heads."""

from collections.abc import Sequence
from functools import partial

import torch
from torch import nn

from tabship.core.outcomes import Case, Outcome
from tabship.exporter.families.agent.config import BackboneConfig
from tabship.exporter.families.agent.layer_states import pytorch_states
from tabship.exporter.families.agent.meta import AgentMeta
from tabship.exporter.families.agent.network import Backbone, PointerHead, RouteHead, Selector
from tabship.exporter.families.agent.ngram_hashing import Vector
from tabship.exporter.families.agent.planner import Array, Reading, Rollout
from tabship.exporter.families.protocol import Reference
from tabship.exporter.tensors import Tensors


def _load(module: nn.Module, tensors: Tensors, prefix: str = "") -> None:
    module.load_state_dict({name: torch.from_numpy(tensors.read(prefix + name)) for name in module.state_dict()})
    module.requires_grad_(False)


class TorchHeads:
    def __init__(self, heads: Tensors, pointer_args: Sequence[str], hashed_tools: Vector) -> None:
        projection, width = heads.shapes["dense_selector.q_proj.weight"]
        self._route = RouteHead(width)
        self._selector = Selector(width, hashed_tools.shape[1], projection)
        self._pointer = PointerHead(width, len(pointer_args))
        modules = {"route_head.": self._route, "dense_selector.": self._selector, "ptr_head.": self._pointer}
        for prefix, module in modules.items():
            _load(module, heads, prefix)
        self._pointer_args = list(pointer_args)
        self._hashed_tools = torch.from_numpy(hashed_tools).float()

    def route_logits(self, features: Array) -> Array:
        return self._route.forward(torch.from_numpy(features)).numpy()

    def tool_scores(self, features: Array) -> Array:
        return self._selector.forward(torch.from_numpy(features), self._hashed_tools).numpy()

    def pointer_scores(self, hidden: Array, argument: str) -> tuple[Array, Array] | None:
        if argument not in self._pointer_args:
            return None
        row = self._pointer_args.index(argument)
        starts, ends = self._pointer.forward(torch.from_numpy(hidden))
        return starts[:, row].numpy(), ends[:, row].numpy()


def load_reference(config: BackboneConfig, tensors: Tensors, heads: TorchHeads, meta: AgentMeta) -> Reference:
    backbone = Backbone(config)
    _load(backbone, tensors)

    def answer(case: Case) -> Outcome:
        def read(ids: bytes) -> Reading:
            return Reading(*(output[0].numpy() for output in backbone(torch.tensor([list(ids)]))))

        return Rollout(read, heads, meta.tools, meta.max_seq_len).run(case.state)

    return Reference(answer, partial(pytorch_states, backbone))
