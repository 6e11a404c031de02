"""The error for a transformers model whose task tabship lacks."""

import re

from tabship.core.errors import InputError
from tabship.exporter.text.folder import TextFolder, architecture_at

# Any other is spelled out from its class, such as "image classification".
_TASK_NAMES = {
    "MaskedLM": "filling in masked words (fill-mask)",
    "PreTraining": "pre-training",
    "CTC": "speech recognition",
    "ConditionalGeneration": "sequence-to-sequence generation, such as translation or summarization",
    "LMHead": "text generation",
}
_SUPPORTED = "text classification, token classification, extractive question answering, reranking and embedding"


def missing_task(source: TextFolder) -> InputError:
    architecture = architecture_at(source.path) or "a model of no stated class"
    if found := re.search(r"For([A-Z]\w{,60})$|(LMHead)Model$", architecture):
        head = found[1] or found[2]
        task = _TASK_NAMES.get(head) or re.sub(r"(?<=[a-z])(?=[A-Z])", " ", head).lower()
        fault = f"a model for {task}, which tabship lacks"
    else:
        fault = "which has no head, and there is no modules.json to say how it pools an embedding"
    remedy = (
        "`optimum-cli` leaves that out. Copy modules.json, config_sentence_transformers.json, "
        "sentence_bert_config.json and the numbered folders, such as 1_Pooling, from the checkpoint."
        if source.is_traced and not found
        else f"It exports encoders for {_SUPPORTED}. Fine-tune one with transformers, sentence-transformers or "
        "laya-train, and export that."
    )
    return InputError(f"{source.config_path} describes {architecture:.100}, {fault}. {remedy}")
