"""The names of a path: one way to run a model, from its stored weights to the browser."""

from typing import NamedTuple

from pydantic import BaseModel

from tabship.core.names import (
    DEFAULT_BROWSER,
    Backend,
    BrowserName,
    Compute,
    EngineName,
    Precision,
    Weights,
)


class PathKey(NamedTuple):
    variant: Precision
    compute: Compute
    weights: Weights
    engine: EngineName
    backend: Backend


class ExecutionPath(BaseModel):
    """What a page chooses. Each field is also an option of the library's `load`."""

    variant: Precision
    compute: Compute
    weights: Weights = "packed"
    """Whether the engine is given them as they are stored, or the page first expands quantized matrices to floats."""
    engine: EngineName = "onnxruntime"
    backend: Backend

    @property
    def path(self) -> PathKey:
        return PathKey(*(getattr(self, name) for name in PathKey._fields))


class Run(ExecutionPath):
    """One model on one path, in one browser."""

    model: str
    browser: BrowserName | None = None
    """None on the CPU."""
    device: str | None = None
    """The name that someone gave their own device, if it ran there."""

    @property
    def key(self) -> tuple[str, PathKey, BrowserName | None, str | None]:
        return self.model, self.path, self.browser, self.device

    @property
    def place(self) -> str:
        """Where it runs. Only WebGPU has a choice of engines, and the default browser goes without saying."""
        engine = f" with {self.engine}" * (self.backend == "webgpu")
        browser = f" in {self.browser}" * (self.browser not in (None, DEFAULT_BROWSER))
        return f"{self.backend}{engine}{browser}" + f" on {self.device}" * bool(self.device)
