"""A model for Transformers.js whose next token depends only on the last, so that its text is known beforehand."""

import json

import numpy as np
import onnx
from tokenizers import Tokenizer, models, pre_tokenizers

CALL = ["<add>", "<a>40</a>", "<b>2</b>", "</add>"]
# It goes on from the last word of the last message.
CHAINS = [
    ["count", "one", "two", "three", "<end>"],
    ["forever", "and", "ever", "and"],
    ["sum", *CALL, "forever"],
    ["<result>42</result>", "<finish>", "42", "</finish>", "<end>"],
]
_WORDS = list(dict.fromkeys(["<unknown>", *(word for chain in CHAINS for word in chain)]))
_GRAPH = """
<ir_version: 10, opset_import: ["" : 17]>
parrot (int64[batch, tokens] input_ids, int64[batch, total] attention_mask,
        float[batch, 1, past, 1] "past_key_values.0.key", float[batch, 1, past, 1] "past_key_values.0.value")
    => (float[batch, tokens, words] logits,
        float[batch, 1, total, 1] "present.0.key", float[batch, 1, total, 1] "present.0.value")
<int64[2] axes = {1, 3}> {
    logits = Gather(table, input_ids)
    ids = Cast<to = 1>(input_ids)
    entries = Unsqueeze(ids, axes)
    "present.0.key" = Concat<axis = 2>("past_key_values.0.key", entries)
    "present.0.value" = Concat<axis = 2>("past_key_values.0.value", entries)
}
"""


def write_parrot(folder):
    (folder / "onnx").mkdir(parents=True)
    ids = {word: number for number, word in enumerate(_WORDS)}
    table = np.zeros((len(ids), len(ids)), np.float32)
    for chain in CHAINS:
        table[[ids[word] for word in chain[:-1]], [ids[word] for word in chain[1:]]] = 30
    model = onnx.parser.parse_model(_GRAPH)
    model.graph.initializer.append(onnx.numpy_helper.from_array(table, "table"))
    onnx.save(model, folder / "onnx" / "model.onnx")

    tokenizer = Tokenizer(models.WordPiece(ids, unk_token="<unknown>"))
    tokenizer.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    tokenizer.add_special_tokens(["<end>"])
    tokenizer.save(str(folder / "tokenizer.json"))
    sizes = dict.fromkeys(["num_hidden_layers", "num_attention_heads", "num_key_value_heads", "hidden_size"], 1)
    for name, content in {
        "config": {"model_type": "llama", "eos_token_id": ids["<end>"], **sizes},
        "generation_config": {"eos_token_id": ids["<end>"]},
        "tokenizer_config": {"chat_template": "{% for message in messages %}{{ message.content }} {% endfor %}"},
    }.items():
        (folder / f"{name}.json").write_text(json.dumps(content))
    return folder
