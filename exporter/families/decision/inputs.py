"""The decision graph's inputs, by target, and how each finds the rows that the head reads.

The rows read are each question's CLS token and its option markers.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np
import onnx_ir as ir

from tabship.core.names import Target
from tabship.exporter.families.decision.config import AgentConfig
from tabship.exporter.graph import masks
from tabship.exporter.graph.builder import FLOAT, INT32, INT64, Builder
from tabship.exporter.graph.tokens import Tokens, counted_positions


class Inputs(ABC):
    tokens: Tokens
    between_questions: ir.Value
    """The one barrier that the head keeps."""
    type_ids: ir.Value
    """Broadcasts to [batch, tokens]."""
    marker_mask: ir.Value
    """fp32 [questions, markers]"""
    question_axis: str

    @abstractmethod
    def read(self, per_token: ir.Value) -> ir.Value:
        """Keep only the rows that are read."""

    @abstractmethod
    def bias_for_read(self, bias: ir.Value) -> ir.Value:
        """The attention bias when only the rows that are read ask queries."""

    @abstractmethod
    def marker_scores(self, scores: ir.Value) -> ir.Value:
        """From one score for each row read to [questions, markers]."""

    @abstractmethod
    def cls_rows(self, rows: ir.Value) -> ir.Value:
        """From the rows read to [questions, width]."""


class PackedInputs(Inputs):
    """All questions end to end in one row, so that nothing is spent on padding. int32 keeps it all on the GPU."""

    question_axis = "questions"

    def __init__(self, b: Builder, config: AgentConfig) -> None:
        self._b = b
        row = (1, "tokens")
        ids = b.input("input_ids", INT32, row)
        positions = b.input("position_ids", INT32, row)
        rotary_positions = b.input("rotary_positions", INT64, row)
        self.between_questions = masks.between_segments(b, b.input("segment_ids", INT32, row))
        self.type_ids = b.input("qtype", INT32, row)
        barriers = [self.between_questions]
        if config.option_layout == "parallel":
            barriers.append(masks.between_groups(b, b.input("option_ids", INT32, row)))
        self.tokens = Tokens(ids, positions, rotary_positions, barriers, config.row_len)
        self._read_rows = b.input("read_rows", INT32, ["rows"])
        self._cls_index = b.input("cls_index", INT32, ["questions"])
        self._marker_index = b.input("marker_index", INT32, ["questions", "markers"])
        self.marker_mask = b.input("marker_mask", FLOAT, ["questions", "markers"])

    def read(self, per_token: ir.Value) -> ir.Value:
        return self._b.op("Gather", per_token, self._read_rows, axis=1)

    def bias_for_read(self, bias: ir.Value) -> ir.Value:
        return self._b.op("Gather", bias, self._read_rows, axis=2)

    def marker_scores(self, scores: ir.Value) -> ir.Value:
        return self._b.op("Gather", self._b.reshape(scores, -1), self._marker_index)

    def cls_rows(self, rows: ir.Value) -> ir.Value:
        return self._b.op("Gather", self._b.op("Squeeze", rows, self._b.ints(0)), self._cls_index)


class PaddedInputs(Inputs):
    """laya's own names and types: one padded row for each question."""

    question_axis = "batch"

    def __init__(self, b: Builder, config: AgentConfig) -> None:
        self._b = b
        rows, markers = ("batch", "sequence"), ("batch", "markers")
        ids = b.input("input_ids", INT64, rows)
        real_tokens = b.cast(b.input("attention_mask", INT64, rows), FLOAT)
        self.between_questions = masks.before_padding(b, real_tokens)
        marker_positions = b.input("marker_pos", INT64, markers)
        self.marker_mask = b.cast(b.input("marker_mask", ir.DataType.BOOL, markers), FLOAT)
        self.type_ids = b.unsqueeze(b.input("qtype", INT64, ["batch"]), 1)
        barriers = [self.between_questions]
        if config.option_layout == "parallel":
            positions = b.input("position_ids", INT64, rows)
            barriers.append(masks.between_groups(b, b.input("option_ids", INT64, rows)))
        else:
            positions = counted_positions(b, ids)
        self.tokens = Tokens(ids, positions, positions, barriers, config.row_len)
        # The CLS token is the first real one, on whichever side the padding is.
        cls_positions = b.op("ArgMax", real_tokens, axis=1, dtype=INT64)
        self._read_rows = b.unsqueeze(b.concat([cls_positions, marker_positions]), 2)

    def read(self, per_token: ir.Value) -> ir.Value:
        return self._b.op("GatherND", per_token, self._read_rows, batch_dims=1)

    def bias_for_read(self, bias: ir.Value) -> ir.Value:
        return bias

    def marker_scores(self, scores: ir.Value) -> ir.Value:
        b = self._b
        return b.op("Slice", b.reshape(scores, 0, -1), b.ints(1), b.ints(np.iinfo(np.int32).max), b.ints(1))

    def cls_rows(self, rows: ir.Value) -> ir.Value:
        return self._b.op("Gather", rows, self._b.constant(0, np.int64), axis=1)


INPUTS: dict[Target, Callable[[Builder, AgentConfig], Inputs]] = {"web": PackedInputs, "portable": PaddedInputs}
