"""The packages that only this route needs."""

import os
import sys
from importlib.util import find_spec

from tabship.core.errors import InputError

INSTALL = f'In a clone of tabship, run: {sys.executable} -m pip install ".[optimum]"'
_TRACER, _CONVERTER = "optimum.exporters.onnx", "onnxconverter_common"


def _is_installed(module: str) -> bool:
    try:
        return find_spec(module) is not None
    except ModuleNotFoundError:
        return False


def has_extra() -> bool:
    return _is_installed(_TRACER) and _is_installed(_CONVERTER)


def require_extra(origin: object, model_type: str, traced_already: bool = False) -> None:
    """Imports nothing heavy, so that the answer comes at once."""
    if not (_is_installed(_CONVERTER) if traced_already else has_extra()):
        remedy = (
            "Give the Action the input `optimum: true`." if os.environ.get("TABSHIP_OPTIMUM") == "false" else INSTALL
        )
        raise InputError(
            f"{origin}: this {model_type} model goes through Optimum, which needs tabship's `optimum` extra. {remedy}"
        )
