"""Making transformers 4 read a configuration as version 5 does."""

from importlib import metadata
from pathlib import Path
from typing import Any

from packaging.version import Version

from tabship.core.errors import InputError
from tabship.exporter.graph.modernbert import EncoderConfig
from tabship.exporter.text.folder import read_object


def keys_for_transformers_4(config_path: Path) -> dict[str, Any]:
    """Version 4 silently ignores the keys in which 5 saves RoPE's base and the kinds of layer. Under 5, nothing."""
    if Version(metadata.version("transformers")).major >= 5:
        return {}
    config = read_object(config_path)
    if config.get("model_type") != "modernbert":
        rope = config.get("rope_parameters")
        if not (isinstance(rope, dict) and "rope_theta" in rope):
            return {}
        scaling = {"rope_scaling": rope} if rope.get("rope_type", "default") != "default" else {}
        return {"rope_theta": rope["rope_theta"], **scaling}
    encoder = EncoderConfig.read(config_path)
    is_global = [encoder.layer_type(index) == "full_attention" for index in range(encoder.num_hidden_layers)]
    period = [*is_global, True].index(True, 1)
    if is_global != [index % period == 0 for index in range(len(is_global))]:
        raise InputError(f"{config_path}: these `layer_types` need transformers 5. Upgrade transformers.")
    return {
        "global_attn_every_n_layers": period,
        "global_rope_theta": encoder.rope_theta("full_attention"),
        "local_rope_theta": encoder.rope_theta("sliding_attention"),
        "reference_compile": False,
    }
