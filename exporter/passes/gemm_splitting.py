"""Spelling Gemm as MatMul and Add. GPT-2's layers trace to Gemm, which has no quantized form."""

import onnx_ir as ir

from tabship.exporter.graph.editing import Splicer, is_weight, redirect


def split_gemms(graph: ir.Graph) -> None:
    """The answers stay the same. A head's Gemm is transposed, and stays whole. The graph then needs `tidy`."""
    b = Splicer(graph, "gemm")
    for node in [node for node in graph if node.op_type == "Gemm" and len(node.inputs) == 3]:
        settings = [node.attributes.get_int(name, 0) for name in ("transA", "transB")]
        settings += [node.attributes.get_float(name, 1.0) != 1 for name in ("alpha", "beta")]
        if is_weight(node.inputs[1]) and not any(settings):
            x, weight, bias = node.inputs
            b.scope = str(node.name)
            redirect(node.outputs[0], b.op("Add", b.op("MatMul", x, weight), bias))
