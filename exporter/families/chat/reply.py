"""A greedy reply, with a decision for each token. lib/families/chat/trace.js does the same in the page.

PyTorch goes first, and leaves a script. Under it a graph reads PyTorch's tokens and not its own, so every step counts.
"""

import base64
from collections.abc import Callable, Sequence

import numpy as np

from tabship.core.outcomes import Decision, Outcome, Script
from tabship.exporter.families.chat.generation_rules import Decode, Logits, Rules
from tabship.exporter.families.softmax import softmax

_CANDIDATES = 8
_SAMPLED_LOGITS = 64

Read = Callable[[Sequence[int]], Logits]
"""Reads more tokens of one sequence, and gives the logits after the last."""


def spread_over(logits: Logits) -> Logits:
    """A few from all over the vocabulary."""
    return logits[:: -(-len(logits) // _SAMPLED_LOGITS)]


class Transcript:
    """Takes down a reply, whoever writes it."""

    def __init__(self, prompt: list[int]) -> None:
        self._prompt = prompt
        self._decisions: list[Decision] = []
        self._script: Script = []
        self.picks: list[int] = []
        self.is_finite = True

    def add(self, logits: Logits, scores: Logits, candidates: list[int] | None = None) -> int:
        """`scores` are the logits after the generation settings. Return the token to read next."""
        candidates = candidates or np.argsort(-scores, kind="stable")[:_CANDIDATES].tolist()
        # The likeliest of all the others comes last, so the top option is the whole vocabulary's.
        others = scores.copy()
        others[candidates] = -np.inf
        options = [*candidates, int(others.argmax())]
        if self.is_finite:
            decision = Decision(
                name=f"token {len(self._decisions) + 1}",
                tokens=self._script[-1][:1] if self._script else self._prompt,
                logits=logits[options].tolist(),
                probabilities=softmax(scores)[options].tolist(),
                samples={"logits": base64.b64encode(spread_over(logits).astype("<f4").tobytes()).decode()},
            )
            self._decisions.append(decision)
            self.is_finite = bool(np.isfinite(logits).all())
        self._script.append(candidates)
        self.picks.append(options[scores[options].argmax()])
        return candidates[0]

    def outcome(self, rules: Rules, decode: Decode) -> Outcome:
        if not self.is_finite:
            return Outcome(result=None, decisions=self._decisions)
        picks = self.picks
        ended = picks[-1] in rules.stop_ids
        text = decode([id_ for id_ in (picks[:-1] if ended else picks) if decode([id_]) not in rules.unwritten])
        stop = "end" if ended else "stop" if rules.completes_stop(self._prompt + picks, decode) else "length"
        usage = {"input_tokens": len(self._prompt), "output_tokens": len(picks)}
        result = {"text": text, "stop": stop, "usage": usage}
        return Outcome(result=result, decisions=self._decisions, texts={"reply": text}, script=self._script)


def reply(read: Read, prompt: list[int], rules: Rules, script: Script | None, decode: Decode) -> Outcome:
    transcript, ids, new = Transcript(prompt), list(prompt), prompt
    for step in range(len(script) if script else rules.limit - len(prompt)):
        logits = read(new)
        scores = rules.scores(logits, ids) if np.isfinite(logits).all() else logits
        new = [transcript.add(logits, scores, script[step] if script else None)]
        ids += new
        if not transcript.is_finite or new[0] in rules.stop_ids or rules.completes_stop(ids, decode):
            break
    return transcript.outcome(rules, decode)
