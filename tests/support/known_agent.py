"""The weights behind the LocalAgent format's known answers, each made from its own name."""

import zlib

import torch

from tabship.exporter.families.agent.config import BackboneConfig
from tabship.exporter.families.agent.network import Backbone, PointerHead, RouteHead, Selector

MODEL_A = {
    "vocab_size": 256,
    "d_model": 32,
    "n_layers": 2,
    "n_heads": 4,
    "n_kv_heads": 2,
    "ffn_hidden": 48,
    "max_seq_len": 64,
}
MODEL_B = MODEL_A | {
    "embed_dim": 16,
    "n_loops": 2,
    "qk_norm": True,
    "layer_types": ["conv", "attn"],
    "tie_embeddings": False,
}
TRANSCRIPT = b"<|user|>Weather in Oslo?<|assistant|>"
# The three descriptions whose hashes the known scores depend on.
TOOLS = [
    {"name": "get_weather", "description": "Get the current weather for a city.", "args": ["city"]},
    {"name": "web_search", "description": "Search the web.", "args": ["query"]},
    {"name": "read_file", "description": "Read a file.", "args": ["path"]},
]


def _state(module, prefix=""):
    def tensor(key, shape):
        values = [zlib.crc32(f"{key}:{i * i}".encode()) % 2001 / 2000 - 0.5 for i in range(shape.numel())]
        return torch.tensor(values).reshape(shape) + key.endswith("norm.weight")

    return {name: tensor(prefix + name, like.shape) for name, like in module.state_dict().items()}


def known_checkpoint(config):
    heads = {"route_head": RouteHead(32), "dense_selector": Selector(32, 64, 8), "ptr_head": PointerHead(32, 17)}
    return {
        "cfg": config,
        "state_dict": _state(Backbone(BackboneConfig(**config))),
        **{name: _state(head, f"{name}.") for name, head in heads.items()},
        "examples": {"get_weather": ["Is it raining?", "Forecast for Rome"]},
        "tools": TOOLS,
    }
