"""An embedder's `meta.json`."""

from typing import Literal

from tabship.exporter.text.meta import TextMeta

Similarity = Literal["cosine", "dot", "euclidean", "manhattan"]


class EmbedderMeta(TextMeta):
    format: str = "tabship-embedder-meta"
    version: int = 1
    dimensions: int
    normalize: bool
    similarity: Similarity = "cosine"
    """How the checkpoint says that two of its vectors are compared."""
