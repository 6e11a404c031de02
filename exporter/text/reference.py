"""PyTorch's answers for a text model. It tokenizes with transformers, so that the gate also proves the export's
template, its truncation and its windows."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from tabship.core.outcomes import Answered
from tabship.exporter.families.protocol import Arrays, Reference
from tabship.exporter.text.encoding import Encoded, Entailment, TextEncoder, Texts
from tabship.exporter.text.model import Reading, TextModel
from tabship.exporter.text.routes import Network
from tabship.exporter.text.windows import overlap_in


class _Tokenizing:
    def __init__(self, tokenizer: Any, assets: Path, model: TextModel[Any]) -> None:
        self._tokenizer, self._meta, self._encoder = tokenizer, model.meta, TextEncoder(assets, model.meta)

    def sequences(self, texts: Texts) -> list[Encoded]:
        meta = self._meta
        if meta.scripts and not meta.scripts.covers(texts):
            # Such text has other tokens by design. It fails a gate by its flag, unless it is a built-in case's.
            return self._encoder.sequences(texts)
        if meta.overlap is not None:
            return self._windows(texts, meta.overlap)
        texts = self._encoder.shortened(texts)
        is_whole = isinstance(texts, Entailment) and self._length(["", texts[1]]) < meta.max_len
        ((ids, types),) = self._rows(texts, truncation="only_first" if is_whole else True, max_length=meta.max_len)
        return [Encoded(ids, types, self._length(texts) > len(ids))]

    def _windows(self, texts: Texts, overlap: int) -> list[Encoded]:
        own, max_len = self._encoder.sequences(texts), self._meta.max_len
        stride = overlap_in(max_len - self._length([*texts[:-1], ""]), overlap)
        how = {"truncation": "only_second" if texts[1:] else "only_first", "max_length": max_len, "stride": stride}
        rows = self._rows(texts, **how, return_overflowing_tokens=True) if own[1:] else self._rows(texts)
        return [Encoded(*row, False, sequence.window) for row, sequence in zip(rows, own, strict=True)]

    def _rows(self, texts: Texts, **options: Any) -> list[tuple[list[int], list[int]]]:
        # As lists of one, since an empty second text would otherwise count as none.
        found = self._tokenizer(*([text] for text in texts), verbose=False, **options)
        types = found.get("token_type_ids") or [[0] * len(ids) for ids in found["input_ids"]]
        return list(zip(found["input_ids"], types, strict=True))

    def _length(self, texts: Texts) -> int:
        return len(self._rows(texts)[0][0])


def reference_for(model: TextModel[Any], network: Network, tokenizer: Any, assets: Path) -> Reference:
    tokenizing = _Tokenizing(tokenizer, assets, model)
    gives_types = "token_type_ids" in tokenizer.model_input_names

    def each_input(batch: Sequence[Texts]) -> Iterator[tuple[Encoded, Arrays]]:
        for sequence in (sequence for texts in batch for sequence in tokenizing.sequences(texts)):
            ids = np.array([sequence.ids], np.int64)
            types = {"token_type_ids": np.array([sequence.types], np.int64)} if gives_types else {}
            pooled = np.arange(ids.size)[None] >= model.meta.unpooled
            yield sequence, {"input_ids": ids, "attention_mask": np.ones_like(ids), **types, "pooling_mask": pooled}

    def read(batch: Sequence[Texts]) -> list[Reading]:
        return [Reading(s.ids, s.truncated, network.output(inputs)[0], s.window) for s, inputs in each_input(batch)]

    def layers(row: Answered) -> Arrays:
        each = [network.layers(inputs) for _, inputs in each_input(model.texts(row.case))]
        return {name: np.concatenate([states[name] for states in each]) for name in each[0]}

    return Reference(model.answering(read), layers)
