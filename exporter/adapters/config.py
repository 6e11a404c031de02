"""peft's `adapter_config.json`. What tabship cannot follow is refused as it is read."""

import math
import re
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel

from tabship.core.documents import validate
from tabship.core.errors import InputError
from tabship.exporter.partial_checkpoints import MERGE
from tabship.exporter.text.folder import read_object

# These steer training, or say what the saved tensors show by themselves.
_IDLE_KEYS = {
    *("peft_version", "inference_mode", "r", "rank_pattern", "lora_dropout", "bias", "lora_bias", "use_dora"),
    *("target_modules", "exclude_modules", "layers_to_transform", "layers_pattern", "modules_to_save"),
    *("megatron_core", "qalora_group_size", "eva_config", "runtime_config"),
}
# The others, such as PiSSA and LoftQ, change the base's weights too.
_PLAIN_STARTS = (True, False, "gaussian", "eva", "orthogonal")
_HEADS = {
    "SEQ_CLS": "SEQUENCE_CLASSIFICATION",
    "TOKEN_CLS": "TOKEN_CLASSIFICATION",
    "QUESTION_ANS": "QUESTION_ANSWERING",
    "CAUSAL_LM": "CAUSAL_LM",
    "SEQ_2_SEQ_LM": "SEQ_TO_SEQ_CAUSAL_LM",
}


class AdapterConfig(BaseModel, extra="allow"):
    peft_type: str = "LORA"
    base_model_name_or_path: str | None = None
    revision: str | None = None
    task_type: str | None = None
    auto_mapping: dict[str, Any] | None = None
    lora_alpha: float = 8
    alpha_pattern: dict[re.Pattern[str], float] | None = None
    use_rslora: bool = False
    fan_in_fan_out: bool = False
    init_lora_weights: bool | str = True

    @classmethod
    def read(cls, path: Path) -> Self:
        config = validate(cls, read_object(path), str(path), "Correct it, or restore the file.")
        unfollowed = {
            key: value for key, value in (config.model_extra or {}).items() if value and key not in _IDLE_KEYS
        }
        if config.peft_type != "LORA":
            unfollowed = {"peft_type": config.peft_type}
        elif config.init_lora_weights not in _PLAIN_STARTS:
            unfollowed = {"init_lora_weights": config.init_lora_weights}
        for key, value in unfollowed.items():
            raise InputError(
                f"{path} sets `{key:.60}` to {value!r:.60}, and tabship merges only plain LoRA, rsLoRA and DoRA "
                f"adapters. Merge this one with {MERGE}."
            )
        return config

    def scale(self, module: str, rank: int) -> float:
        own = (a for key, a in (self.alpha_pattern or {}).items() if re.fullmatch(rf"(.*\.)?({key.pattern})", module))
        return next(own, self.lora_alpha) / (math.sqrt(rank) if self.use_rslora else rank)

    def architecture(self, model_type: str) -> str | None:
        """The class that the adapter was put on, if it says."""
        if self.task_type not in _HEADS:
            return (self.auto_mapping or {}).get("base_model_class")
        from transformers.models.auto import modeling_auto

        name: str | None = getattr(modeling_auto, f"MODEL_FOR_{_HEADS[self.task_type]}_MAPPING_NAMES").get(model_type)
        return name
