"""PyTorch's answers: the checkpoint in transformers, with its own template, tokenizer and cache."""

import inspect
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

import numpy as np
import torch
import transformers

from tabship.core.outcomes import Answered, Case, Outcome
from tabship.exporter.families.chat.config import CUT_LAYERS
from tabship.exporter.families.chat.conversation import Conversation
from tabship.exporter.families.chat.model import ChatModel
from tabship.exporter.families.chat.reply import Logits
from tabship.exporter.families.protocol import Arrays, Reference
from tabship.exporter.text.folder import TextFolder
from tabship.exporter.text.network import load_pretrained


def load_reference(source: TextFolder, template: str, model: ChatModel) -> Reference:
    network, _ = load_pretrained(source, transformers.AutoModelForCausalLM)
    # transformers renamed it during version 5.
    cache_name = "cache" if "cache" in inspect.signature(network.forward).parameters else "past_key_values"

    def answer(case: Case, cut: bool) -> Outcome:
        cache = {cache_name: transformers.DynamicCache()}

        def read(ids: Sequence[int]) -> Logits:
            output = network(torch.tensor([ids]), use_cache=True, logits_to_keep=1, **cache)
            return np.asarray(output.logits[0, 0])

        messages = model.prompter.defused(Conversation.of(case.state).prompt)
        prompt = source.tokenizer.apply_chat_template(
            messages, chat_template=template, add_generation_prompt=True, return_dict=False
        )
        with _first_layers(network, CUT_LAYERS if cut else None):
            return model.answer(read, prompt, case)

    return Reference(partial(answer, cut=False), partial(answer, cut=True), partial(_layer_states, network.model))


@contextmanager
def _first_layers(network: Any, count: int | None) -> Iterator[None]:
    every = network.model.layers
    network.model.layers = every[:count]
    try:
        yield
    finally:
        network.model.layers = every


def _layer_states(decoder: Any, row: Answered) -> Arrays:
    """In one pass and with no cache, so that a fault in the graph's cache shows."""
    ids = [token for decision in row.outcome.decisions for token in decision.tokens]
    streams = []
    with ExitStack() as hooks:
        for module in (*decoder.layers, decoder.norm):
            hooks.enter_context(module.register_forward_pre_hook(lambda _, inputs: streams.append(inputs[0])))
        hidden = decoder(torch.tensor([ids]), use_cache=False).last_hidden_state
    names = ["embed", *(f"layers.{index}" for index in range(len(decoder.layers))), "norm"]
    return {name: state[0].numpy() for name, state in zip(names, (*streams, hidden), strict=True)}
