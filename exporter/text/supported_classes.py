"""tabship builds transformers' own classes. These checks refuse a checkpoint that is more than one of those."""

import glob
import re
from collections.abc import Iterable
from pathlib import Path

from tabship.core.errors import InputError
from tabship.exporter.families.protocol import Fetch

# What pre-training and older versions leave among the tensors. No class for a text's label or vector reads it.
_LEFTOVERS = re.compile(
    r"(^|\.)(pooler\.(dense\.)?|decoder\.)(weight|bias)$"
    r"|^(cls\.(predictions|seq_relationship)|lm_head|lm_predictions|mask_predictions|predictions|sop_classifier"
    r"|vocab_(transform|layer_norm|projector)|(discriminator|generator)_predictions|generator_lm_head)\."
    r"|(_ids|inv_freq|attn\.bias|masked_bias)$"
)
# A ModernBERT's masked-language head and its classifier's share these names.
_SHARED_HEAD = ("head.dense.", "head.norm.")
_USED_CLASSES = (
    "AutoConfig",
    "AutoTokenizer",
    "AutoModel",
    "AutoModelForSequenceClassification",
    "AutoModelForTokenClassification",
    "AutoModelForQuestionAnswering",
    "AutoModelForCausalLM",
)
_REPOSITORY_SEPARATOR = "--"
_NO_CODE = "tabship never runs a checkpoint's own code"


def require_all_used(unused: Iterable[str], origin: Path, user: str, has_head: bool) -> None:
    """A head of the checkpoint's own would be dropped from the reference too, and no gate could tell."""
    strays = (name for name in unused if not _LEFTOVERS.search(name))
    if name := min((name for name in strays if has_head or not name.startswith(_SHARED_HEAD)), default=None):
        raise InputError(
            f"{origin} has an unexpected tensor, `{name:.200}`, that {user} does not use. Either the configuration is "
            f"another checkpoint's, or the tensor is part of a head that other code adds, and {_NO_CODE}."
        )


def _references(value: object) -> list[str]:
    return [item for item in (value if isinstance(value, list) else [value]) if isinstance(item, str)]


def require_no_code(path: Path, settings: dict[str, object], model_type: str, fetch: Fetch) -> None:
    """`path` holds `settings`. Code that is named there but is nowhere to be found cannot be what the owner runs."""
    classes, pipelines = settings.get("auto_map"), settings.get("custom_pipelines")
    # A tokenizer's was once a bare list.
    entries = [classes.get(name) for name in _USED_CLASSES] if isinstance(classes, dict) else [classes]
    named = {"auto_map": [reference for entry in entries for reference in _references(entry)]}
    if isinstance(pipelines, dict):
        named["custom_pipelines"] = [str(task.get("impl")) for task in pipelines.values() if isinstance(task, dict)]
    for key, references in named.items():
        for reference in references:
            file = Path(f"{reference.partition('.')[0][:200]}.py").name
            fetch([glob.escape(file)])
            if _REPOSITORY_SEPARATOR in reference or path.with_name(file).exists():
                raise InputError(
                    f"{path}: `{key}` names the checkpoint's own {reference:.100}. {_NO_CODE}, so it does not know "
                    f"whether that answers as transformers' {model_type:.60} does. If you know that it does, remove "
                    "the key."
                )


def require_known_class(architecture: str | None, config_path: Path) -> None:
    import transformers

    if architecture and architecture not in transformers.__all__:
        raise InputError(
            f"{config_path}: `architectures` names {architecture:.100}, which is no class of transformers "
            f"{transformers.__version__}, and {_NO_CODE}. If it answers as one of that library's does, name that one."
        )
