"""Write a tiny, seeded, untrained chat model, without touching the network.

python examples/tiny_chat.py llama|qwen2 OUT_DIR
"""

import sys
from pathlib import Path
from typing import Any

import torch
import transformers

from tiny_text import byte_level_bpe

START, END = "<|im_start|>", "<|im_end|>"
TEMPLATE = (
    "{% for message in messages %}" + START + "{{ message.role }}\n{{ message.content }}" + END + "\n{% endfor %}"
    "{% if add_generation_prompt %}" + START + "assistant\n{% endif %}"
)
TOOL_TEMPLATE = (
    "{% for tool in tools or [] %}Tool: {{ tool | tojson }}\n{% endfor %}"
    "{% for document in documents or [] %}{{ document.title }}: {{ document.text }}\n{% endfor %}"
    "{% for message in messages %}" + START + "{{ message.role }}\n"
    "{{ message.content if message.content is string else (message.content or []) | map(attribute='text') | join }}"
    "{% for call in message.tool_calls %}{{ call.function.name }}({{ call.function.arguments }}){% endfor %}"
    "{{ eos_token }}\n{% endfor %}{% if add_generation_prompt %}" + START + "assistant\n{% endif %}"
)
_SHAPE = {
    "hidden_size": 64,
    "intermediate_size": 96,
    "num_hidden_layers": 3,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "max_position_embeddings": 1024,
    # Wide enough for attention to depend on positions, and for some tokens to be far likelier than others.
    "initializer_range": 0.15,
}


def write_chat(folder: Path, model_type: str = "llama", template: str | None = TEMPLATE, **config: Any) -> Path:
    """`config` overrules the model's. A Llama's head is tied to its embedding, and a Qwen2's is not."""
    tokenizer = transformers.PreTrainedTokenizerFast(
        tokenizer_object=byte_level_bpe(["<|endoftext|>", START, END]), eos_token=END, pad_token="<|endoftext|>"
    )
    tokenizer.chat_template = template
    settings: dict[str, Any] = {**_SHAPE, "vocab_size": len(tokenizer), "tie_word_embeddings": model_type == "llama"}
    settings |= {"bos_token_id": None, "eos_token_id": tokenizer.eos_token_id, **config}
    torch.manual_seed(0)
    model = transformers.AutoModelForCausalLM.from_config(transformers.AutoConfig.for_model(model_type, **settings))
    # transformers starts gains at one and biases at zero, which would hide a graph that leaves them out.
    for vector in (parameter for parameter in model.parameters() if parameter.ndim == 1):
        vector.data += 0.2 * torch.randn_like(vector)
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder


if __name__ == "__main__":
    print(write_chat(Path(sys.argv[2]), sys.argv[1]))
