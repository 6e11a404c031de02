"""One classifier or embedder in Python and in the browser library, over the same fake graph."""

import json
from functools import reduce

import numpy as np
from tokenizers import Tokenizer
from transformers import PreTrainedTokenizerFast

from support.differential import run_driver
from tabship.core.outcomes import Case
from tabship.exporter.families.classifier.meta import ClassifierMeta
from tabship.exporter.families.embedder.meta import EmbedderMeta
from tabship.exporter.families.registry import family_named
from tabship.exporter.text.tokenizer import template_of

MODULUS = 1000003
_SHARED = {"route": "direct", "feeds": "packed", "pooling": "mean", "max_len": 40, "row_len": 96, "pad_id": 1}
_METAS = {
    "classifier": (
        ClassifierMeta,
        {"labels": ["10", "2", "__proto__"], "problem": "single_label", "pairs": False, "nli": None},
    ),
    "embedder": (
        EmbedderMeta,
        {"dimensions": 6, "normalize": True, "lower_case": False, "prompts": {}, "default_prompt": None},
    ),
}


def fake_row(tokens, types, weights, width):
    """The same function as `fakeRow` in js/drivers/text.js."""
    hashed = reduce(lambda total, value: (total * 31 + int(value) + 1) % MODULUS, [*tokens, *types], 0)
    pooled = sum(float(weight) * (i % 5 + 1) for i, weight in enumerate(weights))
    return [hashed * (i + 3) ** 2 % MODULUS % 2001 / 256 - 4 + pooled / (i + 8) for i in range(width)]


class Twins:
    def __init__(self, folder, family, tokenizer: Tokenizer, **settings):
        names = ["input_ids", "token_type_ids", "attention_mask"]
        template = template_of(PreTrainedTokenizerFast(tokenizer_object=tokenizer, model_input_names=names))
        kind, own = _METAS[family]
        self.meta = kind(**{**_SHARED, **own, "template": template, **settings})
        self.width = len(self.meta.labels) if family == "classifier" else self.meta.dimensions
        self._family, self._definition = family, tokenizer.to_str()
        (folder / "meta.json").write_text(self.meta.to_json(), encoding="utf-8")
        (folder / "tokenizer.json").write_text(self._definition, encoding="utf-8")
        self._model = family_named(family).open_model(folder)

    def _run(self, feeds):
        packed = self.meta.feeds == "packed"
        rows = []
        for text in range(len(feeds["pooling" if packed else "input_ids"])):
            own = (0, feeds["segment_ids"][0] == text) if packed else (text, feeds["attention_mask"][text] == 1)
            types = feeds["token_type_ids"][own] if self.meta.token_types else []
            weights = (
                feeds["pooling"][text, own[1]]
                if packed
                else feeds["pooling_mask"][own]
                if self.meta.pooling_mask
                else []
            )
            rows.append(fake_row(feeds["input_ids"][own], types, weights, self.width))
        return {self._model.output: np.array(rows, np.float32)}

    def python(self, state, questions=None):
        """The outcome, as JSON would carry it."""
        outcome = self._model.answerer(self._run, "web")(Case(name="case", state=state, questions=questions))
        return json.loads(json.dumps(outcome.model_dump()))

    def library(self, calls, broken=False):
        """Each call is a method's name and then its arguments. With `broken`, the graph gives NaN."""
        cases = [{"method": method, "args": json.dumps(args), "broken": broken} for method, *args in calls]
        job = {"family": self._family, "meta": json.loads(self.meta.to_json()), "width": self.width}
        return run_driver("text", cases, tokenizer=json.loads(self._definition), output=self._model.output, **job)
