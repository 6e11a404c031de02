"""The engines that can run a graph in a page."""

from tabship.bundles.engines import kernels, onnxruntime
from tabship.bundles.engines.interface import Engine
from tabship.core.names import EngineName

ENGINES: dict[EngineName, Engine] = {"kernels": kernels, "onnxruntime": onnxruntime}
"""The preferred one first."""
