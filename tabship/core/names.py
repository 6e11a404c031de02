"""The words that settings and stored formats share. It imports nothing that `--help` would have to wait for."""

from typing import Literal

Precision = Literal["fp32", "fp16", "int8", "int6", "int4"]
Compute = Literal["fp32", "fp16"]
Target = Literal["web", "portable"]
Backend = Literal["cpu", "wasm", "webgpu"]
Weights = Literal["packed", "expanded"]
EngineName = Literal["kernels", "onnxruntime"]
BrowserName = Literal["chromium", "firefox", "webkit"]
BROWSER_BACKENDS: tuple[Backend, ...] = ("webgpu", "wasm")
BACKEND_NAMES: dict[Backend, str] = {"webgpu": "WebGPU", "wasm": "WASM", "cpu": "the CPU"}
BROWSER_NAMES: dict[BrowserName, str] = {"chromium": "Chromium", "firefox": "Firefox", "webkit": "WebKit"}
NARROW_PRECISIONS: tuple[Precision, ...] = ("int4", "int6")
"""Always calibrated, with a width of its own for each matrix."""
DEFAULT_BROWSER: BrowserName = "chromium"
