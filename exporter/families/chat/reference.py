"""PyTorch's answers: the checkpoint in transformers, with its own templates, tokenizer and `generate`.

Nothing of tabship's reading of the generation settings goes into them, so a setting that it overlooked fails the gate.
"""

from contextlib import ExitStack
from functools import partial
from typing import Any

import torch
import transformers

from tabship.core.outcomes import Answered, Case, Outcome
from tabship.exporter.families.chat.conversation import Conversation, pinned
from tabship.exporter.families.chat.folder import ChatFolder
from tabship.exporter.families.chat.generation_rules import bounded
from tabship.exporter.families.chat.model import ChatModel
from tabship.exporter.families.chat.reply import Transcript
from tabship.exporter.families.protocol import Arrays, Reference
from tabship.exporter.text.network import load_pretrained, quiet

# The likeliest reply, a token at a time. The others ask for more speed or more outputs, and change no answer.
_PLAINLY: dict[str, Any] = {
    "do_sample": False,
    "use_cache": True,
    "return_dict_in_generate": False,
    **dict.fromkeys(("cache_implementation", "prefill_chunk_size", "prompt_lookup_num_tokens", "assistant_early_exit")),
}


def load_reference(source: ChatFolder, model: ChatModel) -> Reference:
    network, _ = load_pretrained(source, transformers.AutoModelForCausalLM)
    meta = model.meta
    if meta.first_release:
        network.generation_config = transformers.GenerationConfig(eos_token_id=meta.stop_ids or None)

    def answer(case: Case) -> Outcome:
        prompt = _prompt(source, model, Conversation.of(case.state).prompt)
        rules, transcript = model.rules(len(prompt), case), Transcript(prompt)
        rows: list[Any] = []

        def take_down(_ids: torch.Tensor, scores: torch.Tensor) -> torch.Tensor:
            # Rows beyond the tokenizer's are padding, and stand for no text.
            scores[:, meta.token_count :] = -torch.inf
            transcript.add(rows.pop(), bounded(scores[0, : meta.token_count].numpy()))
            return scores

        def keep_logits(_head: Any, _inputs: Any, logits: torch.Tensor) -> None:
            rows.append(logits[0, -1, : meta.token_count].numpy().copy())

        ids = torch.tensor([prompt])
        with network.lm_head.register_forward_hook(keep_logits), quiet():
            network.generate(
                ids,
                attention_mask=torch.ones_like(ids),
                max_new_tokens=rules.limit - len(prompt),
                logits_processor=transformers.LogitsProcessorList([take_down]),
                tokenizer=source.tokenizer,
                **_PLAINLY,
            )
        return transcript.outcome(rules, model.prompter.decode)

    return Reference(answer, partial(_layer_states, network.model))


def _prompt(source: ChatFolder, model: ChatModel, conversation: Conversation) -> list[int]:
    meta, messages = model.meta, model.prompter.defused(conversation.messages)
    arguments, tokenizer = model.prompter.arguments(conversation), source.tokenizer
    if meta.first_release:
        template = meta.chat_template
    elif source.templates():
        name = arguments.get("chat_template") if meta.named_templates else None
        template = pinned(tokenizer.get_chat_template(name or None, conversation.tools))
    else:
        return list(tokenizer(source.prefix + "".join(message["content"] for message in messages)).input_ids)
    arguments |= {"chat_template": template, "add_generation_prompt": True, "return_dict": False}
    with quiet():
        return list(tokenizer.apply_chat_template(messages, **arguments))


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
