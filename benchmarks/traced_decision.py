"""The usual way to get Laya into a browser, as the peer: trace it, then quantize the trace.

    python benchmarks/traced_decision.py CHECKPOINT OUT_DIR [--bits 4] [--trace FOLDER]

torch.onnx.export (dynamo, opset 18), then onnxruntime's symmetric MatMulNBits, with 8 bits in blocks of 128 or 4 bits
in blocks of 32, and int8 embedding rows.
"""

import argparse
import logging
import tempfile
from pathlib import Path

import numpy as np
import onnx
import onnx_ir as ir

GRAPH_NAME, CLEANED_NAME, WEIGHTS_NAME = "traced.onnx", "cleaned.onnx", "traced.data"
_TRACE_NAME = "fp32.onnx"
_BLOCK_SIZES = {8: 128, 4: 32}


def trace(checkpoint: Path, path: Path) -> None:
    import torch
    from laya.train import load_checkpoint

    model = load_checkpoint(str(checkpoint))[0].float().eval()
    # Sizes that differ and are above 1, or the tracer fixes those axes.
    example = {
        "input_ids": torch.full((2, 17), 5),
        "attention_mask": torch.ones(2, 17, dtype=torch.int64),
        "marker_pos": torch.tensor([[3, 5, 7]] * 2),
        "marker_mask": torch.ones(2, 3, dtype=torch.bool),
        "qtype": torch.zeros(2, dtype=torch.int64),
    }
    rows, markers = {0: "batch", 1: "sequence"}, {0: "batch", 1: "markers"}
    torch.onnx.export(
        model,
        tuple(example.values()),
        path,
        input_names=list(example),
        output_names=["logits", "act_logits"],
        dynamic_shapes=(rows, rows, markers, markers, {0: "batch"}),
        opset_version=18,
        dynamo=True,
        verbose=False,
    )


def quantize(path: Path, bits: int) -> ir.Model:
    from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer

    logging.disable(logging.INFO)
    quantizer = MatMulNBitsQuantizer(onnx.load(path), bits=bits, block_size=_BLOCK_SIZES[bits], is_symmetric=True)
    quantizer.process()
    model: ir.Model = ir.from_proto(quantizer.model.model)
    graph = model.graph
    table = next(value for name, value in graph.initializers.items() if "tok_embeddings" in name)
    (gather,) = table.consumers()
    assert table.const_value is not None
    weights = table.const_value.numpy()
    scales = np.abs(weights).max(axis=1, keepdims=True).clip(1e-12) / 127
    tape = ir.tape.Tape()
    codes = tape.initializer(ir.tensor(np.rint(weights / scales).astype(np.int8)), "embedding_codes")
    row_scales = tape.initializer(ir.tensor(scales), "embedding_scales")
    rows = tape.op("Cast", [tape.op("Gather", [codes, gather.inputs[1]])], {"to": int(ir.DataType.FLOAT)})
    embedded = tape.op("Mul", [rows, tape.op("Gather", [row_scales, gather.inputs[1]])])
    ir.convenience.replace_nodes_and_values(graph, gather, [gather], tape.nodes, gather.outputs, [embedded])
    for value in tape.initializers:
        graph.register_initializer(value)
    del graph.initializers[str(table.name)]
    return model


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("checkpoint", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--bits", type=int, choices=_BLOCK_SIZES, default=8)
    parser.add_argument("--trace", type=Path, help="keep the fp32 trace in this folder, or use the one that is there")
    arguments = parser.parse_args()
    arguments.out.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=arguments.out) as scratch:
        folder: Path = arguments.trace or Path(scratch)
        if not (folder / _TRACE_NAME).exists():
            folder.mkdir(parents=True, exist_ok=True)
            trace(arguments.checkpoint, folder / _TRACE_NAME)
        model = quantize(folder / _TRACE_NAME, arguments.bits)
        ir.save(model, arguments.out / GRAPH_NAME, external_data=WEIGHTS_NAME)


if __name__ == "__main__":
    main()
