"""Reads a checkpoint's generation settings from where transformers does, and refuses those that a page lacks."""

from pathlib import Path
from typing import Any, NamedTuple

from pydantic import BaseModel

from tabship.core.documents import validate
from tabship.core.errors import InputError
from tabship.exporter.families.chat.folder import GENERATION_NAME, ChatFolder
from tabship.exporter.families.chat.meta import Generation
from tabship.exporter.text.folder import read_object

# transformers' own default, which older versions wrote into every config. Its pipeline takes it for none.
_UNSET_MAX_LENGTH = 20
_ONE_OR_MANY = ("eos_token_id", "forced_eos_token_id", "stop_strings")
# What each asks for, and the value that asks for nothing.
_UNFOLLOWED: dict[str, tuple[str, Any]] = {
    "num_beams": ("a beam search", 1),
    "num_return_sequences": ("several replies to each prompt", 1),
    "penalty_alpha": ("a contrastive search", 0),
    "dola_layers": ("a contrast between layers (DoLa)", None),
    "constraints": ("a constrained beam search", None),
    "force_words_ids": ("a constrained beam search", None),
    "guidance_scale": ("classifier-free guidance", 1),
    "watermarking_config": ("a watermark", None),
    "token_healing": ("a prompt's last token to be chosen anew", False),
    "max_time": ("replies whose length depends on the machine's speed", None),
    "assistant_ensemble_weight": ("a draft model's say in the reply", None),
}


class _Stops(BaseModel):
    eos_token_id: list[int] = []


class Settings(NamedTuple):
    generation: Generation
    stop_ids: list[int]
    path: Path
    """The file that they come from."""


def read_settings(source: ChatFolder, token_count: int) -> Settings:
    """Without a file of their own, they are in `config.json`."""
    own = source.path / GENERATION_NAME
    path = own if own.is_file() else source.config_path
    given = read_object(path)
    settings = _settings_in(given, path)
    _require_agreement(source, settings, made_from_config=bool(given.get("_from_model_config")))
    rules = settings.generation
    sequences = {
        "sequence_bias": [ids for ids, _ in rules.sequence_bias],
        "bad_words_ids": rules.bad_words_ids,
        "forced_bos_token_id": [[rules.forced_bos_token_id or 0]],
        "forced_eos_token_id": [rules.forced_eos_token_id or [0]],
    }
    for key, lists in sequences.items():
        if not all(ids and max(ids) < token_count for ids in lists):
            raise InputError(f"{path}: `{key}` must name tokens, whose ids go up to {token_count - 1}. Correct it.")
    if "" in rules.stop_strings:
        raise InputError(f"{path}: one of the `stop_strings` is empty. Remove it.")
    return settings


def _settings_in(given: dict[str, Any], path: Path) -> Settings:
    given = {key: value for key, value in given.items() if value is not None}
    asked = {key: wish for key, (wish, idle) in _UNFOLLOWED.items() if given.get(key, idle) != idle}
    if "quant" in str(given.get("cache_implementation")):
        asked["cache_implementation"] = "a rounded cache"
    for key, wish in asked.items():
        raise InputError(
            f"{path}: `{key}` asks for {wish}, which a page cannot give, so it would answer otherwise than "
            "transformers. Remove that setting to export the model without it."
        )
    given |= {key: [given[key]] for key in _ONE_OR_MANY if not isinstance(given.get(key, []), list)}
    # vLLM's spelling of no limit.
    if given.get("top_k") == -1:
        given["top_k"] = 0
    if given.get("max_length") == _UNSET_MAX_LENGTH:
        del given["max_length"]
    stop_ids = validate(_Stops, given, str(path), "Correct it.").eos_token_id
    return Settings(validate(Generation, given, str(path), "Correct it."), sorted(set(stop_ids)), path)


def _require_agreement(source: ChatFolder, settings: Settings, made_from_config: bool) -> None:
    """transformers 4 lets two places in `config.json` overrule the settings, and version 5 reads neither."""
    by_task = source.config.get("task_specific_params")
    for_pipeline = by_task.get("text-generation") if isinstance(by_task, dict) else None
    places = {
        "": source.config if made_from_config else None,
        " under `task_specific_params`": for_pipeline,
    }
    for place, given in places.items():
        if not isinstance(given, dict):
            continue
        other = _settings_in(given, source.config_path).generation
        for key in other.model_dump(exclude_defaults=True):
            if getattr(other, key) != getattr(settings.generation, key):
                raise InputError(
                    f"{source.config_path} sets `{key}`{place}, which transformers 4 obeys and transformers 5 does "
                    f"not. Move it to {GENERATION_NAME} if the model needs it, or else remove it."
                )
