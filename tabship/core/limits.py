"""How far a variant may stray from PyTorch. Each model family has its own defaults."""

from pydantic import BaseModel


class Limits(BaseModel):
    """None means no limit. Δp is the largest difference between two answers' option probabilities."""

    tie_margin: float
    """A top answer may change only if it led PyTorch's runner-up by no more than this."""
    max_worst_dp: float | None = None
    max_mean_dp: float | None = None
    max_logit_diff: float | None = None
    max_relative_error: float | None = None
    min_agreement: float | None = None
    min_accuracy: float | None = None
    """Against the cases' labels, where they have any."""
    min_cosine: float | None = None
    """Between an embedding and PyTorch's. Its neighbours may swap only if their cosines lay within `tie_margin`."""
    max_size: int | None = None
    """The bytes that a visitor may have to download for the variant, the runtime aside."""
    threshold: float | None = None
    """The confidence at which an app acts on an answer. Decisions that cross it are counted, and fail nothing."""
