"""A chat model's `meta.json`."""

from typing import Any

from pydantic import BaseModel, Field, NonNegativeInt, PositiveFloat, PositiveInt, model_validator

from tabship.core.documents import Document


class Generation(BaseModel):
    """The checkpoint's generation settings, with the names, meanings and defaults that transformers gives them."""

    max_new_tokens: PositiveInt | None = None
    max_length: PositiveInt | None = None
    min_new_tokens: NonNegativeInt | None = None
    min_length: NonNegativeInt = 0
    stop_strings: list[str] = []

    sequence_bias: list[tuple[list[NonNegativeInt], float]] = []
    encoder_repetition_penalty: PositiveFloat = 1
    repetition_penalty: PositiveFloat = 1
    no_repeat_ngram_size: NonNegativeInt = 0
    encoder_no_repeat_ngram_size: NonNegativeInt = 0
    bad_words_ids: list[list[NonNegativeInt]] = []
    forced_bos_token_id: NonNegativeInt | None = None
    forced_eos_token_id: list[NonNegativeInt] = []
    exponential_decay_length_penalty: tuple[int, PositiveFloat] | None = None
    suppress_tokens: list[int] = []
    begin_suppress_tokens: list[int] = []

    do_sample: bool = False
    temperature: float = Field(default=1, ge=0)
    top_h: float | None = Field(default=None, gt=0, le=1)
    top_k: NonNegativeInt = 50
    top_p: float = Field(default=1, ge=0)
    min_p: float = Field(default=0, ge=0, le=1)
    typical_p: PositiveFloat = 1
    epsilon_cutoff: float = 0
    eta_cutoff: float = 0

    def reply_length(self, prompt_length: int) -> int | None:
        return self.max_new_tokens or (self.max_length and max(self.max_length - prompt_length, 1))


class ChatMeta(Document):
    format: str = "tabship-chat"
    version: int = 1
    max_seq_len: int
    """The tokens of a prompt and its reply together."""
    token_count: int
    """The tokenizer's. A graph's logits may have more, as padding."""
    stop_ids: list[int]
    special_tokens: list[str]
    chat_template: str
    named_templates: dict[str, str] = Field(default_factory=dict)
    """The others. `tool_use` takes over when there are tools."""
    template_variables: dict[str, str]
    opening_ids: list[int] = Field(default_factory=list)
    closing_ids: list[int] = Field(default_factory=list)
    """What the tokenizer puts around plain text, for a model without a template."""
    generation: Generation
    cache_values_per_token: int
    first_release: bool = Field(default=False, exclude=True)
    """It is gated as it was made: by its one template and the likeliest token alone, with special tokens written."""

    @model_validator(mode="before")
    @classmethod
    def _migrate(cls, data: Any) -> Any:
        """The first release kept no settings. It made its answers with `pinned_template`, if they needed a date."""
        if not isinstance(data, dict) or data.get("generation") is not None:
            return data
        template = data.get("pinned_template") or data.get("chat_template")
        return data | {"first_release": True, "generation": {}, "chat_template": template}
