"""Reading an encoder's attention bias as a rule, so that no matrix of it is made and hidden keys are not visited."""

from typing import NamedTuple

import onnx_ir as ir

from tabship.bundles.engines.kernels.expressions import NotLowerable
from tabship.bundles.engines.kernels.patterns import Op, number_in

_QUERIES, _KEYS = (Op("Unsqueeze", Op("Cast", "input"), axes) for axes in ([1, 3], [1, 2]))
_DISTANCE = Op("Abs", Op("Sub", _QUERIES, _KEYS))
_BARRIERS = {
    "segments": _DISTANCE,
    "groups": Op("Mul", Op("Mul", _QUERIES, _KEYS), _DISTANCE),
    "positions": Op("Relu", Op("Sub", _DISTANCE, "radius")),
}
_SUM = Op("Add", "earlier", "last")
_SOME_ROWS = Op("Gather", "bias", "askers", axis=2)


def hiding(barrier: Op | str) -> Op:
    return Op("Mul", Op("Clip", barrier, 0.0, 1.0), -30_000.0)


class MaskInputs(NamedTuple):
    by_role: dict[str, ir.Value]
    """Under the names of `Mask`'s fields."""
    radius: int


def mask_inputs(bias: ir.Value | None) -> MaskInputs:
    by_role, radius = {}, 0
    if some := _SOME_ROWS.match(bias):
        bias, by_role["askers"] = some["bias"], some["askers"]
    waiting = list((hiding("barriers").match(bias) or {}).values())
    while waiting:
        if terms := _SUM.match(barrier := waiting.pop()):
            waiting += terms.values()
            continue
        matches = ((role, pattern.match(barrier)) for role, pattern in _BARRIERS.items() if role not in by_role)
        role, found = next((pair for pair in matches if pair[1]), ("", None))
        if not found:
            raise NotLowerable("its mask has a part that is no segment, group or window")
        by_role[role] = found["input"]
        radius = int(number_in(found["radius"]) or 0) if "radius" in found else radius
    if "segments" not in by_role:
        raise NotLowerable("its mask is not made from segments")
    return MaskInputs(by_role, radius)
