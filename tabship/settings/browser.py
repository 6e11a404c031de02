"""The settings of the commands that drive a browser."""

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, get_args

from tabship.core.errors import InputError
from tabship.core.names import BROWSER_BACKENDS, DEFAULT_BROWSER, Backend, BrowserName, EngineName, Weights
from tabship.settings.declaration import Settings, choose_many, flag
from tabship.settings.kinds import COUNT, NAMES, NUMBER, WORDS, Names
from tabship.settings.limits import LimitSettings

if TYPE_CHECKING:
    from tabship.core.run import ExecutionPath

_MAX_JOBS = 32
SOFTWARE_SAMPLE_S = 75.0
"""What a software GPU gets when WASM runs every case."""


def require_seconds(*given: float | None) -> None:
    if not all(seconds is None or 0 < seconds < 10**6 for seconds in given):
        raise InputError("--timeout, --budget and --software-budget are seconds, above 0 and under a million.")


class LaunchSettings(Settings, panel="Browser"):
    browser: Names = flag(NAMES, "chromium, firefox or webkit, with commas.", default=DEFAULT_BROWSER)
    chromium_flags: Sequence[str] | str | None = flag(
        WORDS, "Replaces the GPU flags that tabship picks. Repeatable.", spelling="--chromium-flag"
    )

    @cached_property
    def browsers(self) -> list[BrowserName]:
        return choose_many("--browser", self.browser, get_args(BrowserName))


class PageSettings(LaunchSettings, panel="Browser"):
    engine: Names | None = flag(NAMES, "kernels or onnxruntime. Default: those that a page takes by itself.")
    weights: Names | None = flag(NAMES, "packed or expanded. Default: those that a page takes; for `predict`, packed.")
    timeout: float = flag(NUMBER, "Seconds allowed for loading the model, and for each case.", default=240)

    def __post_init__(self) -> None:
        super().__post_init__()
        require_seconds(self.timeout)

    @cached_property
    def engines(self) -> list[EngineName]:
        return choose_many("--engine", self.engine, get_args(EngineName))

    @cached_property
    def weight_forms(self) -> list[Weights]:
        return choose_many("--weights", self.weights, get_args(Weights))


class PathSettings(PageSettings, panel="Browser"):
    backend: Names | None = flag(NAMES, "webgpu or wasm. Default: both.")

    @cached_property
    def backends(self) -> list[Backend]:
        return choose_many("--backend", self.backend, BROWSER_BACKENDS)

    def selects(self, path: "ExecutionPath") -> bool:
        return path.backend in self.backends and path.engine in self.engines and path.weights in self.weight_forms


class BrowserGateSettings(PathSettings, LimitSettings, panel="Browser"):
    require: Names | None = flag(NAMES, "Fail unless every variant passes every case on this backend.")
    budget: float | None = flag(NUMBER, "Run a sample of this many seconds for each graph. Default: every case.")
    software_budget: float | None = flag(
        NUMBER, f"The same for software WebGPU. Default: {SOFTWARE_SAMPLE_S:g}, if WASM is checked too."
    )
    jobs: int | None = flag(COUNT, "Paths to run at once. Default: by the machine's cores and memory, 4 at most.")

    def __post_init__(self) -> None:
        super().__post_init__()
        require_seconds(self.budget, self.software_budget)
        if self.jobs is not None and not 1 <= self.jobs <= _MAX_JOBS:
            raise InputError(f"--jobs is {self.jobs}. Give a number from 1 to {_MAX_JOBS}.")

    @cached_property
    def required_backends(self) -> list[Backend]:
        required = [] if self.require is None else choose_many("--require", self.require, BROWSER_BACKENDS)
        if missing := set(required) - set(self.backends):
            raise InputError(f"--require names {missing.pop()}, which --backend leaves out. Add it there.")
        return required
