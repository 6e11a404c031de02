"""A chat model's `meta.json`."""

from tabship.core.documents import Document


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
    pinned_template: str | None
    """The same with a fixed date, if the template asks for today's. Stored answers would go stale without it."""
    template_variables: dict[str, str]
    cache_values_per_token: int
