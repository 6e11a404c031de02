"""The figures that a comparison with PyTorch arrives at. They say nothing of any one case, so a site may carry them."""

from typing import Any, Literal, NamedTuple

from pydantic import BaseModel, SerializerFunctionWrapHandler, model_serializer

from tabship.core.manifest import Count
from tabship.parity.compare.threshold import Crossings

Kind = Literal["probabilities", "values", "embeddings"]
"""What a model's decisions hold."""
ERROR_NAMES: dict[Kind, str] = {"probabilities": "Δp", "values": "|Δvalue|", "embeddings": "1 − cosine"}
VALUES, EMBEDDING = "values", "embedding"
"""Their names among the relative errors."""
_ABOUT_OPTIONS = ("changed_tops", "largest_overturned_lead", "mean_dp", "worst_dp", "worst_extra_dp")
_MEANINGLESS: dict[Kind, tuple[str, ...]] = {
    "probabilities": (),
    "values": (*_ABOUT_OPTIONS, "agreement"),
    "embeddings": (*_ABOUT_OPTIONS, "max_logit_diff"),
}


class ValueMetrics(BaseModel):
    """A case's difference is the largest among its outputs."""

    mean_diff: float = 0
    worst_diff: float = 0


class RankingMetrics(BaseModel):
    queries: Count = 0
    """Those with at least two passages."""
    reordered: Count = 0
    largest_overturned_lead: float = 0
    """Between two passages that swapped: the gap of the probabilities that a softmax of their logits gives."""


class EmbeddingMetrics(BaseModel):
    mean_cosine: float = 1
    worst_cosine: float = 1
    worst_length_error: float = 0
    """As a share of the length of PyTorch's vector."""
    ranked: Count = 0
    """Texts that had at least two earlier ones to rank."""
    same_nearest: Count = 0
    reordered: Count = 0
    """Texts with any swap among their nearest neighbours."""
    largest_overturned_gap: float = 0
    """Between PyTorch's cosines for two neighbours that swapped."""


class Errors(NamedTuple):
    name: str
    mean: float
    worst: float


class Metrics(BaseModel):
    """Figures that mean nothing for the model's kind of output are left out of the stored form."""

    decisions: Count = 0
    not_finite: Count = 0
    other_tokens: Count = 0
    """Decisions for which the model was given other token ids than PyTorch was."""
    changed_tops: Count = 0
    largest_overturned_lead: float = 0
    agreement: float = 0
    """The share of equal top answers, or for embeddings, of equal nearest neighbours."""
    max_logit_diff: float = 0
    mean_dp: float = 0
    worst_dp: float = 0
    worst_extra_dp: float = 0
    max_hidden_diff: float | None = None
    relative_errors: dict[str, float] = {}
    """By output: the root mean square of its error, over that of PyTorch's values."""
    same_texts: dict[str, Count] = {}
    """By kind, such as `plan`: the cases whose text is PyTorch's."""
    unexplained: Count = 0
    """Cases that took another course than in PyTorch although no decision had changed."""
    other_results: Count = 0
    """Cases whose result is not PyTorch's, by more than their decisions moved."""
    uncovered: Count = 0
    """Cases with text that `--scripts` does not cover."""
    crossings: Crossings | None = None
    values: ValueMetrics | None = None
    """For a regression model."""
    rankings: RankingMetrics | None = None
    """For a reranker."""
    embeddings: EmbeddingMetrics | None = None

    @property
    def kind(self) -> Kind:
        return "embeddings" if self.embeddings else "values" if self.values else "probabilities"

    @property
    def errors(self) -> Errors:
        """In the measure that fits the model, in which zero is PyTorch's answer."""
        name = ERROR_NAMES[self.kind]
        if self.embeddings:
            return Errors(name, 1 - self.embeddings.mean_cosine, 1 - self.embeddings.worst_cosine)
        if self.values:
            return Errors(name, self.values.mean_diff, self.values.worst_diff)
        return Errors(name, self.mean_dp, self.worst_dp)

    @model_serializer(mode="wrap")
    def _meaningful(self, serialize: SerializerFunctionWrapHandler) -> dict[str, Any]:
        return {name: value for name, value in serialize(self).items() if name not in _MEANINGLESS[self.kind]}
