"""A greedy reply, with a decision for each token. lib/families/chat/trace.js does the same in the page.

PyTorch goes first, and leaves a script. Under it a graph reads PyTorch's tokens and not its own, so every step counts.
"""

import base64
from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from tabship.core.outcomes import Decision, Outcome, Script
from tabship.exporter.families.chat.meta import ChatMeta
from tabship.exporter.families.softmax import softmax

_CANDIDATES = 8
_SAMPLED_LOGITS = 64

Logits = NDArray[np.float32]
Read = Callable[[Sequence[int]], Logits]
"""Reads more tokens of one sequence, and gives the logits after the last."""


def spread_over(logits: Logits) -> Logits:
    """A few from all over the vocabulary."""
    return logits[:: -(-len(logits) // _SAMPLED_LOGITS)]


def reply(
    read: Read,
    prompt: list[int],
    max_tokens: int,
    script: Script | None,
    meta: ChatMeta,
    decode: Callable[[list[int]], str],
) -> Outcome:
    steps = len(script) if script else min(max_tokens, meta.max_seq_len - len(prompt))
    decisions: list[Decision] = []
    followed: Script = []
    picks: list[int] = []
    new = prompt
    for step in range(steps):
        logits = read(new)[: meta.token_count]
        candidates = script[step] if script else np.argsort(-logits, kind="stable")[:_CANDIDATES].tolist()
        # The likeliest of all the others comes last, so the top option is the whole vocabulary's.
        others = logits.copy()
        others[candidates] = -np.inf
        options = [*candidates, int(others.argmax())]
        decisions.append(_decision(f"token {step + 1}", new, logits, options))
        if not np.isfinite(logits).all():
            return Outcome(result=None, decisions=decisions)
        followed.append(candidates)
        picks.append(options[logits[options].argmax()])
        new = candidates[:1]
        if new[0] in meta.stop_ids:
            break
    ended = picks[-1] in meta.stop_ids
    text = decode(picks[:-1] if ended else picks)
    usage = {"input_tokens": len(prompt), "output_tokens": len(picks)}
    result = {"text": text, "stop": "end" if ended else "length", "usage": usage}
    return Outcome(result=result, decisions=decisions, texts={"reply": text}, script=followed)


def _decision(name: str, tokens: list[int], logits: Logits, options: list[int]) -> Decision:
    return Decision(
        name=name,
        tokens=tokens,
        logits=logits[options].tolist(),
        probabilities=softmax(logits)[options].tolist(),
        samples={"logits": base64.b64encode(spread_over(logits).astype("<f4").tobytes()).decode()},
    )
