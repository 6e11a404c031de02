"""The names that a configuration gives a head's outputs."""

from typing import Self

from pydantic import BaseModel, Field, model_validator

_MAX_LABELS = 100_000


class LabelsConfig(BaseModel):
    id2label: dict[int, str | int] | None = Field(None, min_length=1)
    num_labels: int = Field(2, ge=1, le=_MAX_LABELS)

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.id2label and sorted(self.id2label) != list(range(len(self.id2label))):
            raise ValueError(f"`id2label` does not number its labels from 0 to {len(self.id2label) - 1}")
        return self

    @property
    def labels(self) -> list[str]:
        if self.id2label:
            return [str(label) for _, label in sorted(self.id2label.items())]
        return [f"LABEL_{index}" for index in range(self.num_labels)]
