"""The usual way to get a LocalAgent model into a browser, as the peer: trace it, then convert the trace to fp16.

    python benchmarks/traced_agent.py CHECKPOINT.pt OUT_DIR

torch.onnx.export (TorchScript, opset 17, 16 bytes), onnxconverter-common, and onnxruntime's extended optimisation.
"""

import sys
import tempfile
import warnings
from pathlib import Path

import onnx
import onnxruntime
import torch
from onnxconverter_common import float16
from torch import Tensor, nn
from torch.nn import functional

from tabship.exporter.families.agent.config import BackboneConfig

GRAPH_NAME = "model.fp16.onnx"


class Traceable(nn.Module):
    """An attention-only backbone without the complex numbers and fused layers that the tracer cannot write."""

    def __init__(self, config: BackboneConfig, weights: dict[str, Tensor]) -> None:
        super().__init__()
        self.config, self.weights = config, weights
        frequencies = config.rope_theta ** (-torch.arange(0, config.head_width, 2) / config.head_width)
        angles = torch.outer(torch.arange(config.max_seq_len).float(), frequencies)
        self.cos, self.sin = angles.cos(), angles.sin()

    def _norm(self, x: Tensor, name: str) -> Tensor:
        return self.weights[f"{name}.weight"] * (
            x * torch.rsqrt(x.pow(2).mean(-1, keepdim=True) + self.config.norm_eps)
        )

    def _linear(self, x: Tensor, name: str) -> Tensor:
        return functional.linear(x, self.weights[f"{name}.weight"])

    def _attention(self, x: Tensor, prefix: str) -> Tensor:
        batch, length, width = x.shape
        cos, sin = self.cos[:length], self.sin[:length]

        def rotated(heads: Tensor) -> Tensor:
            even, odd = heads[..., 0::2], heads[..., 1::2]
            return torch.stack([even * cos - odd * sin, even * sin + odd * cos], dim=-1).flatten(-2)

        projected = (self._linear(x, f"{prefix}.{name}") for name in "qkv")
        q, k, v = (rows.view(batch, length, -1, self.config.head_width).transpose(1, 2) for rows in projected)
        k, v = (heads.repeat_interleave(self.config.n_heads // self.config.n_kv_heads, 1) for heads in (rotated(k), v))
        context = functional.scaled_dot_product_attention(rotated(q), k, v, is_causal=True)
        return self._linear(context.transpose(1, 2).reshape(batch, length, width), f"{prefix}.o")

    def forward(self, ids: Tensor) -> tuple[Tensor, Tensor]:
        x = functional.embedding(ids, self.weights["embed.weight"])
        for block in (f"blocks.{index}" for index in range(self.config.n_layers)):
            x = x + self._attention(self._norm(x, f"{block}.attn_norm"), f"{block}.attn")
            normed = self._norm(x, f"{block}.ffn_norm")
            gate, up = (self._linear(normed, f"{block}.ffn.{name}") for name in ("gate", "up"))
            x = x + self._linear(functional.silu(gate) * up, f"{block}.ffn.down")
        hidden = self._norm(x, "norm")
        # The converter mistypes an output that a node also reads, so `hidden` leaves by a node of its own.
        return self._linear(hidden, "embed"), hidden.reshape(*ids.shape, -1)


def convert_to_fp16(path: Path) -> None:
    model = float16.convert_float_to_float16(onnx.load(path), keep_io_types=True)
    # The converter retypes the output of a Cast but not its target, and the result does not load:
    # https://github.com/microsoft/onnxconverter-common/issues/320
    types = {value.name: value.type.tensor_type.elem_type for value in model.graph.value_info}
    for node in model.graph.node:
        if node.op_type == "Cast" and types.get(node.output[0]) == onnx.TensorProto.FLOAT16:
            next(attribute for attribute in node.attribute if attribute.name == "to").i = onnx.TensorProto.FLOAT16
    onnx.save(model, path)


def main(checkpoint_path: Path, out: Path) -> None:
    checkpoint = torch.load(checkpoint_path, weights_only=True)
    config = BackboneConfig.model_validate(checkpoint["cfg"])
    model, ids = Traceable(config, checkpoint["state_dict"]), torch.arange(16)[None]
    out.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch, warnings.catch_warnings(action="ignore"):
        path = Path(scratch, "traced.onnx")
        axes = {name: {0: "batch", 1: "seq"} for name in ("input_ids", "logits", "hidden")}
        inputs, *outputs = axes
        torch.onnx.export(
            model,
            (ids,),
            path,
            input_names=[inputs],
            output_names=outputs,
            dynamic_axes=axes,
            opset_version=17,
            dynamo=False,
        )
        convert_to_fp16(path)
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 3
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
        options.optimized_model_filepath = str(out / GRAPH_NAME)
        onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
