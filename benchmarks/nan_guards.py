"""A traced graph's attention has `Where(IsNaN(x), 0, x)` guards. On WebGPU, each is a round trip to the CPU."""

from pathlib import Path

import onnx_ir as ir


def write_without_guards(traced: Path, cleaned: Path) -> None:
    model = ir.load(traced)
    for guard in [node for node in model.graph if node.op_type == "IsNaN"]:
        (where,) = guard.outputs[0].consumers()
        assert guard.inputs[0] is not None
        ir.convenience.replace_all_uses_with(where.outputs[0], guard.inputs[0])
        model.graph.remove([where, guard], safe=True)
    cleaned.write_bytes(ir.to_proto(model).SerializeToString())
