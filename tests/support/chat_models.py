"""Tiny chat models, and the real one."""

from pathlib import Path

import pytest
from huggingface_hub import hf_hub_download

import tabship
from support.once import made_once, own_copy
from tiny_chat import write_chat

SMOL = "HuggingFaceTB/SmolLM2-135M-Instruct"
_SMOL_FILES = ("generation_config.json", "model.safetensors", "tokenizer.json", "tokenizer_config.json", "config.json")


def smol_checkpoint():
    return [Path(hf_hub_download(SMOL, name)).parent for name in _SMOL_FILES][-1]


@pytest.fixture(scope="session")
def chat_checkpoint(tmp_path_factory):
    return made_once(tmp_path_factory, "chat", lambda folder: write_chat(folder / "tiny-chat")) / "tiny-chat"


@pytest.fixture(scope="session")
def chat_export(chat_checkpoint, tmp_path_factory):
    """A Llama with room for 1,024 tokens, in int8 and fp16. Tests that change it take a copy."""

    def fill(folder):
        assert tabship.parity(tabship.export(chat_checkpoint, folder / "chat", precision="int8,fp16").folder).passed

    return own_copy(tmp_path_factory, "chat-export", fill) / "chat"
