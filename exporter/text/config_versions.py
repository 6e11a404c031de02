"""Making transformers 4 read a configuration as version 5 does."""

from importlib import metadata
from pathlib import Path
from typing import Any

from packaging.version import Version

from tabship.core.errors import InputError
from tabship.exporter.graph.modernbert import EncoderConfig
from tabship.exporter.text.folder import read_object


def _needs_5(config_path: Path, cause: str) -> InputError:
    return InputError(
        f"{config_path}: {cause}. Only transformers 5 follows that, and this is {metadata.version('transformers')}, "
        "as Optimum requires. Export a model that tabship builds directly, with transformers 5."
    )


def keys_for_transformers_4(config_path: Path) -> dict[str, Any]:
    """Version 4 silently ignores the keys in which 5 saves RoPE's base and the kinds of layer. Under 5, nothing."""
    if Version(metadata.version("transformers")).major >= 5:
        return {}
    config = read_object(config_path)
    if config.get("model_type") != "modernbert":
        rope = config.get("rope_parameters")
        if config.get("is_causal") is False:
            raise _needs_5(config_path, "`is_causal` is false, which lets each token see those after it")
        if not (isinstance(rope, dict) and rope):
            return {}
        if "rope_theta" not in rope:
            raise _needs_5(config_path, "`rope_parameters` differ by the kind of layer")
        scaling = {"rope_scaling": rope} if rope.get("rope_type", "default") != "default" else {}
        return {key: rope[key] for key in ("rope_theta", "partial_rotary_factor") if key in rope} | scaling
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
