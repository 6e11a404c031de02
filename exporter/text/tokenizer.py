"""A checkpoint's tokenizer, as transformers runs it."""

import itertools
import json
from importlib import metadata
from pathlib import Path
from typing import Any

from tokenizers import normalizers

from tabship.core.errors import InputError, first_line
from tabship.core.files import read_json
from tabship.core.output import write_text
from tabship.exporter.text.meta import Template, TextSlot, TokenSlot

TOKENIZER_NAME = "tokenizer.json"
TOKENIZER_CONFIG_NAME = "tokenizer_config.json"
TOKENIZER_REMEDY = "Restore the tokenizer that the checkpoint was trained with."
_GENERIC = "PreTrainedTokenizerFast"
_BERT = "BertTokenizerFast"
_GENERIC_NAMES = dict.fromkeys((None, _GENERIC, "TokenizersBackend"), _GENERIC)
# AutoTokenizer imports torch, so its commonest choices are named outright: by model type, and then by the class that
# the folder names. For other types, such as qwen2, it overrules the folder.
_CLASSES = {
    None: _GENERIC_NAMES,
    "modernbert": _GENERIC_NAMES,
    "bert": _GENERIC_NAMES | dict.fromkeys((None, "BertTokenizer", _BERT), _BERT),
}
# These change the tokens from outside tokenizer.json, which is all that a page has.
_UNFOLLOWED = {
    "split_special_tokens": "reads a special token's text as plain text",
    "fast_tokenizer_files": "picks another file for each version of transformers",
}


def respelled_for_transformers_4(config: dict[str, Any]) -> dict[str, Any]:
    """transformers 5 has a new name for the generic class, and saves the extra special tokens as a list, not a map."""
    if config.get("tokenizer_class") == "TokenizersBackend" and metadata.version("transformers").startswith("4."):
        config = config | {"tokenizer_class": _GENERIC}
    if not isinstance(extra := config.get("extra_special_tokens"), list):
        return config
    return config | {"extra_special_tokens": {f"extra_{index}": token for index, token in enumerate(extra)}}


def load_tokenizer(view: Path, origin: Path, model_type: str | None = None, default_class: str | None = None) -> Any:
    """`view` holds copies of the files in `origin`, and is rewritten."""
    import transformers

    config_path = view / TOKENIZER_CONFIG_NAME
    config = read_json(config_path) if config_path.exists() else {}
    for key in filter(config.get, _UNFOLLOWED):
        raise InputError(
            f"{origin / TOKENIZER_CONFIG_NAME} sets `{key}`, which {_UNFOLLOWED[key]}. A page cannot do that. "
            "Remove the key only if the model does not depend on it."
        )
    if (respelled := respelled_for_transformers_4(config)) != config:
        write_text(config_path, json.dumps(respelled))
    named = config.get("tokenizer_class") or default_class
    loader = getattr(transformers, _CLASSES.get(model_type, {}).get(str(named) if named else None, "AutoTokenizer"))
    try:
        return loader.from_pretrained(view, trust_remote_code=False)
    except Exception as error:  # The tokenizers library raises the bare class.
        cause = first_line(error).replace(str(view), str(origin))
        raise InputError(f"{origin}: the tokenizer does not load ({cause}). {TOKENIZER_REMEDY}") from error


def add_lower_casing(tokenizer: Any) -> None:
    """First among the normalizers, so that special tokens keep their case."""
    backend = tokenizer.backend_tokenizer
    own = backend.normalizer
    steps = list(backend.normalizer) if isinstance(own, normalizers.Sequence) else [] if own is None else [own]
    if not any(isinstance(step, normalizers.Lowercase) for step in steps):
        backend.normalizer = normalizers.Sequence([normalizers.Lowercase(), *steps])


def require_fitting(tokenizer: Any, origin: Path, embedding_rows: int) -> None:
    if (count := max(tokenizer.get_vocab().values()) + 1) > embedding_rows:
        raise InputError(f"{origin} has {count} tokens, but the embedding has {embedding_rows}. {TOKENIZER_REMEDY}")


def special_ids(tokenizer: Any) -> list[int]:
    added = tokenizer.added_tokens_decoder
    return sorted({*tokenizer.all_special_ids, *(id_ for id_ in added if added[id_].special)})


def _plain_backend(tokenizer: Any) -> Any:
    backend = tokenizer.backend_tokenizer
    backend.no_truncation()
    backend.no_padding()
    return backend


def definition_of(tokenizer: Any) -> str:
    """The tokenizer as transformers runs it, which its config may have changed from the file."""
    return str(_plain_backend(tokenizer).to_str())


def template_of(tokenizer: Any) -> Template:
    """Read off two sample encodings, so that it holds for every kind of post-processor."""
    # A model whose tokenizer gives no types takes them all to be 0.
    gives_types = "token_type_ids" in tokenizer.model_input_names

    def slots(*texts: str) -> list[TokenSlot | TextSlot]:
        sample = _plain_backend(tokenizer).encode(*texts)
        types = sample.type_ids if gives_types else [0] * len(sample.ids)
        found: list[TokenSlot | TextSlot] = []
        tokens = zip(sample.sequence_ids, sample.ids, types, strict=True)
        for text, run in itertools.groupby(tokens, key=lambda token: token[0]):
            if text is None:
                found += [TokenSlot(token=token, type=type_) for _, token, type_ in run]
            else:
                found.append(TextSlot(text=text, type=next(run)[2]))
        return found

    return Template(single=slots("a"), pair=slots("a", "a"))
