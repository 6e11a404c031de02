"""The types of a loaded model's results. They are plain dicts, with the keys that a page's have."""

from typing import Any, Literal, NotRequired, TypedDict


class Usage(TypedDict, total=False):
    input_tokens: int
    output_tokens: int
    truncated: bool | int
    """After `decide_long`, the number of windows that were cut."""
    truncated_questions: list[str]
    state_tokens: int
    state_tokens_dropped: int
    options: dict[str, dict[str, int | None]]
    windows: int
    other_scripts: bool


class Answer(TypedDict, total=False):
    type: Literal["choice", "score", "noul"]
    choice: Any
    score: float
    legend: dict[str, str]
    noul: float
    probabilities: dict[Any, float]
    confidence: float
    answer_confidence: float
    action: dict[str, float]
    window: dict[str, int]
    low_confidence: bool
    abstention: Literal["passed", "abstained"]
    abstention_threshold: float


class Decided(TypedDict):
    model: str
    answers: dict[str, Answer]
    usage: Usage


class Classification(TypedDict):
    label: str | list[str] | None
    scores: dict[str, float]
    usage: Usage


class Ranked(TypedDict):
    index: int
    score: float


class Embedding(TypedDict):
    embedding: list[float]
    usage: Usage


class Entity(TypedDict):
    """With the strategy `none`, a token has `entity` and `index` in place of `entity_group`."""

    entity_group: NotRequired[str]
    entity: NotRequired[str]
    index: NotRequired[int]
    score: float
    word: str
    start: int
    end: int


class Span(TypedDict):
    answer: str
    score: float
    start: int
    end: int
    usage: Usage


class Step(TypedDict):
    route: str
    tool: str | None
    arguments: dict[str, Any]
    missing: list[str]
    call: str | None
    spans: dict[str, dict[str, Any]]
    routes: dict[str, float]
    tools: list[dict[str, Any]]
    result: NotRequired[str | None]
    """In a plan."""


class Plan(TypedDict):
    steps: list[Step]
    stop: Literal["done", "limit", "length", "incomplete"]
    last: Step | None


class Generation(TypedDict):
    text: str
    stop: Literal["end", "length", "stop"]
    prompt_tokens: int
    cached_tokens: int
    tokens: int
    first_token_ms: float
    tokens_per_second: float | None
