"""Which stored tensors serve as the embedding and as the head."""

from importlib import metadata

import numpy as np
from packaging.version import Version

from tabship.exporter.tensors import Tensors

EMBEDDING, HEAD = "model.embed_tokens.weight", "lm_head.weight"
_COMPARED_ROWS = 4096


def tables(stored: Tensors, tied: bool) -> dict[str, str]:
    """Their names in the checkpoint. There is no `head` if the embedding is the head too.

    Whatever the config says, transformers 5 keeps a stored head that differs. Version 4 ties it all the same.
    """
    if not tied:
        return {"embed": EMBEDDING, "head": HEAD}
    if HEAD in stored and Version(metadata.version("transformers")).major >= 5:
        if EMBEDDING not in stored:
            return {"embed": HEAD}
        if not _are_equal(stored):
            return {"embed": EMBEDDING, "head": HEAD}
    return {"embed": EMBEDDING}


def _are_equal(stored: Tensors) -> bool:
    shape = stored.shapes[EMBEDDING]
    if stored.shapes[HEAD] != shape or not shape:
        return False
    blocks = (slice(start, start + _COMPARED_ROWS) for start in range(0, shape[0], _COMPARED_ROWS))
    return all(np.array_equal(stored.read(EMBEDDING, rows), stored.read(HEAD, rows)) for rows in blocks)
