"""Ship a small PyTorch model to a browser tab, with proof that it gives the same answers there.

Each command is a function of the same name, such as `tabship.build(source, out="site")`. They are imported on first
use, since some bring in torch.
"""

from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING, Any

from tabship.core.errors import InputError, NothingFits
from tabship.core.version import __version__ as __version__

__all__ = [
    "InputError",
    "Model",
    "NothingFits",
    "bench",
    "build",
    "bundle",
    "check",
    "compare",
    "doctor",
    "export",
    "inspect",
    "load",
    "parity",
    "predict",
    "publish",
    "read_config",
    "serve",
]

_MODULES = {"Model": "load", "read_config": "settings"}

if TYPE_CHECKING:
    from tabship.commands.bench import bench
    from tabship.commands.build import build
    from tabship.commands.bundle import bundle
    from tabship.commands.check import check
    from tabship.commands.compare import compare
    from tabship.commands.doctor import doctor
    from tabship.commands.export import export
    from tabship.commands.inspect import inspect
    from tabship.commands.load import Model, load
    from tabship.commands.parity import parity
    from tabship.commands.predict import predict
    from tabship.commands.publish import publish
    from tabship.commands.serve import serve
    from tabship.commands.settings import read_config


def _command(name: str) -> Any:
    return getattr(import_module(f"tabship.commands.{_MODULES.get(name, name)}"), name)


class _ParityPackage(ModuleType):
    """`tabship.parity` names both a subpackage and a command, so calling the one runs the other."""

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return _command("parity")(*args, **kwargs)

    @property
    def __signature__(self) -> Any:
        return _command("parity").__signature__


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'tabship' has no attribute {name!r}")
    return _command(name)


import_module("tabship.parity").__class__ = _ParityPackage
