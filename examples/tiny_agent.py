"""Write a seeded, untrained LocalAgent checkpoint, without touching the network.

python examples/tiny_agent.py OUT.pt
"""

import sys
from pathlib import Path
from typing import Any

import torch

from tabship.exporter.families.agent.config import BackboneConfig
from tabship.exporter.families.agent.network import Backbone, PointerHead, RouteHead, Selector

CONFIG = {
    "vocab_size": 256,
    "d_model": 32,
    "n_layers": 3,
    "n_heads": 4,
    "n_kv_heads": 2,
    "ffn_hidden": 48,
    "max_seq_len": 448,
}
# The geometry of the published tiny-30m-byte, which has 28,322,304 parameters.
PUBLISHED_SIZE: dict[str, Any] = {"d_model": 512, "n_layers": 10, "n_heads": 8, "ffn_hidden": 1408, "max_seq_len": 1024}


def _tool(name: str, description: str, required: dict[str, Any], **optional: Any) -> dict[str, Any]:
    schema = {"type": "object", "properties": required | optional, "required": list(required)}
    return {"name": name, "description": description, "args": list(schema["properties"]), "schema": schema}


TOOLS = [
    _tool("forecast", "Tell the weather somewhere.", {"city": {"type": "string"}}, unit={"enum": ["c", "f"]}),
    _tool("look_up", "Find pages about something.", {"query": {"type": "string"}}, count={"type": "integer"}),
    _tool("show_file", "Print what a file holds.", {"path": {"type": "string", "format": "path"}}),
    _tool("work_out", "Do a sum.", {"expression": {"type": "string", "format": "arithmetic"}}),
    _tool("lock_screen", "Lock the display.", {}),
]


def make_checkpoint(seed: int = 0, hash_width: int = 64, projection: int = 16, **config: Any) -> dict[str, Any]:
    """Keywords replace entries of CONFIG."""
    torch.manual_seed(seed)
    settings = CONFIG | config
    backbone = Backbone(BackboneConfig.model_validate(settings))
    width = backbone.config.d_model
    for name, parameter in backbone.named_parameters():
        if name.endswith("norm.weight"):
            torch.nn.init.normal_(parameter, mean=1, std=0.1)
        elif "embed" in name:
            torch.nn.init.normal_(parameter, std=0.05)
    route, pointer = RouteHead(width), PointerHead(width, 17)
    # Scores of the size that training leaves, and a route that calls tools, so that plans have several steps.
    torch.nn.init.normal_(pointer.arg_emb.weight, std=3 * width**-0.5)
    route.fc.bias.data[-1] -= 1
    return {
        "cfg": settings,
        "state_dict": backbone.state_dict(),
        "route_head": route.state_dict(),
        "dense_selector": Selector(width, hash_width, projection).state_dict(),
        "selector_proj": projection,
        "ptr_head": pointer.state_dict(),
        "tool_head": None,
        "examples": {"forecast": ["Is it cold in Bergen?", "Rain in Quito"], "look_up": ["Find the top 3 kayaks"]},
        "tools": TOOLS,
    }


def write_agent(path: Path, **settings: Any) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    torch.save(make_checkpoint(**settings), path)
    return path


if __name__ == "__main__":
    write_agent(Path(sys.argv[1]))
