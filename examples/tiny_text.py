"""Write tiny, seeded, untrained text encoders, each with some task's head, without touching the network.

python examples/tiny_text.py KIND OUT_DIR
"""

import json
import math
import re
import string
import sys
from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from importlib.resources import files
from pathlib import Path
from typing import Any

import torch
import transformers
from safetensors.torch import save_file
from tokenizers import Tokenizer, decoders, models, normalizers, pre_tokenizers, processors, trainers

MAX_LEN = 96
SPECIAL_TOKENS = {f"{role}_token": f"[{role.upper()}]" for role in ("pad", "unk", "cls", "sep", "mask")}
SENTIMENTS = ("negative", "neutral", "positive")
TAGS = ("O", "B-PER", "I-PER", "B-LOC", "I-LOC")
NLI_LABELS = ("entailment", "neutral", "contradiction")
_SHAPE = {"hidden_size": 64, "num_attention_heads": 2, "intermediate_size": 96, "num_hidden_layers": 3}
ENCODERS: dict[str, dict[str, Any]] = {
    "modernbert": {**_SHAPE, "local_attention": 32, "bos_token_id": 2, "eos_token_id": 3, "cls_token_id": 2},
    "bert": {**_SHAPE, "max_position_embeddings": 128},
    "roberta": {**_SHAPE, "max_position_embeddings": 130, "type_vocab_size": 1},
    "xlm-roberta": {**_SHAPE, "max_position_embeddings": 130, "type_vocab_size": 1},
    # tabship has no builder for this one.
    "electra": {**_SHAPE, "embedding_size": 32, "max_position_embeddings": 128},
    "distilbert": {"dim": 64, "n_heads": 2, "hidden_dim": 96, "n_layers": 3, "max_position_embeddings": 128},
}
_OLD_POOLING_KEYS = {
    "cls": "cls_token",
    "mean": "mean_tokens",
    "max": "max_tokens",
    "mean_sqrt_len_tokens": "mean_sqrt_len_tokens",
    "weightedmean": "weightedmean_tokens",
    "lasttoken": "lasttoken",
}


def _corpus() -> str:
    text = (files("tabship.exporter.families.decision") / "builtin_cases.json").read_text(encoding="utf-8")
    return json.dumps(json.loads(text), ensure_ascii=False)


def _with_template(tokenizer: Tokenizer, second_type: int) -> Tokenizer:
    tokenizer.post_processor = processors.TemplateProcessing(
        single="[CLS] $A [SEP]",
        pair=f"[CLS] $A [SEP] $B:{second_type} [SEP]:{second_type}",
        special_tokens=[(token, tokenizer.token_to_id(token)) for token in ("[CLS]", "[SEP]")],
    )
    return tokenizer


def byte_level_bpe(special: list[str]) -> Tokenizer:
    tokenizer = Tokenizer(models.BPE())
    tokenizer.normalizer = normalizers.NFC()
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    alphabet = pre_tokenizers.ByteLevel.alphabet()
    trainer = trainers.BpeTrainer(
        vocab_size=1200, special_tokens=special, initial_alphabet=alphabet, show_progress=False
    )
    tokenizer.train_from_iterator([_corpus()], trainer)
    return tokenizer


def bpe_tokenizer() -> Any:
    """Byte-level, as ModernBERT's is."""
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=_with_template(byte_level_bpe(list(SPECIAL_TOKENS.values())), 0),
        model_max_length=MAX_LEN,
        model_input_names=["input_ids", "attention_mask"],
        **SPECIAL_TOKENS,
    )


def wordpiece_tokenizer(token_types: bool = True) -> Any:
    """Uncased, as BERT's is. The vocabulary is listed, since WordPiece's trainer gives another one each time."""
    normalizer = normalizers.BertNormalizer()
    text = normalizer.normalize_str(_corpus() + string.printable + "ς")
    letters = sorted(set(text) - {" "})
    pieces = [*SPECIAL_TOKENS.values(), *letters, *(f"##{letter}" for letter in letters)]
    pieces += sorted(set(re.findall("[a-z]{2,}", text)))
    tokenizer = Tokenizer(models.WordPiece({piece: index for index, piece in enumerate(pieces)}, unk_token="[UNK]"))
    tokenizer.normalizer = normalizer
    tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    tokenizer.decoder = decoders.WordPiece()
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=_with_template(tokenizer, 1),
        model_max_length=MAX_LEN,
        model_input_names=["input_ids", *["token_type_ids"] * token_types, "attention_mask"],
        **SPECIAL_TOKENS,
    )


def _as_roberta(tokenizer: Tokenizer) -> Any:
    tokenizer.post_processor = processors.RobertaProcessing(("[SEP]", 3), ("[CLS]", 2))
    names = ["input_ids", "attention_mask"]
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=tokenizer, model_max_length=MAX_LEN, model_input_names=names, **SPECIAL_TOKENS
    )


def unigram_tokenizer() -> Any:
    """SentencePiece's kind, as XLM-R's is. Its pieces are listed, and commoner ones are likelier."""
    counts = Counter(re.findall(r"▁?\w{2,5}", "▁" + _corpus().replace(" ", "▁"))) + Counter(
        _corpus() + string.printable + "▁"
    )
    pieces = [(piece, math.log(count) - 12) for piece, count in sorted(counts.items()) if not piece.isspace()]
    tokenizer = Tokenizer(models.Unigram([(token, 0.0) for token in SPECIAL_TOKENS.values()] + pieces, unk_id=1))
    tokenizer.add_special_tokens(list(SPECIAL_TOKENS.values()))
    tokenizer.normalizer = normalizers.NFKC()
    tokenizer.pre_tokenizer = pre_tokenizers.Metaspace()
    tokenizer.decoder = decoders.Metaspace()
    return _as_roberta(tokenizer)


_TOKENIZERS: dict[str, Callable[[], Any]] = {
    "modernbert": bpe_tokenizer,
    "bert": wordpiece_tokenizer,
    "electra": wordpiece_tokenizer,
    "roberta": lambda: _as_roberta(byte_level_bpe(list(SPECIAL_TOKENS.values()))),
    "xlm-roberta": unigram_tokenizer,
}


def write_model(
    folder: Path, auto_class: Any, architecture: str, config: dict[str, Any], seed: int, **saving: Any
) -> Any:
    tokenizer = _TOKENIZERS.get(architecture, partial(wordpiece_tokenizer, token_types=False))()
    ids = {"vocab_size": len(tokenizer), "pad_token_id": 0, "sep_token_id": 3}
    model = auto_class.from_config(
        transformers.AutoConfig.for_model(architecture, **ids | ENCODERS[architecture] | config)
    )
    torch.manual_seed(seed)
    # The usual initial weights are so small that attention barely matters, which would hide a wrong mask.
    with torch.no_grad():
        for name, weight in model.named_parameters():
            if weight.dim() == 2:
                weight.normal_(std=weight.shape[1] ** -0.5 * (2 if name == "classifier.weight" else 1))
            else:
                weight.normal_(mean=float(name.endswith("weight")), std=0.1)
    model.to(saving.pop("dtype", torch.float32)).save_pretrained(folder, **saving)
    tokenizer.save_pretrained(folder)
    return model.config


def write_classifier(
    folder: Path,
    architecture: str = "modernbert",
    labels: Sequence[str] = SENTIMENTS,
    config: dict[str, Any] | None = None,
    seed: int = 0,
    auto_class: Any = transformers.AutoModelForSequenceClassification,
    **saving: Any,
) -> Path:
    """`config` overrides keys of the configuration. `saving` may hold a `dtype`, and a `max_shard_size`."""
    names = {"id2label": dict(enumerate(labels)), "label2id": {label: index for index, label in enumerate(labels)}}
    write_model(folder, auto_class, architecture, names | (config or {}), seed, **saving)
    return folder


write_tagger = partial(
    write_classifier, architecture="bert", labels=TAGS, auto_class=transformers.AutoModelForTokenClassification
)
write_extractor = partial(
    write_classifier,
    architecture="distilbert",
    labels=("LABEL_0", "LABEL_1"),
    auto_class=transformers.AutoModelForQuestionAnswering,
)


def _write_json(path: Path, content: object) -> None:
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps(content, indent=2), encoding="utf-8")


def write_embedder(
    folder: Path,
    architecture: str = "bert",
    pooling: str = "mean",
    normalize: bool = True,
    dense: int | None = None,
    prompts: dict[str, str] | None = None,
    default_prompt: str | None = None,
    config: dict[str, Any] | None = None,
    seed: int = 0,
    **saving: Any,
) -> Path:
    """A folder as sentence-transformers 2 to 5 write it. `dense` is the width of a layer after the pooling."""
    width = write_model(folder, transformers.AutoModel, architecture, config or {}, seed, **saving).hidden_size
    kinds = ["Transformer", "Pooling", *["Dense"] * bool(dense), *["Normalize"] * normalize]
    modules = [
        {"idx": n, "name": str(n), "path": f"{n}_{kind}" if n else "", "type": f"sentence_transformers.models.{kind}"}
        for n, kind in enumerate(kinds)
    ]
    modes = {f"pooling_mode_{key}": mode == pooling for mode, key in _OLD_POOLING_KEYS.items()}
    _write_json(folder / "modules.json", modules)
    _write_json(folder / "1_Pooling/config.json", {"word_embedding_dimension": width, **modes})
    _write_json(folder / "sentence_bert_config.json", {"max_seq_length": MAX_LEN, "do_lower_case": False})
    settings = {"prompts": prompts or {}, "default_prompt_name": default_prompt}
    _write_json(folder / "config_sentence_transformers.json", settings)
    if dense:
        shape = {"in_features": width, "out_features": dense, "bias": True}
        _write_json(
            folder / "2_Dense/config.json", {**shape, "activation_function": "torch.nn.modules.activation.Tanh"}
        )
        tensors = {"linear.weight": torch.randn(dense, width) * width**-0.5, "linear.bias": torch.randn(dense) * 0.1}
        save_file(tensors, folder / "2_Dense/model.safetensors")
    return folder


KINDS: dict[str, Callable[..., Path]] = {
    "classifier": write_classifier,
    "mean-classifier": partial(write_classifier, config={"classifier_pooling": "mean", "classifier_bias": True}),
    "multi-label": partial(
        write_classifier,
        labels=("billing", "delivery", "urgent", "praise"),
        config={"problem_type": "multi_label_classification"},
    ),
    "regression": partial(write_classifier, labels=("score",), config={"problem_type": "regression"}),
    "nli": partial(write_classifier, labels=NLI_LABELS, config={"classifier_pooling": "mean"}),
    "embedder": write_embedder,
    "modernbert-embedder": partial(write_embedder, architecture="modernbert", pooling="cls"),
    "tagger": write_tagger,
    "extractor": write_extractor,
    "bert-classifier": partial(write_classifier, architecture="bert"),
    "bert-nli": partial(write_classifier, architecture="bert", labels=NLI_LABELS),
    "cross-encoder": partial(
        write_classifier,
        architecture="bert",
        labels=("LABEL_0",),
        config={"sbert_ce_default_activation_function": "torch.nn.modules.linear.Identity"},
    ),
    "distilbert-classifier": partial(write_classifier, architecture="distilbert"),
    "distilbert-embedder": partial(write_embedder, architecture="distilbert", dense=48),
    # These go through Optimum.
    "electra-classifier": partial(write_classifier, architecture="electra"),
    "electra-embedder": partial(write_embedder, architecture="electra", dense=48),
}

if __name__ == "__main__":
    if len(sys.argv) != 3 or sys.argv[1] not in KINDS:
        sys.exit(f"Usage: tiny_text.py KIND OUT_DIR, where KIND is one of: {', '.join(KINDS)}")
    KINDS[sys.argv[1]](Path(sys.argv[2]))
