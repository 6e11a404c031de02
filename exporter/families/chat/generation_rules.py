"""What the generation settings do to a reply, in the order of transformers. The library has its twin."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from tabship.exporter.families.chat.meta import Generation

Logits = NDArray[np.float32]
Decode = Callable[[list[int]], str]

# Finite, so that tokens which are ruled out can still be ranked.
_RULED_OUT = -1e30


def bounded(scores: Logits) -> Logits:
    return np.asarray(np.clip(scores, _RULED_OUT, -_RULED_OUT))


@dataclass(frozen=True)
class Rules:
    """For one reply. `ids` is always the prompt and what has followed it."""

    settings: Generation
    stop_ids: list[int]
    prompt_length: int
    limit: int
    """The length of `ids` at which the reply is cut."""
    unwritten: Sequence[str] = ()
    """The special tokens, which a reply's text leaves out."""

    def scores(self, logits: Logits, ids: list[int]) -> Logits:
        settings, scores = self.settings, logits.copy()
        prompt, written = ids[: self.prompt_length], len(ids) - self.prompt_length

        def known(tokens: list[int]) -> list[int]:
            return [token for token in tokens if 0 <= token < len(scores)]

        for sequence, bias in {tuple(sequence): bias for sequence, bias in settings.sequence_bias}.items():
            if _ends_with(ids, list(sequence[:-1])):
                scores[sequence[-1]] += bias
        for seen, penalty in ((prompt, 1 / settings.encoder_repetition_penalty), (ids, settings.repetition_penalty)):
            if penalty != 1:
                scores[seen] = np.where(scores[seen] < 0, scores[seen] * penalty, scores[seen] / penalty)
        scores[known(list(self._ruled_out(ids)))] = -np.inf

        opens = len(ids) == 1 and settings.forced_bos_token_id is not None
        forced = [settings.forced_bos_token_id or 0] if opens else []
        if forced := (len(ids) == self.limit - 1 and settings.forced_eos_token_id) or forced:
            scores.fill(-np.inf)
            scores[forced] = 0
        start, factor = settings.exponential_decay_length_penalty or (written, 1)
        for token in known(self.stop_ids) if written > start else []:
            if np.isfinite(scores[token]):
                with np.errstate(over="ignore"):
                    scores[token] += abs(scores[token]) * (np.float64(factor) ** (written - start) - 1)
        scores[known(settings.suppress_tokens)] = -np.inf
        if written == int(self.prompt_length == 1 and settings.forced_bos_token_id is not None):
            scores[known(settings.begin_suppress_tokens)] = -np.inf
        return bounded(scores)

    def completes_stop(self, ids: list[int], decode: Decode) -> bool:
        """Whether the last token finishes one of the stop strings, which may have begun in the prompt."""
        if not (stops := self.settings.stop_strings):
            return False
        tail = ids[-max(len(stop.encode()) for stop in stops) - 1 :]
        before, text = decode(tail[:-1]), decode(tail)
        old = next(
            (place for place, character in enumerate(before) if not text.startswith(character, place)), len(before)
        )
        return any(stop in text[max(old - len(stop) + 1, 0) :] for stop in stops)

    def _ruled_out(self, ids: list[int]) -> Iterator[int]:
        settings = self.settings
        yield from _repeats(ids, ids, settings.no_repeat_ngram_size)
        yield from _repeats(ids, ids[: self.prompt_length], settings.encoder_no_repeat_ngram_size)
        for *before, last in settings.bad_words_ids:
            if _ends_with(ids, before) and (before or last not in self.stop_ids):
                yield last
        least = settings.min_length if settings.min_new_tokens is None else self.prompt_length + settings.min_new_tokens
        if len(ids) < least:
            yield from self.stop_ids


def _ends_with(ids: list[int], ending: list[int]) -> bool:
    return not ending or ids[-len(ending) :] == ending


def _repeats(ids: list[int], earlier: list[int], size: int) -> Iterator[int]:
    """The tokens that would make `ids` end in a run of `size` that is among `earlier`."""
    for last in range(size - 1, len(earlier)) if size else ():
        if _ends_with(ids, earlier[last - size + 1 : last]):
            yield earlier[last]
