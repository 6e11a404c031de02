"""Agent checkpoints in the shapes in which people have them."""

import json

import torch
from safetensors.torch import save_file

HEADS = ("tool_head", "ptr_head", "route_head", "dense_selector", "selector_proj")


def write_split_layout(folder, checkpoint, weights="model.safetensors"):
    """What LocalAgent's push_to_hf.py writes. It has no place for the tools."""
    folder.mkdir(parents=True)
    config = {**checkpoint["cfg"], "model_type": "localagent", "agent": {"examples": checkpoint["examples"]}}
    (folder / "config.json").write_text(json.dumps(config))
    (save_file if weights.endswith(".safetensors") else torch.save)(checkpoint["state_dict"], folder / weights)
    torch.save({name: checkpoint[name] for name in HEADS}, folder / "agent_heads.bin")
    return folder
